"""A model's batch of environments on the current backend: its fields, steps and resets."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lavender_taichi.engine import backends
from lavender_taichi.engine.batch import Batch, Progress
from lavender_taichi.engine.layout import CPU_LANES, Layout
from lavender_taichi.engine.planning import make_plan
from lavender_taichi.engine.schedule import substep_kernels
from lavender_taichi.enums import Backend, Status
from lavender_taichi.kernels.fields import FIELDS, Data, Field, Role
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.kernels.tables import pack
from lavender_taichi.model import Ints, Keyframe, Model

Rows = range | Ints | None

_SOFTWARE_LOOP_BUDGET = 40_000  # Mesa's software device ends a thread's loops after 65,535 turns
_POSES = (Data.body_pos, Data.body_quat, Data.dof_axis)
_DYNAMICS = (Data.body_velocity, Data.mass_matrix, Data.bias_force)
_ADVICE = {
    Status.CONTACT_OVERFLOW: "had more contacts than the {contacts} there is room for, and the "
    "shallowest were dropped; raise RigidOptions(max_contacts=...)",
    Status.DIVERGED: "blew up, and kept the last finite state; lower the time step or the gains, "
    "and reset",
    Status.TRUNCATED: "needed more loop turns in one launch than the software Vulkan device "
    "allows, so results are wrong; use the cpu backend",
}


class Simulation:
    def __init__(self, model: Model, n_envs: int, progress: Progress) -> None:
        self.model, self.n_envs, self.runtime = model, n_envs, backends.current()
        self.plan = make_plan(
            model, _SOFTWARE_LOOP_BUDGET if self.runtime.report.software else None
        )
        on_cpu = self.runtime.backend == Backend.cpu
        self.layout = Layout(model, self.plan, CPU_LANES if on_cpu else 1)
        self._batch = self._make_batch(on_cpu)
        self._substep = tuple(substep_kernels(model, self.plan))
        self._batch.prepare(self._substep, progress)
        self._current: tuple[Field[Any], ...] = ()  # the outputs that match the state
        self._status_checked, self._reported = True, Status(0)
        self._cleared = {
            (role, kind): self._slots_of(role, kind)
            for role in (Role.STATE, Role.WARM_START)
            for kind in (Kind.REAL, Kind.INT)
        }
        self._mocap_bodies = np.flatnonzero(model.body.mocap >= 0)
        self.mocap_rows: Ints = self.plan.topology.base[self._mocap_bodies]  # of `base_pos`
        bases = self.plan.topology.base >= 0
        self.write(Data.in_use, [1])
        self.write(Data.base_pos, model.body.pos[bases].ravel())
        self.write(Data.base_quat, model.body.quat[bases].ravel())
        self.write(Data.kp, model.dof.kp)
        self.write(Data.kv, model.dof.kv)
        self.write(Data.force_range, model.dof.force_range.clip(-HUGE, HUGE).ravel())
        self.reset(None, None)

    def step(self, substeps: int) -> None:
        self.run(self._substep, substeps)
        self._status_checked = False

    def run(self, kernels: tuple[str, ...], repeats: int = 1) -> None:
        self.runtime.require_current()
        self._current = ()
        self._batch.run(kernels, repeats)

    def read(self, field: Field[Any], envs: Ints | None = None, rows: Rows = None) -> NDArray[Any]:
        """A row for each environment, in which the parts of the field's rows follow each other."""
        self.runtime.require_current()
        if field.role is Role.OUTPUT and field not in self._current:
            self._refresh(field)
        if not self._status_checked:
            self._report_faults()
        return self._batch.read(field.kind, self.layout.slots(field, rows), envs)

    def write(
        self, field: Field[Any], values: ArrayLike, envs: Ints | None = None, rows: Rows = None
    ) -> None:
        self.runtime.require_current()
        if field in (Data.qpos, Data.qvel, Data.base_pos, Data.base_quat):
            self._current = ()
        self._batch.write(field.kind, self.layout.slots(field, rows), envs, np.asarray(values))

    def clear(self, role: Role, envs: Ints | None) -> None:
        self.runtime.require_current()
        for kind in (Kind.REAL, Kind.INT):
            slots = self._cleared[role, kind]
            self._batch.write(kind, slots, envs, np.zeros(len(slots), np.int32))

    def reset(self, envs: Ints | None, keyframe: Keyframe | None) -> None:
        self.clear(Role.STATE, envs)
        self.clear(Role.WARM_START, envs)
        self.write(Data.qpos, keyframe.qpos if keyframe else self.model.coordinate.qpos0, envs)
        if keyframe:
            self.write(Data.qvel, keyframe.qvel, envs)
            self.write(Data.ctrl, keyframe.ctrl, envs)
            self.write(Data.act, keyframe.act, envs)
        body, mocap = self.model.body, self._mocap_bodies
        pos = keyframe.mocap_pos if keyframe else body.pos[mocap]
        quat = keyframe.mocap_quat if keyframe else body.quat[mocap]
        self.write(Data.base_pos, pos.ravel(), envs, self.mocap_rows)
        self.write(Data.base_quat, quat.ravel(), envs, self.mocap_rows)

    def _make_batch(self, on_cpu: bool) -> Batch:
        arguments = self.runtime, self.layout, pack(self.model, self.plan, self.layout.starts)
        if on_cpu:
            from lavender_taichi.engine.cpu_batch import CpuBatch

            return CpuBatch(*arguments, self.n_envs)
        from lavender_taichi.engine.gpu_batch import GpuBatch

        return GpuBatch(*arguments, self.n_envs)

    def _slots_of(self, role: Role, kind: Kind) -> Ints:
        fields = (field for field in FIELDS if field.role is role and field.kind is kind)
        return np.array([slot for field in fields for slot in self.layout.slots(field)], np.int32)

    def _refresh(self, field: Field[Any]) -> None:
        if field in _POSES:
            self.run(("kinematics",))
            self._current = _POSES
        elif field in _DYNAMICS:
            self.run(("kinematics", "dynamics"))
            self._current = _POSES + _DYNAMICS

    def _report_faults(self) -> None:
        """Warn once of each kind. This waits for a read, so that stepping never waits for a GPU."""
        self._status_checked = True
        status = self._batch.read(Kind.INT, self.layout.slots(Data.status), None)[:, 0]
        if not status.any():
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
