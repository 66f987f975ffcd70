"""Records a run: its observations, its commands as the action, and how its episodes end."""

from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.files import replacing
from lavender_taichi.experiments.report.results import StageResult
from lavender_taichi.experiments.running.batch import Batch
from lavender_taichi.experiments.running.interrupts import uninterrupted
from lavender_taichi.experiments.schema.stages import Grip, Push, Reset, Restore, Set, Stage
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.recording import RecordingWriter
from lavender_taichi.recording.streams import nest
from lavender_taichi.scene.internals import dofs_of, entry_of, internals

RECORDING, STARTS = "recording", "starts"  # in the run folder
_REASONS = {Reset: "reset", Restore: "restored", Set: "set"}  # the stages in which the state jumps


class EpisodeRecorder:
    """The action is read back from the engine, so it is right after resets and restores too."""

    def __init__(self, batch: Batch, folder: Path) -> None:
        self._batch, self._scene, self._starts = batch, batch.scene, folder / STARTS
        stages, scene = batch.plan.stages, batch.scene
        joints = list(dict.fromkeys(joint for each in stages for joint in each.joints))
        pushed = {each.link: None for each in stages if each.link and isinstance(each.stage, Push)}
        self._dofs = np.array([dofs_of(joint)[0] for joint in joints], np.int32)
        self._bodies = np.array([link.idx for link in pushed], np.int32)
        self._has_ctrl = any(each.actuators for each in stages)
        self._has_grip = any(isinstance(s.stage, Grip) and s.stage.width is None for s in stages)
        full_name = internals(scene).description.blueprint.full_name
        metadata = {
            "control_dt": scene.dt,
            "joints": [full_name(entry_of(joint)) for joint in joints],
            "bodies": [full_name(entry_of(link)) for link in pushed],
            "actuators": {
                name: each.idx for name, each in internals(scene).named("actuator").items()
            },
        }
        self._steps = 0
        # Of the present episodes.
        self._begun, self._judged, self._failed = np.zeros((3, batch.n_envs), bool)
        self._starts.mkdir()
        self._writer = RecordingWriter(
            folder / RECORDING, self._observation(), n_envs=batch.n_envs, metadata=metadata
        )

    def stage_acted(self, stage: Stage) -> None:
        envs = self._batch.variation.envs(stage.envs_idx)
        if type(stage) in _REASONS and len(envs):
            with uninterrupted():
                self._conclude(envs)
                self._writer.reset(self._observation(), envs, _REASONS[type(stage)])

    def stage_judged(self, result: StageResult) -> None:
        self._failed |= result.failed
        for each in result.judged.values():
            self._judged |= each.applies & bool(each.bounds)

    def step(self) -> None:
        if not self._begun.all():
            self._save_starts(np.flatnonzero(~self._begun))
        action = self._action()
        self._scene.step()
        observation = self._observation()
        with uninterrupted():
            self._writer.step(action, observation)
            self._begun[:], self._steps = True, self._steps + 1

    def close(self, finished: bool) -> None:
        """An episode that was cut short gets no verdict."""
        with uninterrupted():
            if finished:
                self._conclude(self._batch.variation.envs(None))
            self._writer.close("finished" if finished else "interrupted")

    def _conclude(self, envs: Ints) -> None:
        """An episode that has taken no step goes on, with the failures that it has."""
        ended = envs[self._begun[envs]]
        # One that no criterion judged has not met any.
        if len(marked := ended[(self._judged | self._failed)[ended]]):
            self._writer.mark(~self._failed[marked], marked)
        self._begun[ended] = self._judged[ended] = self._failed[ended] = False

    def _save_starts(self, envs: Any) -> None:
        snapshot = np.frombuffer(self._scene.snapshot(envs).to_bytes(), np.uint8)
        with uninterrupted(), replacing(self._starts / f"step-{self._steps:010}.npz") as file:
            np.savez_compressed(file, envs=envs, snapshot=snapshot)

    def _observation(self) -> Any:
        read = self._batch.quantities.reader
        return nest({path: read(path)() for path in self._batch.plan.recorded})

    def _action(self) -> dict[str, Any]:
        read, n_envs, action = internals(self._scene).world.simulation.read, self._batch.n_envs, {}
        if self._has_ctrl:
            action["ctrl"] = self._scene.get_ctrl()
        if len(self._dofs):
            action["mode"] = read(Data.command, None, self._dofs).astype(np.uint8)
            action["target"] = read(Data.command_target, None, self._dofs)
        if self._has_grip:
            law = read(Data.command_impedance, None, self._dofs)
            action["impedance"] = law.reshape(n_envs, -1, 4)
        if len(self._bodies):
            wrench = read(Data.external_wrench, None, self._bodies).reshape(n_envs, -1, 6)
            action["torque"], action["force"] = wrench[..., :3], wrench[..., 3:]
        return action
