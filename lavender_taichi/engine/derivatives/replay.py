"""The gradient of a rollout, by going through its steps again from the last to the first."""

from collections.abc import Iterator, Sequence
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import as_array
from lavender_taichi.engine.derivatives.workshop import Workshop, require_derivatives
from lavender_taichi.engine.pipeline.derivatives import Passes, differentiable
from lavender_taichi.engine.pipeline.kernel import Occasion
from lavender_taichi.engine.pipeline.schedule import substep_kernels
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.engine.state.tape import Tape, Track
from lavender_taichi.kernels.data.fields import Data

_SHORTEST_STRETCH = 32  # steps
_OF_FORCES = Data.link_contact_force, Data.file_reading, Data.instrument_reading


class Replay:
    """It holds the controls and the start alone, and is good whatever the scene does later."""

    def __init__(self, simulation: Simulation, tape: Tape, substeps: int) -> None:
        o, readings = Occasion(simulation.model, simulation.plan), simulation.kernels_for(tape)
        require_derivatives(simulation, readings)
        substep = substep_kernels(o.model, o.plan)
        sensed = any(field in _OF_FORCES for field, _ in tape.recorded)
        self._step = substep * substeps
        self._passes = Passes.through([*differentiable(substep, o, sensed) * substeps, *readings])
        self._shop, self._tape = Workshop.of(simulation), tape

    def begin(self, simulation: Simulation, controls: Any) -> None:
        """Just before the rollout. The steps are the second axis from the end."""
        self._start = self._shop.copy_of(simulation)
        self._controls = as_array("controls", controls).copy()

    def pull_back(self, seeds: NDArray[Any], inputs: Sequence[Track]) -> list[NDArray[Any]]:
        """From the gradient by what was recorded, that by the controls and then by each input.

        The inputs are parameters or parts of the start. All is NaN where the rollout diverged.
        """
        return self._shop.carry_out(lambda: self._pull_back(seeds, inputs))

    def _pull_back(self, seeds: NDArray[Any], inputs: Sequence[Track]) -> list[NDArray[Any]]:
        shop, tape = self._shop, self._tape
        played = shop.adjoint_slots(*tape.played)
        recorded = np.concatenate([shop.adjoint_slots(*track) for track in tape.recorded])
        slots, places = np.unique(np.r_[played, recorded], return_inverse=True)
        of_controls, of_records = np.split(places, [len(played)])
        by_controls = np.zeros((shop.n_envs, tape.steps, len(played)), seeds.dtype)
        adjoints = np.zeros((shop.n_envs, len(slots)), seeds.dtype)
        diverged = np.zeros(shop.n_envs, bool)
        shop.batch.run(("clear_adjoints",))
        for step in self._steps_backwards():
            np.add.at(adjoints.T, of_records, seeds[:, step].T)
            shop.write_adjoints(slots, adjoints)
            self._run(step, self._passes.forwards + self._passes.backwards)
            adjoints = shop.read_adjoints(slots)
            by_controls[:, step], adjoints[:, of_controls] = adjoints[:, of_controls], 0
            if step == tape.steps - 1:
                diverged = shop.diverged()
        if any(getattr(field, "reweighs", False) for field, _ in inputs):
            weighing = Passes.through(["inverse_weights"])
            shop.write(Data.must_reweigh, [1])
            shop.batch.run(weighing.forwards + weighing.backwards)
        found = [by_controls, *(shop.read_adjoints(shop.adjoint_slots(*each)) for each in inputs)]
        for gradient in found:
            gradient[diverged] = np.nan
        return found

    def _steps_backwards(self) -> Iterator[int]:
        """Each with its start loaded. About twice the root of their number are kept at a time."""
        shop, steps = self._shop, self._tape.steps
        stretch = max(_SHORTEST_STRETCH, isqrt(steps))
        shop.load(self._start)
        for first in self._in_reverse(range(0, steps, stretch)):
            yield from self._in_reverse(range(first, min(first + stretch, steps)))

    def _in_reverse(self, steps: range) -> Iterator[int]:
        """The batch must be at the first of them."""
        checkpoints = [self._shop.checkpoint()]
        for start in steps[:-1]:
            for step in range(start, start + steps.step):
                self._run(step, self._step)
            checkpoints.append(self._shop.checkpoint())
        for step in reversed(steps):
            self._shop.load(checkpoints.pop())
            yield step

    def _run(self, step: int, kernels: tuple[str, ...]) -> None:
        field, rows = self._tape.played
        self._shop.write(field, self._controls[..., step, :], rows)
        self._shop.batch.run(kernels)
