"""A log is cut into windows. Each is an environment, with a start of its own that is fitted too."""

from dataclasses import dataclass

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import Status
from lavender_taichi.engine.derivatives.linearization import linearize
from lavender_taichi.fitting.coordinates import Coordinates
from lavender_taichi.kernels.data.fields import Command
from lavender_taichi.scene.built import rollouts
from lavender_taichi.scene.built.unknowns import Unknown
from lavender_taichi.scene.built.world import World

_NONE = np.zeros(0, np.int32)


@dataclass(frozen=True)
class Measured:
    """By window and row. A short window repeats its last row, which is then not `valid`."""

    rows: Ints  # of the log
    valid: Floats
    qpos: Floats
    qvel: Floats | None
    controls: Floats


@dataclass(frozen=True)
class Guess:
    values: Floats  # of the parameters, in a row
    starts: tuple[Floats, ...]  # qpos, qvel and act


def cut(runs: list[Ints], length: int) -> tuple[Ints, Floats]:
    """The rows of windows of at most that length, and which of them count."""
    parts = [part for run in runs for part in np.array_split(run, -(-len(run) // length))]
    places = np.arange(max(map(len, parts)))
    rows = np.array([part[places.clip(max=len(part) - 1)] for part in parts])
    return rows, np.array([places < len(part) for part in parts], float)


class Windows:
    def __init__(
        self,
        world: World,
        substeps: int,
        measured: Measured,
        unknowns: list[Unknown],
        command: Command,
        dofs: Ints | None,
    ) -> None:
        """The controls are the actuators', or else that `command` to these `dofs`."""
        self.measured, self.coordinates = measured, Coordinates(world.model)
        self._world, self._substeps, self._unknowns = world, substeps, unknowns
        self._command, self._dofs = command, dofs
        self._ends = np.cumsum([unknown.width for unknown in unknowns])

    def first_starts(self) -> tuple[Floats, ...]:
        qpos, qvel, model = self.measured.qpos, self.measured.qvel, self._world.model
        interval = model.physics.timestep * self._substeps
        speeds = self.coordinates.between(qpos[:, 0], qpos[:, 1]) / interval
        act = np.zeros((len(qpos), len(model.activation)))
        return qpos[:, 0], speeds if qvel is None else qvel[:, 0], act

    def moved(self, guess: Guess, values: Floats, moves: Floats) -> Guess:
        (qpos, qvel, act), dofs = guess.starts, len(self._world.model.dof)
        turn, speed, rest = np.split(moves, [dofs, 2 * dofs], axis=1)
        return Guess(values, (self.coordinates.moved(qpos, turn), qvel + speed, act + rest))

    def errors(self, guess: Guess) -> Floats:
        """What was measured less what is simulated: along the dofs, and then any velocities."""
        measured, (qpos, qvel, _) = self.measured, guess.starts
        self._set(guess.values)
        states = self._roll_out(measured.controls[:, :-1], guess.starts)
        path = np.concatenate([qpos[:, None], states["qpos"]], axis=1)
        errors = self.coordinates.between(path, measured.qpos)
        if measured.qvel is not None:
            speeds = np.concatenate([qvel[:, None], states["qvel"]], axis=1)
            errors = np.concatenate([errors, measured.qvel - speeds], axis=2)
        errors[states["status"] & Status.DIVERGED != 0] = np.inf
        return np.where(measured.valid[..., None] > 0, errors, 0.0)

    def normal_equations(
        self, guess: Guess, errors: Floats, noise: Floats
    ) -> tuple[Floats, Floats]:
        """For each window J^T J and J^T e, in units of the noise, by its start and the values."""
        measured, simulation, everyone = (
            self.measured,
            self._world.simulation,
            self._world.select(None),
        )
        self._set(guess.values)
        self._roll_out(measured.controls[:, :0], guess.starts)
        tracks = [track for unknown in self._unknowns for track in unknown.tracks]
        states = sum(start.shape[1] for start in guess.starts[1:]) + len(self._world.model.dof)
        widths = [states, *(len(simulation.layout.slots(*track)) for track in tracks)]
        slopes = np.tile(np.eye(states, states + len(guess.values)), (len(errors), 1, 1))
        matrix, vector = np.zeros(1), np.zeros(1)
        for row, valid in enumerate(measured.valid.T):
            jacobian = slopes[:, : len(noise)] / noise[:, None] * valid[:, None, None]
            matrix = matrix + jacobian.swapaxes(1, 2) @ jacobian
            vector = vector + np.einsum("wci,wc->wi", jacobian, errors[:, row] / noise)
            if self._dofs is None:
                self._world.set_ctrl(measured.controls[:, row], everyone)
            else:
                self._world.command(self._command, measured.controls[:, row], everyone, self._dofs)
            step = np.nan_to_num(linearize(simulation, self._substeps, tracks))
            parts = iter(np.split(step, np.cumsum(widths)[:-1], axis=2))
            slopes = next(parts) @ slopes
            by_values = [
                each.gradient([next(parts) for _ in each.tracks]) for each in self._unknowns
            ]
            slopes[..., states:] += np.concatenate(by_values, axis=2)
            simulation.step(self._substeps)
        return matrix, vector

    def _set(self, values: Floats) -> None:
        for unknown, value in zip(self._unknowns, np.split(values, self._ends[:-1]), strict=True):
            unknown.set(value.squeeze(), None)

    def _roll_out(self, controls: Floats, starts: tuple[Floats, ...]) -> dict[str, Array]:
        request = rollouts.Request(self._command, self._dofs, starts, _NONE, _NONE, {})
        return rollouts.roll_out(self._world, controls, request, self._substeps)
