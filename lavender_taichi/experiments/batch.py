"""A built scene that carries out the stages of an experiment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

import lavender_taichi as lt
from lavender_taichi.errors import ConfigError
from lavender_taichi.experiments.config import Experiment
from lavender_taichi.experiments.metrics import Reading
from lavender_taichi.experiments.stages import Command, JointStage, Reach, Reset, Stage
from lavender_taichi.model import Floats, Ints

Progress = Callable[[int, int, str], None]  # done, total, what is under way


@dataclass(frozen=True)
class _Joints:
    entity: "lt.Entity"
    dofs: list[int]
    coordinates: list[int]


class Batch:
    """Environment `i` does what the file says for environment `originals[i]`."""

    def __init__(self, experiment: Experiment, n_envs: int, progress: Progress) -> None:
        config, document = experiment.scene, experiment.document
        self._n_written = config.n_envs
        self.originals = np.arange(n_envs) % config.n_envs
        self.scene = lt.Scene(sim_options=config.sim_options, rigid_options=config.rigid_options)
        self._entities = {}
        for name, morph in config.entities.items():
            with document.blame("scene", "entities", name):
                self._entities[name] = self.scene.add_entity(morph, name=name)
        check_names(experiment, self._entities)
        self.scene.build(
            n_envs=n_envs,
            progress=lambda done, total, name: progress(done, total, f"compiling {name}"),
        )
        self._ik_residual = np.full((n_envs, 6), np.nan)

    def act(self, stage: Stage) -> None:
        envs = np.flatnonzero(stage.touched(self._n_written)[self.originals]).astype(np.int32)
        if not len(envs):
            return
        if isinstance(stage, Reach):
            self._reach(stage, envs)
        elif isinstance(stage, Command):
            self._command(stage, envs)
        elif isinstance(stage, Reset):
            self.scene.reset(envs_idx=envs, keyframe=stage.keyframe)

    def place(self, stage: JointStage) -> Floats:
        """Where the link of a reach is, or the joints of a command."""
        if isinstance(stage, Reach):
            link = self._entities[stage.entity].get_link(stage.link)
            return np.asarray(link.get_pos(relative=False), np.float64)
        joints = self._joints(stage)
        return np.asarray(joints.entity.get_qpos(), np.float64)[:, joints.coordinates]

    def read(self, stage: JointStage, before: Floats) -> Reading:
        goal = np.full_like(before, np.nan)
        quat = goal_quat = np.full((len(before), 4), np.nan)
        if isinstance(stage, Reach):
            goal = self._per_env(stage, stage.pos)
            if stage.quat:
                link = self._entities[stage.entity].get_link(stage.link)
                quat = np.asarray(link.get_quat(relative=False), np.float64)
                goal_quat = self._per_env(stage, stage.quat)
        elif isinstance(stage, Command) and stage.position:
            goal = self._per_env(stage, stage.position)
        return Reading(goal, before, self.place(stage), goal_quat, quat, self._ik_residual)

    def _reach(self, stage: Reach, envs: Ints) -> None:
        joints = self._joints(stage)
        qpos, residual = joints.entity.inverse_kinematics(
            link=joints.entity.get_link(stage.link),
            pos=self._per_env(stage, stage.pos)[envs],
            quat=self._per_env(stage, stage.quat)[envs] if stage.quat else None,
            dofs_idx_local=joints.dofs,
            pos_tol=stage.pos_tol,
            rot_tol=stage.rot_tol,
            return_error=True,
            envs_idx=envs,
        )
        self._ik_residual[envs] = residual
        joints.entity.control_dofs_position(
            qpos[:, joints.coordinates], dofs_idx_local=joints.dofs, envs_idx=envs
        )

    def _command(self, stage: Command, envs: Ints) -> None:
        joints = self._joints(stage)
        for rows, control in (
            (stage.position, joints.entity.control_dofs_position),
            (stage.velocity, joints.entity.control_dofs_velocity),
            (stage.force, joints.entity.control_dofs_force),
        ):
            if rows:
                control(self._per_env(stage, rows)[envs], dofs_idx_local=joints.dofs, envs_idx=envs)

    def _per_env(self, stage: Stage, rows: tuple[tuple[float, ...], ...]) -> Floats:
        return stage.spread(rows, self._n_written)[self.originals]

    def _joints(self, stage: JointStage) -> _Joints:
        return _find_joints(self._entities[stage.entity], stage)


def check_names(experiment: Experiment, entities: Mapping[str, "lt.Entity"]) -> None:
    """A wrong name in the last stage should not wait for all the others to run."""
    for index, stage in enumerate(experiment.stages):
        if isinstance(stage, Reach):
            with experiment.document.blame("stages", index, "link"):
                entities[stage.entity].get_link(stage.link)
        if isinstance(stage, JointStage):
            with experiment.document.blame("stages", index, "joints"):
                _find_joints(entities[stage.entity], stage)


def _find_joints(entity: "lt.Entity", stage: JointStage) -> _Joints:
    found = _Joints(entity, [], [])
    for name in stage.joints:
        joint = entity.get_joint(name)
        if len(joint.dofs_idx_local) != 1:
            raise ConfigError(f"{name!r} is a free or ball joint; expected a hinge or a slide")
        found.dofs.extend(joint.dofs_idx_local)
        found.coordinates.extend(joint.qs_idx_local)
    return found
