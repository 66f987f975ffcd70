"""A second batch, with room for adjoints and a journal, that repeats a simulation's steps."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import Status
from lavender_taichi.core.errors import BackendError, ConfigError
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.backends.batch import Batch
from lavender_taichi.engine.pipeline.derivatives import REFUSED_SENSORS, Passes
from lavender_taichi.engine.pipeline.layout import LASTING, OF_AXES, ArrayKey, Layout
from lavender_taichi.engine.simulation import Rows, Simulation
from lavender_taichi.kernels.data.field import Arena, Field, Role
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.tables import pack
from lavender_taichi.kernels.derivatives.fields import ADJOINTS, EXTRA, Extra
from lavender_taichi.kernels.language.adjoints import LARGEST_FRAME
from lavender_taichi.kernels.language.trace import Kind

T = TypeVar("T")
Run = tuple[ArrayKey, range]
Copy = list[tuple[ArrayKey, range, Any]]
_REALS: ArrayKey = Arena.ENVIRONMENT, Kind.REAL
_INTEGERS: ArrayKey = Arena.ENVIRONMENT, Kind.INT
_FIRST_ROOM = 1000  # of the journal, for each body


def require_derivatives(simulation: Simulation, readings: Iterable[str] = ()) -> None:
    """`readings` are the kernels of the sensors that are asked for."""
    plan, physics = simulation.plan, simulation.model.physics
    constrained = len(plan.pair_run) or len(plan.row)
    obstacles = {
        "a restitution": plan.settings.bouncy[0],
        "noslip_iterations": constrained and physics.noslip_iterations,
        "sleeping": physics.enable_sleep,
        'the PGS solver (use RigidOptions(solver="newton"))': constrained
        and not plan.settings.newton[0],
        **{f"a sensor of {REFUSED_SENSORS[k]}": True for k in readings if k in REFUSED_SENSORS},
    }
    for name, present in obstacles.items():
        if present:
            raise ConfigError(f"there is no derivative through {name}")


class Workshop:
    """A lone environment gets a whole tile here too, so that it has the same bits as in a batch."""

    batch: Batch

    def __init__(self, simulation: Simulation) -> None:
        self.model, self.plan, self.n_envs = simulation.model, simulation.plan, simulation.n_envs
        self.runtime, layout = simulation.runtime, simulation.layout
        self._type = backends.batch_type(self.runtime, backends.MOST_SCALAR_ENVS + 1)
        self._runs: dict[tuple[bool, int, int], list[Run]] = {}
        self.linearizations: dict[tuple[int, bool, bool], Passes] = {}
        self.states = 2 * len(self.model.dof) + len(self.model.activation)
        self.readings = len(layout.run_of(Data.file_reading))
        self._allocate(_FIRST_ROOM * len(self.model.body))

    @staticmethod
    def of(simulation: Simulation) -> "Workshop":
        simulation.runtime.require_current()
        if simulation.workshop is None:
            simulation.workshop = Workshop(simulation)
        workshop: Workshop = simulation.workshop
        return workshop

    def _allocate(self, room: int) -> None:
        layout = Layout(self.model, self.plan, self._type.lanes if self._type.shares_loops else 1)
        own = {"outcome": self.states + self.readings, "journal": room + LARGEST_FRAME}
        for field in EXTRA:
            if field in ADJOINTS:
                own[str(field.length)] = layout.sizes[field.arena, field.kind]
            layout.append(field, layout.lengths | own)
        tables = pack(self.model, self.plan, layout.starts)
        self.batch = self._type(self.runtime, layout, tables, self.n_envs)
        self.layout, self._room = layout, room
        self.shift = layout.run_of(Extra.environment_adjoint).start
        self.write(Data.in_use, [1])

    def copy_of(self, simulation: Simulation) -> Copy:
        """Its present state and parameters, for `load`."""
        source = simulation.batch
        if type(source) is not self._type:
            for run in self._runs_in_use(source, parameters=True):
                self.batch.write(*run, None, source.read(*run, None))
            source = self.batch
        return [(*run, source.copy_out(*run)) for run in self._runs_in_use(source, True)]

    def checkpoint(self) -> Copy:
        return [(*run, self.batch.copy_out(*run)) for run in self._runs_in_use(self.batch, False)]

    def _runs_in_use(self, batch: Batch, parameters: bool) -> list[Run]:
        """Without the rows of the caches that no environment has filled."""
        counts, owners = (
            batch.read_columns(_INTEGERS, self.layout.run_of(field))
            for field in (Data.contact_count, Data.axis_owner)
        )
        contacts, axes = int(counts.max()), int(np.flatnonzero(owners.any(1)).max(initial=-1)) + 1

        def slots(field: Field[Any]) -> range:
            run = self.layout.lasting_slots(field, contacts)
            is_cut = field in OF_AXES and field.role is Role.CACHE
            return run[: len(run) // max(len(owners), 1) * axes] if is_cut else run

        if (key := (parameters, contacts, axes)) not in self._runs:
            kept = [field for field in LASTING if parameters or field.role is not Role.PARAMETER]
            self._runs[key] = _joined([((f.arena, f.kind), slots(f)) for f in kept])
        return self._runs[key]

    def load(self, copy: Copy) -> None:
        for run in copy:
            self.batch.copy_in(*run)

    def read(self, field: Field[Any], rows: Rows = None) -> NDArray[Any]:
        return self.batch.read((field.arena, field.kind), self.layout.slots(field, rows), None)

    def write(self, field: Field[Any], values: Any, rows: Rows = None) -> None:
        if len(slots := self.layout.slots(field, rows)):
            self.batch.write((field.arena, field.kind), slots, None, np.asarray(values))

    def adjoint_slots(self, field: Field[Any], rows: Rows = None) -> Ints:
        return np.array(self.layout.slots(field, rows), np.int32) + self.shift

    def read_adjoints(self, slots: Ints) -> NDArray[Any]:
        return self.batch.read(_REALS, slots, None)

    def write_adjoints(self, slots: Ints, values: Any) -> None:
        self.batch.write(_REALS, slots, None, np.asarray(values))

    def diverged(self) -> NDArray[np.bool_]:
        return np.asarray(self.read(Data.status)[:, 0] & Status.DIVERGED != 0)

    def carry_out(self, work: Callable[[], T]) -> T:
        """Again with a longer journal, if it was too short."""
        self.runtime.require_current()
        while True:
            result = work()
            if (self.read(Data.status) & Status.TRUNCATED).any():
                raise BackendError(
                    "this device cut a derivative's kernel short; use the cpu backend"
                )
            if (demand := self.read(Extra.journal_demand).max()) <= self._room:
                return result
            self._allocate(int(demand) * 3 // 2)


def _joined(runs: list[Run]) -> list[Run]:
    joined: list[Run] = []
    for array, slots in sorted(runs, key=lambda run: (run[0][1].value, run[1].start)):
        if joined and joined[-1][0] == array and joined[-1][1].stop == slots.start:
            joined[-1] = array, range(joined[-1][1].start, max(slots.stop, slots.start))
        elif slots:
            joined.append((array, slots))
    return joined
