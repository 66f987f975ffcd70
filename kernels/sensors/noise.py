"""Gaussian noise that is a function of an environment's key, its count and the channel."""

import math

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import quat_at, store_at
from lavender_taichi.kernels.language import (
    Value,
    log_of_share,
    loop,
    maximum,
    sin_cos,
    sqrt,
    to_real,
    when,
)
from lavender_taichi.kernels.maths.algebra import Quat, Vec3
from lavender_taichi.kernels.sensors.signals import Audience, signals_for

_BITS = 23  # of a uniform number. The normal ones then reach 5.8 deviations


def add_noise(m: ModelView, d: Data, audience: Audience) -> None:
    """An orientation is turned about each of its own axes, by angles of that deviation."""
    first = _mix(d.random_key[0] + _mix(d.random_count[0] ^ d.random_key[1]))
    words, values = (first, _mix(d.random_key[1] + first)), d.channel_value
    for signal in signals_for(m, audience):
        start, width, noise = (
            m.signal.channel[signal],
            m.signal.width[signal],
            m.signal.noise[signal],
        )
        with when((noise > 0.0) & (m.signal.is_quat[signal] != 0)):
            angles = Vec3(*_normal_pair(words, start), _normal_pair(words, start + 2)[0]) * noise
            store_at(values, start, (quat_at(values, start) @ Quat.exp(angles)).unit())
        with when((noise > 0.0) & (m.signal.is_quat[signal] == 0)):
            for pair in loop((width + 1) >> 1):
                channel = start + 2 * pair
                one, other = _normal_pair(words, channel)
                values[channel] += one * noise
                with when(channel + 1 < start + width):
                    values[channel + 1] += other * noise


def _normal_pair(words: tuple[Value, Value], channel: Value) -> tuple[Value, Value]:
    """By the method of Box and Muller."""
    salted = _mix(words[0] + _mix(channel))
    size, turn = (_uniform(_mix(word)) for word in (salted ^ words[1], salted + (words[1] ^ -1)))
    radius = sqrt(maximum(-2.0 * log_of_share(size), 0.0))
    sine, cosine = sin_cos(turn * math.tau)
    return radius * cosine, radius * sine


def _uniform(word: Value) -> Value:
    return (to_real(word & (2**_BITS - 1)) + 0.5) * 2.0**-_BITS


def _mix(word: Value) -> Value:
    """The finaliser of MurmurHash3, on signed words."""
    for shift, factor in ((16, 0x85EBCA6B - 2**32), (13, 0xC2B2AE35 - 2**32), (16, 1)):
        word = (word ^ ((word >> shift) & (2 ** (32 - shift) - 1))) * factor
    return word
