"""A scene: described once, built as a batch of environments, then stepped."""

from collections.abc import Sequence
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.compiler import compile_model
from lavender_taichi.engine.batch import Progress, quietly
from lavender_taichi.engine.simulation import Simulation, is_on_gpu
from lavender_taichi.errors import ConfigError, ModelError
from lavender_taichi.kernels.fields import Data, Field
from lavender_taichi.model import Keyframe, Physics
from lavender_taichi.morphs import Morph
from lavender_taichi.options import RigidOptions, SimOptions
from lavender_taichi.scene.entity import Entity
from lavender_taichi.scene.selection import Array, Indices, as_array, unit_quats
from lavender_taichi.scene.sources import apply_options, load_file, spec_of
from lavender_taichi.scene.world import World
from lavender_taichi.scene_spec import SceneSpec, finite_vector
from lavender_taichi.validation import suggest

MOST_ENVS = 2**24


class Scene:
    def __init__(
        self, *, sim_options: SimOptions | None = None, rigid_options: RigidOptions | None = None
    ) -> None:
        physics, self._substeps = apply_options(
            Physics(), SimOptions().substeps, sim_options, rigid_options
        )
        self._spec, self._world = SceneSpec(physics), World()
        self._entities: list[Entity] = []

    @classmethod
    def from_file(
        cls,
        file: str | Path,
        *,
        fixed: bool | None = None,
        sim_options: SimOptions | None = None,
        rigid_options: RigidOptions | None = None,
    ) -> "Scene":
        """An MJCF or URDF file with its own options, but for those given here.

        A step is one timestep. A URDF's root is fixed unless `fixed=False`.
        """
        scene, loaded = cls(), load_file(file, fixed)
        scene._spec.physics, scene._substeps = apply_options(
            loaded.physics, 1, sim_options, rigid_options
        )
        scene._spec.attach(loaded)
        scene._add_handle()
        return scene

    @property
    def entities(self) -> tuple[Entity, ...]:
        return tuple(self._entities)

    @property
    def n_envs(self) -> int:
        return self._world.n_envs

    @property
    def dt(self) -> float:
        """The seconds that one step advances."""
        return self._spec.physics.timestep * self._substeps

    def add_entity(self, morph: Morph, *, name: str | None = None) -> Entity:
        if self._world.built:
            raise ConfigError(
                f"add_entity({type(morph).__name__}) was called after build(), but a built scene "
                "cannot change: add every entity first, and then call build()"
            )
        if name is not None and not (isinstance(name, str) and name):
            raise ConfigError(f"an entity's name must be a non-empty string, got {name!r}")
        self._spec.attach(
            spec_of(morph),
            name=name,
            pos=morph.pos,
            quat=morph.quat,
            gravity_compensation=getattr(morph, "gravity_compensation", 0.0),
        )
        return self._add_handle()

    def build(
        self,
        n_envs: int = 0,
        env_spacing: Sequence[float] = (0.0, 0.0),
        n_envs_per_row: int | None = None,
        center_envs_at_origin: bool = True,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Make `n_envs` environments, or with 0 a single one whose arrays have no batch dimension.

        The spacing and the rows arrange pictures only, and never change a coordinate.
        `progress(done, total, name)` is called while kernels compile.
        """
        if self._world.built:
            raise ConfigError("the scene is built already; make a new Scene for another batch size")
        _require_count("n_envs", n_envs, 0, MOST_ENVS)
        if n_envs_per_row is not None:
            _require_count("n_envs_per_row", n_envs_per_row, 1, MOST_ENVS)
        finite_vector("env_spacing", env_spacing, 2)
        model = compile_model(self._spec)
        self._world.built = Simulation(model, max(int(n_envs), 1), progress or quietly)
        self._world.n_envs = int(n_envs)

    def step(self, n_steps: int = 1) -> None:
        _require_count("n_steps", n_steps, 0, 2**40)
        self._world.simulation.step(int(n_steps) * self._substeps)

    def rollout(
        self,
        controls: ArrayLike,
        *,
        qpos: ArrayLike | None = None,
        qvel: ArrayLike | None = None,
        act: ArrayLike | None = None,
    ) -> dict[str, Array]:
        """Take a step for each row of `controls`, of shape (n_envs, T, nu), in one call.

        It starts from the present state, but for the parts that are given, and leaves the scene at
        the end. It returns `qpos`, `qvel` and `act` after each step, of shape (n_envs, T, ...).
        """
        selection, simulation = self._world.select(None), self._world.simulation
        model, given = (
            simulation.model,
            controls if is_on_gpu(controls) else as_array("controls", controls),
        )
        shape = np.shape(given)
        steps, width = shape[-2] if len(shape) > 1 else 1, len(model.actuator)
        inputs = selection.pass_on("controls", given, steps, width)
        tables = {"qpos": model.coordinate, "qvel": model.dof, "act": model.activation}
        starts = {
            name: selection.pass_on(name, start, len(table))
            for (name, table), start in zip(tables.items(), (qpos, qvel, act), strict=True)
            if start is not None
        }
        for name, start in starts.items():
            getattr(self, f"set_{name}")(start)
        self._world.hand_back(selection)
        flat = inputs.reshape(*inputs.shape[:-2], steps * width)
        states = simulation.rollout(flat, steps, self._substeps)
        return {
            name: selection.give(values, steps, len(table))
            for (name, table), values in zip(tables.items(), states, strict=True)
        }

    def reset(self, envs_idx: Indices = None, keyframe: str | int | None = None) -> None:
        """Go back to the state after `build`, or to a keyframe. Gains and mounts are kept."""
        selection = self._world.select(envs_idx)
        frame = None if keyframe is None else self._keyframe(keyframe)
        self._world.simulation.reset(selection.envs, frame)

    def get_status(self, envs_idx: Indices = None) -> Array:
        """Each environment's `Status` flags since its last reset: 0 when all is well."""
        selection = self._world.select(envs_idx)
        return selection.give(self._world.simulation.read(Data.status, selection.envs)[:, 0])

    def get_solver_report(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The `contacts`, solver `iterations` and relative `residual` of the last substep."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        fields = {
            "contacts": Data.contact_count,
            "iterations": Data.solver_iterations,
            "residual": Data.solver_residual,
        }
        return {
            name: selection.give(simulation.fetch(field, selection.envs)[:, 0])
            for name, field in fields.items()
        }

    def get_qpos(self, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.qpos, envs_idx)

    def get_qvel(self, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.qvel, envs_idx)

    def get_ctrl(self, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.ctrl, envs_idx)

    def set_qpos(self, qpos: ArrayLike, envs_idx: Indices = None) -> None:
        """Velocities stay as they are."""
        selection, rows = self._world.select(envs_idx), range(len(self._world.model.coordinate))
        self._world.set_qpos(selection.pass_on("qpos", qpos, len(rows)), selection, rows)

    def set_qvel(self, qvel: ArrayLike, envs_idx: Indices = None) -> None:
        selection = self._world.select(envs_idx)
        values = selection.pass_on("qvel", qvel, len(self._world.model.dof))
        self._world.simulation.write(Data.qvel, values, selection.envs)

    def set_ctrl(self, ctrl: ArrayLike, envs_idx: Indices = None) -> None:
        """Drive the files' actuators, which get back any of their dofs that a command took."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        values = selection.pass_on("ctrl", ctrl, len(simulation.model.actuator))
        simulation.write(Data.ctrl, values, selection.envs)
        self._world.hand_back(selection)

    def get_act(self, envs_idx: Indices = None) -> Array:
        """The inner states of the actuators that filter or integrate their control."""
        return self._world.get(Data.act, envs_idx)

    def set_act(self, act: ArrayLike, envs_idx: Indices = None) -> None:
        selection = self._world.select(envs_idx)
        values = selection.pass_on("act", act, len(self._world.model.activation))
        self._world.simulation.write(Data.act, values, selection.envs)

    def get_mocap(self, envs_idx: Indices = None) -> tuple[Array, Array]:
        """The positions (n_mocap, 3) and the orientations (n_mocap, 4) of the mocap bodies."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        rows = simulation.mocap_rows
        pos, quat = (
            selection.give(simulation.fetch(field, selection.envs, rows), len(rows), field.width)
            for field in (Data.base_pos, Data.base_quat)
        )
        return pos, quat

    def set_mocap(
        self, pos: ArrayLike | None = None, quat: ArrayLike | None = None, envs_idx: Indices = None
    ) -> None:
        """Move the mocap bodies. They have no velocity, and a reset puts them back."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        rows = simulation.mocap_rows
        poses: dict[Field[Any], Array] = {}
        if pos is not None:
            poses[Data.base_pos] = selection.pass_on("pos", pos, len(rows), 3)
        if quat is not None:
            poses[Data.base_quat] = unit_quats(
                "quat", selection.pass_on("quat", quat, len(rows), 4)
            )
        for field, values in poses.items():
            flat = values.reshape(*values.shape[:-2], len(rows) * field.width)
            simulation.write(field, flat, selection.envs, rows)

    def _add_handle(self) -> Entity:
        first_link = 1 + sum(entity.n_links for entity in self._entities)
        entity = Entity(self._world, self._spec.entities[-1], len(self._entities), first_link)
        self._entities.append(entity)
        return entity

    def _keyframe(self, key: str | int) -> Keyframe:
        frames = self._world.model.keyframes
        for number, frame in enumerate(frames):
            if key == (frame.name if isinstance(key, str) else number):
                return frame
        names = [frame.name for frame in frames if frame.name]
        advice = suggest(key, names) if names else f"the scene has {len(frames)}, none named"
        raise ModelError(f"there is no keyframe {key!r}; {advice}")


def _require_count(name: str, value: Any, least: int, most: int) -> None:
    if (
        isinstance(value, bool)
        or not isinstance(value, int | Integral)
        or not least <= int(value) <= most
    ):
        raise ConfigError(f"{name} must be a whole number from {least} to {most:,}, got {value!r}")
