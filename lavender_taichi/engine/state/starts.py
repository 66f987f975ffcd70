"""What a reset writes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.pipeline.layout import ArrayKey, Layout
from lavender_taichi.kernels.data.field import Arena, Field, Role
from lavender_taichi.kernels.data.fields import FIELDS, Command, Data
from lavender_taichi.kernels.data.parameter_fields import Parameter
from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.data.state_fields import ASLEEP
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.model.tables import Keyframe, Model

Run = tuple[ArrayKey, range, NDArray[Any]]  # slots that follow each other, and their values


class _Writes:
    """Values for some slots of an environment. It starts with zeros for the fields of `roles`."""

    def __init__(self, layout: Layout, *roles: Role) -> None:
        self._layout = layout
        self._values = {  # NaN where nothing is written
            kind: np.full(layout.sizes[Arena.ENVIRONMENT, kind], np.nan)
            for kind in (Kind.REAL, Kind.INT)
        }
        for field in FIELDS:
            if field.role in roles:
                slots = layout.run_of(field)
                self._values[field.kind][slots.start : slots.stop] = 0

    def put(self, field: Field[Any], values: Any, rows: Ints | None = None) -> None:
        self._values[field.kind][self._layout.slots(field, rows)] = values

    def get(self, field: Field[Any]) -> NDArray[Any]:
        return np.asarray(np.nan_to_num(self._values[field.kind][self._layout.slots(field)]))

    def runs(self) -> list[Run]:
        runs: list[Run] = []
        for kind, values in self._values.items():
            dtype = np.int32 if kind is Kind.INT else np.float64
            edges = np.flatnonzero(np.diff(~np.isnan(values), prepend=False, append=False))
            for start, stop in edges.reshape(-1, 2).tolist():
                own = values[start:stop].astype(dtype)
                runs.append(((Arena.ENVIRONMENT, kind), range(start, stop), own))
        return runs


def cold_start_of(layout: Layout) -> list[Run]:
    return _Writes(layout, Role.WARM_START).runs()


def restart_of(layout: Layout) -> list[Run]:
    """A reset of all but `start_time`, the state proper and what users have commanded."""
    writes = _Writes(layout, Role.STATE, Role.WARM_START)
    for field in (
        *(Data.start_time, Data.qpos, Data.qvel, Data.act, Data.ctrl),
        *(Data.command, Data.command_target, Data.command_impedance),
        *(Data.external_wrench, Data.any_external, Data.weld),
    ):
        writes.put(field, np.nan)
    return writes.runs()


def start_of(model: Model, plan: Plan, layout: Layout, keyframe: Keyframe | None) -> list[Run]:
    return _reset_writes(model, plan, layout, keyframe).runs()


def initial_values(model: Model, plan: Plan, layout: Layout, field: Field[Any]) -> NDArray[Any]:
    """All of a field's slots in a scene that has just been built."""
    writes = _reset_writes(model, plan, layout, None)
    if isinstance(field, Parameter):
        writes.put(field, np.ravel(field.start(model, plan)))
    return writes.get(field)


def _reset_writes(model: Model, plan: Plan, layout: Layout, keyframe: Keyframe | None) -> _Writes:
    writes = _Writes(layout, Role.STATE, Role.WARM_START)
    qpos = keyframe.qpos if keyframe else model.coordinate.qpos0
    held = np.flatnonzero(model.dof.held).astype(np.int32)
    writes.put(Data.qpos, qpos)
    writes.put(Data.ctrl, keyframe.ctrl if keyframe else model.resting_ctrl)
    writes.put(Data.command, Command.POSITION, held)
    writes.put(Data.command_target, qpos[model.joint.qpos_start[model.dof.joint[held]]], held)
    if keyframe:
        writes.put(Data.start_time, keyframe.time)
        writes.put(Data.qvel, keyframe.qvel)
        writes.put(Data.act, keyframe.act)
    if model.physics.enable_sleep:
        trees = np.arange(len(plan.tree), dtype=np.int32)
        writes.put(Data.tree_calm, ASLEEP * plan.sleeper.at_start, trees)
        writes.put(Data.rest_island, trees, trees)
        writes.put(Data.rest_qpos, qpos)
    mocap = np.flatnonzero(model.body.mocap >= 0)
    pos = keyframe.mocap_pos if keyframe else model.body.pos[mocap]
    quat = keyframe.mocap_quat if keyframe else model.body.quat[mocap]
    writes.put(Data.base_pos, pos.ravel(), plan.topology.base[mocap])
    writes.put(Data.base_quat, quat.ravel(), plan.topology.base[mocap])
    return writes
