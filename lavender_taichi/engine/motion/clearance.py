"""Collision queries: a private batch of the scene's model, with a query in each lane."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.progress import quietly
from lavender_taichi.engine.backends.start import batch_type
from lavender_taichi.engine.motion.robot import Robot, model_for_queries
from lavender_taichi.engine.pipeline.layout import Layout
from lavender_taichi.engine.pipeline.schedule import query_kernels
from lavender_taichi.engine.plan.planning import make_plan
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.field import Arena, Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.parameter_fields import PARAMETERS
from lavender_taichi.kernels.data.tables import pack
from lavender_taichi.kernels.language.trace import Kind

_MOST_LANES, _MOST_BYTES = 2048, 2**28
_MOST_KEPT = 8  # batches of one scene
# What says where the geoms are, how large, and whether they are there at all.
_COPIED = [
    Data.qpos,
    *(
        f
        for f in PARAMETERS
        if f.length in ("base", "geom") or (f.length, f.kind) == ("body", Kind.INT)
    ),
]

_kept: "WeakKeyDictionary[Simulation, dict[tuple[Robot, float], Gauge]]" = WeakKeyDictionary()


def gauge_for(simulation: Simulation, robot: Robot, envs: Ints, reach: float) -> "Gauge":
    """It has the present state of `envs`, and serves until the next call."""
    gauges = _kept.setdefault(simulation, {})
    gauge = gauges.pop((robot, reach), None) or Gauge(simulation, robot, reach)
    gauges[robot, reach] = gauge
    if len(gauges) > _MOST_KEPT:
        del gauges[next(iter(gauges))]
    gauge.load(simulation, envs)
    return gauge


class Gauge:
    """A query is a row of the loaded environments, and the robot's coordinates.

    Results have two columns: for the robot against all else, and for the robot against itself.
    """

    def __init__(self, simulation: Simulation, robot: Robot, reach: float) -> None:
        runtime, model = simulation.runtime, model_for_queries(simulation.model, robot, reach)
        batch = batch_type(runtime, _MOST_LANES)
        self.reach, self._robot, self._geom_body = reach, robot, model.geom.body
        self._plan = make_plan(model, runtime.report.loop_budget)
        layout = Layout(model, self._plan, batch.lanes if batch.shares_loops else 1, queries=True)
        room = _MOST_BYTES // layout.bytes_per_env(runtime.float64, Arena.ENVIRONMENT)
        self._lanes = np.arange(np.clip(room // 32 * 32, 32, _MOST_LANES), dtype=np.int32)
        tables = pack(model, self._plan, layout.starts)
        self._layout, self._batch = layout, batch(runtime, layout, tables, len(self._lanes))
        self._kernels = query_kernels(model, self._plan, bool(robot.held))
        self._batch.prepare(self._kernels, quietly)
        self._everywhere: dict[Kind, Array] = {}  # what all lanes hold; NaN where they may differ
        self._varied: list[tuple[Kind, Ints, Array]] = []
        constants: dict[Field[Any], Any] = {
            Data.in_use: 1,
            Data.asked_link: robot.holder,
            Data.body_side: robot.sides(model),
        }
        for field, values in constants.items():
            self._write(field.kind, layout.slots(field), None, np.ravel(values))

    def load(self, simulation: Simulation, envs: Ints) -> None:
        """What the environments have in common is written once, and the rest with each query."""
        holder = range(self._robot.holder, self._robot.holder + 1)
        sources: dict[Field[Any], Array] = {f: simulation.read(f, envs) for f in _COPIED}
        sources[Data.holder_pos] = simulation.read(Data.body_pos, envs, holder)
        sources[Data.holder_quat] = simulation.read(Data.body_quat, envs, holder)
        sources[Data.qpos][:, self._robot.rows.coordinates] = 0
        self._varied = []
        for kind in (Kind.REAL, Kind.INT) * bool(len(envs)):
            fields = [field for field in sources if field.kind is kind]
            slots = np.r_[tuple(slice(s.start, s.stop) for s in map(self._layout.run_of, fields))]
            values = np.hstack([sources[field] for field in fields])
            same = (values == values[0]).all(axis=0)
            if (new := same & (values[0] != self._everywhere.pop(kind, np.nan))).any():
                self._write(kind, slots[new], None, values[0, new])
            self._everywhere[kind] = np.where(same, values[0], np.nan)
            if not same.all():
                self._varied.append((kind, slots[~same], values[:, ~same]))

    def distances(self, rows: Ints, qpos: Floats) -> Floats:
        """The least signed distances, or `reach` where nothing is nearer."""
        found = np.empty((len(rows), 2))
        for part, lanes in self._run(self._kernels, rows, qpos):
            found[part] = self._read(Data.nearest_distance, lanes)
        return np.minimum(found, self.reach)

    def nearest(self, rows: Ints, qpos: Floats) -> tuple[Floats, Ints]:
        """The distances, and the two bodies of each; -1 where nothing is within `reach`."""
        found, pairs = np.empty((len(rows), 2)), np.empty((len(rows), 2), np.int32)
        for part, lanes in self._run(self._kernels, rows, qpos):
            found[part] = self._read(Data.nearest_distance, lanes)
            pairs[part] = self._read(Data.nearest_pair, lanes)
        near, bodies = found < self.reach, np.full((len(rows), 2, 2), -1, np.int32)
        bodies[near] = self._geom_body[np.column_stack(self._plan.members(pairs[near])[:2])]
        return np.minimum(found, self.reach), bodies

    def positions(self, rows: Ints, qpos: Floats, body: int) -> Floats:
        found = np.empty((len(rows), 3))
        for part, lanes in self._run(self._kernels[:1], rows, qpos):
            found[part] = self._read(Data.body_pos, lanes, range(body, body + 1))
        return found

    def _run(
        self, kernels: tuple[str, ...], rows: Ints, qpos: Floats
    ) -> Iterator[tuple[slice, Ints]]:
        own = self._layout.slots(Data.qpos, self._robot.rows.coordinates)
        for first in range(0, len(rows), len(self._lanes)):
            part, lanes = slice(first, first + len(self._lanes)), self._lanes[: len(rows) - first]
            for kind, slots, values in self._varied:
                self._write(kind, slots, lanes, values[rows[part]])
            self._write(Kind.REAL, own, lanes, qpos[part])
            self._batch.run_some(kernels, lanes)
            yield part, lanes

    def _write(self, kind: Kind, slots: range | Ints, lanes: Ints | None, values: Array) -> None:
        if len(slots):
            self._batch.write((Arena.ENVIRONMENT, kind), slots, lanes, values)

    def _read(self, field: Field[Any], lanes: Ints, rows: range | None = None) -> Array:
        return self._batch.read((field.arena, field.kind), self._layout.slots(field, rows), lanes)
