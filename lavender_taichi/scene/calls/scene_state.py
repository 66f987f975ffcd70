"""A built scene as a whole: steps, resets, and its state in MuJoCo's terms."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ConfigError, ModelError, SnapshotError
from lavender_taichi.core.validation import describe, require_count, suggest
from lavender_taichi.engine.simulation import is_on_gpu
from lavender_taichi.engine.snapshots import restore_snapshot, take_snapshot
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.tables import Keyframe
from lavender_taichi.scene.built.watchers import step_watched
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.calls.scene_diagnostics import SceneDiagnostics
from lavender_taichi.scene.calls.scene_sensors import SceneSensors
from lavender_taichi.scene.selection import Array, Indices, Selection, as_array, unit_quats


class SceneState(SceneDiagnostics, SceneSensors):
    _world: World
    _substeps: int

    def step(self, n_steps: int = 1) -> None:
        require_count("n_steps", n_steps, 0, 2**40)
        if watchers := self._world.watchers:
            step_watched(watchers, int(n_steps), self._advance)
        else:
            self._world.studio.step(int(n_steps), self._substeps)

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
        self._world.studio.forget(None)
        self._forget_trace(None)
        return {
            name: selection.give(values, steps, len(table))
            for (name, table), values in zip(tables.items(), states, strict=True)
        }

    def reset(
        self,
        envs_idx: Indices = None,
        keyframe: str | int | None = None,
        *,
        seed: int | Sequence[int] | Array | None = None,
    ) -> None:
        """Go back to the state after `build`, or to a keyframe. Parameters and mounts are kept.

        The random streams go on, unless there is a `seed`. One seed gives each environment a stream
        by its index. A seed for each gives it the stream that environment 0 has with that seed.
        """
        selection = self._world.select(envs_idx)
        frame = None if keyframe is None else self._keyframe(keyframe)
        if seed is None:
            self._world.simulation.skip_draws(selection.envs)
        else:
            self._world.simulation.seed(*_streams(seed, selection), selection.envs)
        self._world.simulation.reset(selection.envs, frame)
        self._world.studio.forget(selection.envs)
        self._forget_trace(selection.envs)

    def get_status(self, envs_idx: Indices = None) -> Array:
        """Each environment's `Status` flags since its last reset: 0 when all is well."""
        selection = self._world.select(envs_idx)
        return selection.give(self._world.simulation.read(Data.status, selection.envs)[:, 0])

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        """State, commands, warm starts, sensors' memories, parameters, time and random streams."""
        return take_snapshot(self._world.simulation, self._world.select(envs_idx).envs)

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> None:
        """Row `i` goes to `envs_idx[i]`. A snapshot of one environment goes to each of them."""
        selection = self._world.select(envs_idx)
        snapshot = snapshot if isinstance(snapshot, Snapshot) else Snapshot.from_bytes(snapshot)
        if len(snapshot) not in (1, selection.count):
            raise SnapshotError(
                f"the snapshot holds {len(snapshot)} environments, and {selection.count} were to "
                "be restored; name as many with envs_idx, or restore a snapshot of one"
            )
        restore_snapshot(self._world.simulation, snapshot, selection.envs)
        self._world.commanded = True
        self._world.studio.forget(selection.envs)
        self._forget_trace(selection.envs)

    def get_time(self, envs_idx: Indices = None) -> Array:
        """Seconds since each environment's reset, as float64."""
        selection = self._world.select(envs_idx)
        return selection.give(self._world.simulation.time(selection.envs))

    def get_gravity(self, envs_idx: Indices = None) -> Array:
        return self._world.get(Data.gravity, envs_idx)

    def set_gravity(self, gravity: ArrayLike, envs_idx: Indices = None) -> None:
        selection = self._world.select(envs_idx)
        values = selection.pass_on("gravity", gravity, 3)
        self._world.simulation.write(Data.gravity, values, selection.envs)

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
        self._world.set_ctrl(values, selection)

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

    def _advance(self, count: int) -> int:
        self._world.studio.step(count, self._substeps)
        return count

    def _keyframe(self, key: str | int) -> Keyframe:
        frames = self._world.model.keyframes
        for number, frame in enumerate(frames):
            if key == (frame.name if isinstance(key, str) else number):
                return frame
        names = [frame.name for frame in frames if frame.name]
        advice = suggest(key, names) if names else f"the scene has {len(frames)}, none named"
        raise ModelError(f"there is no keyframe {key!r}; {advice}")


def _streams(seed: Any, selection: Selection) -> tuple[Array, Ints]:
    """The seeds, and the number of each environment's stream."""
    given = seed.tolist() if hasattr(seed, "tolist") else seed
    one_each = isinstance(given, list | tuple | range) and len(given) == selection.count
    seeds = list(given) if one_each else [given]
    if not all(isinstance(s, Integral) and not isinstance(s, bool) and int(s) >= 0 for s in seeds):
        raise ConfigError(
            f"seed must be a whole number from 0, or one for each of the {selection.count} "
            f"environments, got {describe(seed)}"
        )
    words = np.array([int(s) % 2**64 for s in seeds], np.uint64)
    return words, selection.indices * (not one_each)
