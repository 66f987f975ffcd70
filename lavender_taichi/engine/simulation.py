"""A model's batch of environments on the current backend: its fields, steps and resets."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import is_tensor, namespace
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import Status
from lavender_taichi.core.errors import BackendError, ConfigError, ShapeError
from lavender_taichi.core.locking import FairLock, synchronized
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.backends.batch import Envs, Slots
from lavender_taichi.engine.pipeline.layout import OF_WELDS, TAPE, ArrayKey, Layout
from lavender_taichi.engine.pipeline.schedule import OUTPUTS, scratch_outputs, substep_kernels
from lavender_taichi.engine.plan.planning import make_plan
from lavender_taichi.engine.profiling import Profile
from lavender_taichi.engine.state import weld_slots
from lavender_taichi.engine.state.fingerprint import fingerprint
from lavender_taichi.engine.state.flag_mail import FlagMail
from lavender_taichi.engine.state.freshness import Freshness
from lavender_taichi.engine.state.idle_parameters import IdleParameters
from lavender_taichi.engine.state.lazy_copy import CopyOnWrite, LazyCopy
from lavender_taichi.engine.state.random_keys import random_keys
from lavender_taichi.engine.state.snapshot import Fingerprint
from lavender_taichi.engine.state.starts import Run, cold_start_of, restart_of, start_of
from lavender_taichi.engine.state.tape import Tape
from lavender_taichi.kernels.data.field import Arena, Field, Role
from lavender_taichi.kernels.data.fields import TICKS_PER_WORD, Data
from lavender_taichi.kernels.data.parameter_fields import PARAMETERS
from lavender_taichi.kernels.data.tables import pack
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.model.tables import Keyframe, Model

Rows = range | Ints | None

_LONGEST_TAPE = 2**27  # numbers in each environment, so that a tile's fit 32-bit indices
_ADVICE = {
    Status.CONTACT_OVERFLOW: "had more contacts than the {contacts} there is room for, and the "
    "shallowest were dropped; raise RigidOptions(max_contacts=...)",
    Status.DIVERGED: "blew up, and holds its last finite state until it is reset; lower the time "
    "step or the gains",
    Status.TRUNCATED: "needed more loop turns in one launch than this device allows, "
    "so results are wrong; use the cpu backend",
    Status.BAD_INPUT: "was given a tensor with a value that is not finite or not allowed, which "
    "it ignored",
    Status.UNCONVERGED: "ran out of solver iterations far from the answer, so its forces were "
    "wrong; raise RigidOptions(iterations=...), or try the other solver",
}


def is_on_gpu(values: Any) -> bool:
    return bool(getattr(values, "is_cuda", False))


@synchronized
class Simulation:
    def __init__(
        self, model: Model, n_envs: int, progress: Progress, lock: FairLock | None = None
    ) -> None:
        """`lock` is that of its scene."""
        self._lock = lock or FairLock()
        self.model, self.n_envs, self.runtime = model, n_envs, backends.current()
        self.profile: Profile | None = None  # while there is one, steps are traced and timed
        self._allocate([], progress)
        self._status = (Arena.ENVIRONMENT, Kind.INT), self.layout.run_of(Data.status)
        self._status_checked, self._reported = True, Status(0)
        self._mail: FlagMail | None = None
        self.mocap_rows: Ints = self.plan.topology.base[model.body.mocap >= 0]  # of `base_pos`
        self._watches_speeds = len(self.plan.rated_dof) > 0
        self._idle = IdleParameters(model, n_envs)
        self.write(Data.in_use, [1])
        for field in PARAMETERS:
            slots, start = self.layout.slots(field), np.ravel(field.start(model, self.plan))
            self.write_slots(field, slots, np.broadcast_to(start, len(slots)), None)
        seed = np.array([self.runtime.seed % 2**64], np.uint64)
        self.seed(seed, np.arange(n_envs, dtype=np.int32), None)
        self.reset(None, None)

    def _allocate(self, welded: list[weld_slots.Pair], progress: Progress) -> None:
        """All that depends on the plan."""
        model, batch = self.model, backends.batch_type(self.runtime, self.n_envs)
        self.welded = welded  # the pairs of bodies that have a slot
        self.plan = make_plan(model, self.runtime.report.loop_budget, welded)
        self.layout = Layout(model, self.plan, batch.lanes if batch.shares_loops else 1)
        tables = pack(model, self.plan, self.layout.starts)
        self._batch = batch(self.runtime, self.layout, tables, self.n_envs)
        self.workshop: Any = None  # where derivatives are worked out, once some are asked for
        self.history = CopyOnWrite(self._batch, self.layout)
        self._substep, self._last_substep, self._traced_substep = (
            substep_kernels(model, self.plan, last, traced)
            for last, traced in ((False, False), (True, False), (True, True))
        )
        self._scratch_outputs = scratch_outputs(model, self.plan)
        self._batch.prepare(self._last_substep * self.runtime.compiles_ahead, progress)
        self._freshness = Freshness(self.n_envs)
        self._cold_start, self._restart = cold_start_of(self.layout), restart_of(self.layout)
        self._starts: dict[Keyframe | None, list[Run]] = {}

    def make_room_for(self, welds: list[weld_slots.Pair]) -> None:
        """A pair that was never welded before moves the state to a batch with rows for it."""
        if (pairs := sorted({*self.welded, *welds})) == self.welded:
            return
        self.before_change(of_parameters=True)
        grown = weld_slots.slotted({field: self.read(field) for field in OF_WELDS}, pairs)
        before, old = dict(vars(self)), self._batch
        try:
            self._allocate(pairs, quietly)
            for kind in (Kind.REAL, Kind.INT):
                array = Arena.ENVIRONMENT, kind
                ends = [self.layout.run_of(f).start for f in OF_WELDS if f.kind is kind]
                kept = range(min(ends, default=self.layout.sizes[array]))
                self._batch.copy_in(array, kept, old.copy_out(array, kept))
            for field, values in grown.items():
                self.write_slots(field, self.layout.slots(field)[: values.shape[1]], values, None)
        except BaseException:
            vars(self).update(before)
            raise

    def __reduce__(self) -> NoReturn:
        raise ConfigError(
            "a built scene cannot be copied or pickled, nor can its handles or its CodeSceneEnv, "
            "since it holds machine code; copy it before build(), and carry its state over with "
            "snapshot() and restore()"
        )

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return fingerprint(self.model, self.plan)

    def step(self, substeps: int) -> None:
        if self._idle.is_due and substeps:
            self._idle.check(self.read)
        if self.profile is None:
            self.before_change()
            self._batch.step(self._substep, self._last_substep, substeps)
        else:
            for _ in range(substeps):
                self._profile_substep(self.profile)
        self._status_checked = False

    def reserve_tape(self, tape: Tape) -> None:
        """Make room for a rollout."""
        self.runtime.require_current()
        steps, widths = tape.steps, tape.widths
        size = steps * sum(widths) * self.n_envs * self.runtime.dtype(Kind.REAL).itemsize
        problem = f"a rollout of {steps:,} steps would record {size / 2**30:,.1f} GiB"
        if steps > (most := _LONGEST_TAPE // max(sum(widths), 1)):
            raise ShapeError(f"{problem}; one of this scene may have {most:,} steps, so split it")
        try:
            self._batch.resize_tape(len(tape.header) + steps * sum(widths))
        except (MemoryError, BackendError):
            raise BackendError(
                f"{problem}, for which {self.runtime.report.device} has no room; split it, or use "
                "fewer environments"
            ) from None

    def reserve_room(self, slots: int) -> None:
        """On the tape, for a query whose size is not known when the scene is built."""
        self.runtime.require_current()
        self._batch.resize_tape(slots)

    def rollout(self, tape: Tape, controls: Any, substeps: int) -> list[Any]:
        """Each recorded track after each step. In every row, the steps follow each other."""
        self.reserve_tape(tape)
        self._idle.note(tape.played[0], controls, None, None)
        if self._idle.is_due and tape.steps:
            self._idle.check(self.read)
        played, *recorded = tape.places()
        self._write(TAPE, range(len(tape.header)), None, tape.header)
        self._write(TAPE, played, None, controls)
        self.write(Data.tape_head, [len(tape.header)])
        step = self._last_substep * substeps + self.kernels_for(tape)
        self.run(("play_controls", *step, "record_state"), tape.steps)
        self._status_checked = False
        return [self._fetch(TAPE, part, None) for part in recorded]

    def kernels_for(self, tape: Tape) -> tuple[str, ...]:
        """Those that bring what it records up to date."""
        outputs = OUTPUTS | self._scratch_outputs
        groups = dict.fromkeys(outputs.get(field, ()) for field, _ in tape.recorded)
        return tuple(name for group in groups for name in group)

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        self.before_change()
        self._batch.run(kernels, repeats)

    def read(self, field: Field[Any], envs: Ints | None = None, rows: Rows = None) -> NDArray[Any]:
        """A row for each environment, in which the parts of the field's rows follow each other."""
        return self.read_slots(field, self.layout.slots(field, rows), envs)

    def read_slots(self, field: Field[Any], slots: Slots, envs: Ints | None) -> NDArray[Any]:
        self._refresh(field)
        self.report_faults()
        return self._batch.read((field.arena, field.kind), slots, envs)

    def read_columns(self, field: Field[Any], slots: Slots | None = None) -> Any:
        """With the environment last, in which order a CPU holds it. It is as users get arrays."""
        self._refresh(field)
        array, slots = (
            (field.arena, field.kind),
            self.layout.run_of(field) if slots is None else slots,
        )
        if self.runtime.shares_tensors:
            return self._batch.read_tensor(array, slots, None).T
        self.report_faults()
        return self.runtime.give(self._batch.read_columns(array, slots))

    def fetch(self, field: Field[Any], envs: Envs = None, rows: Rows = None) -> Any:
        """As `read`, but where users work with CUDA tensors the result stays on the device.

        With a mask, it has a row for every environment, as has what is written with one.
        """
        return self.fetch_slots(field, self.layout.slots(field, rows), envs)

    def fetch_slots(self, field: Field[Any], slots: Slots, envs: Envs) -> Any:
        self._refresh(field)
        return self._fetch((field.arena, field.kind), slots, envs)

    def write(self, field: Field[Any], values: Any, envs: Envs = None, rows: Rows = None) -> None:
        if len(slots := self.layout.slots(field, rows)):
            self._idle.note(field, values, envs, rows)
            self.write_slots(field, slots, values, envs)
            if self.model.physics.enable_sleep and self._unsettles(field, rows):
                calm = self.layout.slots(Data.tree_calm)
                self.write_slots(Data.tree_calm, calm, np.zeros(len(calm), np.int32), envs)

    def write_slots(self, field: Field[Any], slots: Slots, values: Any, envs: Envs) -> None:
        if len(slots):
            self.before_change(envs, of_parameters=field.role is Role.PARAMETER)
            self._write((field.arena, field.kind), slots, envs, values)

    @contextmanager
    def at(self, state: LazyCopy) -> Iterator[None]:
        """Reads in this block are of a state that may have passed."""
        if state.copy is None:
            yield
            return
        self.runtime.require_current()
        self.report_faults()
        self._freshness.change(None)
        try:
            with self.history.revisit(state.copy):
                yield
        finally:
            self._freshness.change(None)

    @contextmanager
    def diverted(self, batch: Any, runtime: Any, n_envs: int) -> Iterator[None]:
        """In this block reads, writes and kernels go to stand-ins, which find nothing current."""
        before = dict(vars(self))
        self._batch, self.runtime, self.n_envs, self._status_checked = batch, runtime, n_envs, True
        self._freshness, self._idle = Freshness(n_envs), IdleParameters(self.model, n_envs)
        try:
            yield
        finally:
            vars(self).update(before)

    def clear_warm_starts(self, envs: Envs) -> None:
        self.before_change(envs)
        self._write_runs(self._cold_start, envs)

    def restart(self) -> None:
        """Forget how the present state came about: faults, warm starts, delays and filters.

        The time goes on, though the substeps are counted from 0 again.
        """
        start, ticks = self.fetch(Data.start_time), self.fetch(Data.ticks)
        step = 0 * start + self.model.physics.timestep  # in its precision, and on its device
        self.write(
            Data.start_time, start + step * ticks[:, :1] + step * ticks[:, 1:] * TICKS_PER_WORD
        )
        self._write_runs(self._restart, None)

    def reset(self, envs: Envs, keyframe: Keyframe | None) -> None:
        if keyframe not in self._starts:
            self._starts[keyframe] = start_of(self.model, self.plan, self.layout, keyframe)
        self.before_change(envs, of_parameters=len(self.mocap_rows) > 0)
        self._write_runs(self._starts[keyframe], envs)

    def seed(self, seeds: NDArray[np.uint64], streams: Ints, envs: Ints | None) -> None:
        self.write(Data.random_key, random_keys(seeds, streams), envs)
        self.write(Data.random_count, [0], envs)

    def skip_draws(self, envs: Envs) -> None:
        """So that a new episode does not start with the noise that the last one ended with."""
        self.write(Data.random_count, self.fetch(Data.random_count, envs) + 1, envs)

    def reweigh(self, envs: Envs) -> None:
        """After a change to masses, inertias or armatures."""
        self.write(Data.must_reweigh, [1], envs)
        self.before_change(envs, of_parameters=True)
        self._batch.run_some(("inverse_weights",), envs)

    def flag_bad_input(self, mask: Mask, envs: Ints | None = None) -> None:
        """`mask` has a flag for each of `envs`."""
        status = self._batch.read_tensor(*self._status, envs) | int(Status.BAD_INPUT)
        self._batch.write_tensor(*self._status, envs, status, mask)
        self._status_checked = False

    def time(self, envs: Any, fetched: bool = False) -> Any:
        """In float64, as `read` gives arrays or as `fetch` does."""
        get = self.fetch if fetched else self.read
        xp = namespace(ticks := get(Data.ticks, envs))
        low, high = xp.astype(ticks, xp.float64).T
        elapsed = (low + high * TICKS_PER_WORD) * self.model.physics.timestep
        return get(Data.start_time, envs)[:, 0] + elapsed

    def before_change(self, envs: Envs = None, of_parameters: bool = False) -> None:
        self.runtime.require_current()
        self.history.before_change(of_parameters)
        self._freshness.change(envs)

    @property
    def batch(self) -> Any:
        return self._batch

    def report_faults(self) -> None:
        """Warn once of each kind. This waits for a read, so that stepping never waits for a GPU."""
        if self._status_checked:
            return
        self._status_checked = True
        if self._watches_speeds:
            self._report_speeding()
        status = self._batch.read(*self._status, None)
        self._warn_of(status if self._mail is None else status | self._mail.arrived)

    def report_faults_later(self) -> None:
        """Without a wait: send the GPU's flags off, and warn of those that have come so far."""
        if self._status_checked or not self.runtime.shares_tensors or not self.runtime.device:
            return
        status = self._batch.read_tensor(*self._status, None)
        self._mail = self._mail or FlagMail(status)
        self._mail.send(status)
        self._warn_of(self._mail.arrived.copy())

    def _warn_of(self, status: NDArray[Any]) -> None:
        if not np.count_nonzero(status):
            return
        for fault, advice in _ADVICE.items():
            if fault not in self._reported and len(envs := np.flatnonzero(status & fault)):
                self._reported |= fault
                others = f" and {len(envs) - 1} more" if len(envs) > 1 else ""
                what = advice.format(contacts=self.plan.settings.max_contacts[0])
                warnings.warn(
                    f"environment {envs[0]}{others} {what} (see Scene.get_status)",
                    RuntimeWarning,
                    stacklevel=1,
                )

    def _report_speeding(self) -> None:
        slots = self.layout.run_of(Data.speeding_dof)
        if (dof := self._batch.read((Arena.ENVIRONMENT, Kind.INT), slots, None).max() - 1) >= 0:
            self._watches_speeds, dofs = False, self.model.dof
            warn_caller(
                f"joint {self.model.joint.name[dofs.joint[dof]]!r} was driven faster than the "
                f"velocity of {dofs.rated_speed[dof]:g} that its file allows; to enforce that, add "
                "the robot as lt.morphs.URDF(..., velocity_limits=True)"
            )

    def _unsettles(self, field: Field[Any], rows: Rows) -> bool:
        """A new parameter or weld wakes its environment. A mocap body wakes what it touches."""
        moves_base = field in (Data.base_pos, Data.base_quat) and rows is not None
        return (field.role is Role.PARAMETER or field is Data.weld) and not (
            moves_base and np.isin(np.asarray(rows), self.mocap_rows).all()
        )

    def _write_runs(self, runs: list[Run], envs: Envs) -> None:
        for array, slots, values in runs:
            self._batch.write(array, slots, envs, values)

    def _refresh(self, field: Field[Any]) -> None:
        self.runtime.require_current()
        current = self._freshness.current
        if (kernels := self._scratch_outputs.get(field)) and field.name not in current:
            self._batch.run_some(kernels, self._freshness.stale_envs([field.name, *kernels]))
            alike = (f.name for f, others in self._scratch_outputs.items() if others == kernels)
            current.update(kernels, alike)
        if field in OUTPUTS and (stale := tuple(k for k in OUTPUTS[field] if k not in current)):
            self._batch.run_some(stale, self._freshness.stale_envs(stale))
            current.update(stale)

    def _fetch(self, array: ArrayKey, slots: Slots, envs: Envs) -> Any:
        listed = None if isinstance(envs, Mask) else envs
        if self.runtime.shares_tensors:
            return self._batch.read_tensor(array, slots, listed)
        self.report_faults()
        return self._batch.read(array, slots, listed)

    def _write(self, array: ArrayKey, slots: Slots, envs: Envs, values: Any) -> None:
        if not is_tensor(values):
            self._batch.write(array, slots, envs, np.asarray(values))
            return
        # Raising an error would mean waiting for the device.
        xp, count = self.runtime.xp, self.n_envs if envs is None else len(envs)
        wrong = ~xp.broadcast_to(xp.all(abs(values) <= HUGE, axis=-1), (count,))
        listed, good, bad = (
            (None, envs[~wrong], envs[wrong])
            if isinstance(envs, Mask)
            else (envs, Mask(~wrong), Mask(wrong))
        )
        self._batch.write_tensor(array, slots, listed, values, good)
        self.flag_bad_input(bad, listed)

    def _profile_substep(self, profile: Profile) -> None:
        self.before_change()
        profile.add_times(self._traced_substep, self._batch.time(self._traced_substep))
        profile.env_substeps += self.n_envs
        profile.contacts.add(self.read(Data.contact_count)[:, 0], self._batch.lanes)
        sweeps = self.read(Data.solver_iterations)[:, 0] * self.plan.sweeps_per_iteration
        profile.sweeps.add(sweeps, self._batch.lanes)
