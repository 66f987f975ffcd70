"""Turns true values into readings: a limit, a low-pass filter, sample and hold, and a delay.

A substep starts by taking a sample into memory. A read works out that same sample, and keeps none
of it.
"""

from collections.abc import Iterator
from enum import Enum

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.progress import is_running
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.dynamics.joints import quat_at, store_at
from lavender_taichi.kernels.language import (
    Value,
    clamp,
    each_value,
    loop,
    maximum,
    select,
    sign,
    when,
)
from lavender_taichi.kernels.sensors.probes import finite

_EARLY = 1e-3  # of a substep: a sample that is due so soon is due now


class Audience(Enum):
    """Whom a pass over the signals serves."""

    MEMORY = "memory"
    FILES = "files"
    INSTRUMENTS = "instruments"


def signals_for(m: ModelView, audience: Audience) -> Iterator[Value]:
    column = m.signal.remembers if audience is Audience.MEMORY else m.signal.from_file
    for signal in m.signal.rows():
        with when(column[signal] == int(audience is not Audience.INSTRUMENTS)):
            yield signal


def shape_signals(m: ModelView, d: Data, audience: Audience) -> None:
    for row in signals_for(m, audience):
        signal = _Signal(m, d, row, commits=audience is Audience.MEMORY)
        signal.limit()
        with when(is_running(d) if signal.commits else m.signal.remembers[row] != 0):
            signal.remember()
        if not signal.commits:
            readings = d.file_reading if audience is Audience.FILES else d.instrument_reading
            for k in loop(signal.width):
                readings[m.signal.output[row] + k] = d.channel_value[signal.start + k]


class _Signal:
    """Each stage changes its channels in place. At age 0, each starts from its input."""

    def __init__(self, m: ModelView, d: Data, row: Value, commits: bool) -> None:
        self._table, self._d, self._row, self.commits = m.signal, d, row, commits
        self._values, self._memory = d.channel_value, d.signal_memory
        self.start: Value = m.signal.channel[row]
        self.width: Value = m.signal.width[row]

    def limit(self) -> None:
        most = self._table.limit[self._row]
        for k in loop(self.width):
            self._values[self.start + k] = clamp(finite(self._values[self.start + k]), -most, most)

    def remember(self) -> None:
        table, row, age = self._table, self._row, self._d.signal_age[self._row]
        with when(table.filtered[row] >= 0):
            self._filter(table.filtered[row], age == 0)
        with when(table.held[row] >= 0):
            self._hold(table.held[row], age == 0)
        with when(table.line[row] >= 0):
            self._delay(table.line[row], age)
        if self.commits:  # once the line is full, the age goes round in laps
            lap = maximum(table.delay[row], 1)
            self._d.signal_age[row] = select(age + 1 == 2 * lap, lap, age + 1)

    def _filter(self, place: Value, is_first: Value) -> None:
        values, gain = self._values, select(is_first, 1.0, self._table.gain[self._row])
        is_quat = self._table.is_quat[self._row] != 0
        with when(is_quat):
            now, before = quat_at(values, self.start), quat_at(self._memory, place)
            before = before * sign(before.dot(now))
            store_at(values, self.start, (before + (now - before) * gain).unit())
        with when(~is_quat):
            for k in loop(self.width):
                last = self._memory[place + k]
                values[self.start + k] = last + (values[self.start + k] - last) * gain
        self._store(place)

    def _hold(self, place: Value, is_first: Value) -> None:
        wait = self._d.signal_wait[self._row]
        is_due = wait < _EARLY
        with when(~is_due):
            self._load(place)
        self._store(place)
        if self.commits:
            first, usual = self._table.first_interval[self._row], self._table.interval[self._row]
            added = select(is_first, first, select(is_due, usual, 0.0))
            self._d.signal_wait[self._row] = wait + added - 1.0

    def _delay(self, line: Value, age: Value) -> None:
        """The line is a ring. Until it is full, its oldest sample is the first."""
        length = self._table.delay[self._row]
        if self.commits:
            for slot in each_value(select(age < length, age, age - length), age >= 0):
                self._store(line + slot * self.width)
        else:
            for slot in each_value(maximum(age - length, 0), age > 0):
                self._load(line + slot * self.width)

    def _load(self, place: Value) -> None:
        for k in loop(self.width):
            self._values[self.start + k] = self._memory[place + k]

    def _store(self, place: Value) -> None:
        if self.commits:
            for k in loop(self.width):
                self._memory[place + k] = self._values[self.start + k]
