"""Levenberg and Marquardt's method, on the parameters and on the start of each window.

The channels' noise is unknown, so the cost is the sum of their errors' logarithms. The starts
are eliminated window by window, which leaves a small system in the parameters.
"""

from dataclasses import dataclass

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.progress import Progress
from lavender_taichi.fitting.windows import Guess, Windows

_LEAST_NOISE = 1e-6  # about what float32 leaves
# In standard deviations: a step that ends the search, and how far off it may then see its goal.
_STALLED, _NEAR = 0.3, 3.0
_PRECISION = 1e-4  # of a value, where a log has no noise
_DAMPINGS = 10.0 ** np.arange(-6, 5)
_SHARES = np.array([1, 0.5, 0.2, 0])
_UNSEEN = 1e-9  # of the information that a parameter would have if the starts were known


@dataclass(frozen=True)
class Estimate:
    values: Floats
    deviations: Floats  # infinite where the log says nothing of one
    noise: Floats  # of each channel
    errors: Floats
    iterations: int
    converged: bool


def estimate(
    windows: Windows, values: Floats, signed: Floats, iterations: int, progress: Progress
) -> Estimate:
    """Values that are not `signed` stay positive."""
    guess = Guess(values, windows.first_starts())
    errors, count = windows.errors(guess), windows.measured.valid.sum()
    if not np.isfinite(errors).all():
        raise ConfigError("the model blows up on this log at the starting values; check both")

    def noise_of(errors: Floats) -> Floats:
        return np.asarray(np.sqrt(np.square(errors).sum(axis=(0, 1)) / count + _LEAST_NOISE**2))

    for done in range(1, iterations + 1):
        progress(done - 1, iterations, "fitting")
        noise = noise_of(errors)
        matrix, vector = windows.normal_equations(guess, errors, noise)
        deviations, before = _deviations(matrix, len(values)), guess.values
        tolerance = deviations + _PRECISION * abs(before)
        whole = _step(matrix, vector, len(values), _DAMPINGS[0])[0]
        for damping in _DAMPINGS:
            change, moves = _step(matrix, vector, len(values), damping)
            tried = np.where(signed, before + change, np.maximum(before + change, 0.2 * before))
            trial, trial_errors = _best_starts(windows, guess, tried, moves, noise)
            if np.log(noise_of(trial_errors) / noise).sum() < 0:
                guess, errors = trial, trial_errors
                break
        gain = -count * np.log(noise_of(errors) / noise).sum()  # in the log of the likelihood
        stalled = gain < 1 and (abs(guess.values - before) <= _STALLED * tolerance).all()
        if stalled:
            break
    left = abs(np.where(signed, whole, np.maximum(whole, -before)))
    converged = bool(stalled and (left <= _NEAR * tolerance).all())
    fitted = len(errors) * (len(vector[0]) - len(values)) + len(values)
    spare = np.sqrt(count * len(noise) / max(count * len(noise) - fitted, 1))
    deviations *= spare * _roughness(windows, guess, signed, matrix, noise)
    if not converged:
        deviations = np.hypot(deviations, left)
    return Estimate(guess.values, deviations, noise_of(errors), errors, done, converged)


def _roughness(
    windows: Windows, guess: Guess, signed: Floats, matrix: Floats, noise: Floats
) -> Floats:
    """By how much each deviation falls short, since a search can end in any dip of a rough cost.

    A smooth sum of squares rises by 1 at one deviation. A greater rise is the depth of the dips,
    and values whose smooth cost is within that cannot be told apart.
    """
    count, least = len(guess.values), np.square(windows.errors(guess) / noise).sum()
    _, carried, reduced = _reduced(matrix, count, _DAMPINGS[0])
    covariance = _inverse(reduced, np.einsum("wii->i", matrix)[-count:], 1e-3 * _UNSEEN)
    room, rises = np.where(signed, np.inf, guess.values / 2), np.ones(count)
    for k in np.flatnonzero(_deviations(matrix, count) < room):
        way = (covariance[k] / np.sqrt(abs(covariance[k, k]))).clip(-room, room)
        ends = (
            _best_starts(windows, guess, guess.values + change, -carried @ change, noise)[1]
            for change in (way, -way)
        )
        rises[k] = np.mean([np.square(errors / noise).sum() for errors in ends]) - least
    return np.asarray(np.sqrt(rises.clip(min=1)))


def _best_starts(
    windows: Windows, guess: Guess, values: Floats, moves: Floats, noise: Floats
) -> tuple[Guess, Floats]:
    """Each window takes as much of its move as helps it, so that a rough one holds up no other."""
    tried = [windows.errors(windows.moved(guess, values, moves * share)) for share in _SHARES]
    best = np.argmin([np.square(errors / noise).sum(axis=(1, 2)) for errors in tried], axis=0)
    errors = np.array([tried[k][window] for window, k in enumerate(best)])
    return windows.moved(guess, values, moves * _SHARES[best, None]), errors


def _reduced(matrix: Floats, count: int, damping: float) -> tuple[Floats, Floats, Floats]:
    """The inverse of each start's block, that times its coupling, and the Schur complement."""
    own, coupling = matrix[:, :-count, :-count], matrix[:, :-count, -count:]
    inverse = _inverse(own, np.einsum("wii->wi", own), damping)
    carried = inverse @ coupling
    return (
        inverse,
        carried,
        (matrix[:, -count:, -count:] - coupling.swapaxes(1, 2) @ carried).sum(0),
    )


def _inverse(matrix: Floats, diagonal: Floats, damping: float) -> Floats:
    scale = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    scales = scale[..., None] * scale[..., None, :]
    return np.asarray(np.linalg.inv(matrix / scales + damping * np.eye(scale.shape[-1])) / scales)


def _step(matrix: Floats, vector: Floats, count: int, damping: float) -> tuple[Floats, Floats]:
    inverse, carried, reduced = _reduced(matrix, count, damping)
    pull = vector[:, -count:].sum(0) - np.einsum("wij,wi->j", carried, vector[:, :-count])
    change = _inverse(reduced, np.einsum("wii->i", matrix)[-count:], damping) @ pull
    return change, np.einsum("wij,wj->wi", inverse, vector[:, :-count]) - carried @ change


def _deviations(matrix: Floats, count: int) -> Floats:
    known, slight = np.einsum("wii->i", matrix)[-count:], 1e-3 * _UNSEEN
    variances = np.diag(_inverse(_reduced(matrix, count, slight)[2], known, slight))
    is_seen = (known > 0) & (variances > 0) & (variances * known < 1 / _UNSEEN)
    return np.where(is_seen, np.sqrt(abs(variances)), np.inf)
