"""A `CodeSceneEnv` whose steps and resets are recorded."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, as_array
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.recording.streams import Keys, label, leaves, nest, require_paths
from lavender_taichi.recording.writer import CHUNK_BYTES, RecordingWriter, require_writable
from lavender_taichi.runtime import CodeSceneEnv, Observation
from lavender_taichi.runtime.commands import Commands
from lavender_taichi.scene import Joint
from lavender_taichi.scene.internals import dofs_of, internals


class RecordedEnv:
    """Steps a `CodeSceneEnv`, and records it from its present state into a new or empty folder.

    A `with` block closes it. An environment with no batch dimension is recorded as a batch of one.
    """

    def __init__(
        self,
        env: CodeSceneEnv,
        folder: str | os.PathLike[str],
        observe: Sequence[str | Keys],
        *,
        mode: str | None = None,
        metadata: Mapping[str, Any] | None = None,
        chunk_bytes: int = CHUNK_BYTES,
    ) -> None:
        """Each of `observe` is a path such as `"joints.elbow"`, and takes all that is below it.

        `mode` is that of `CodeSceneEnv.step`, for every step. The rest is as in `RecordingWriter`.
        """
        if not isinstance(env, CodeSceneEnv):
            raise ConfigError(f"RecordedEnv takes a CodeSceneEnv, got {describe(env)}")
        if isinstance(observe, str) or not isinstance(observe, Sequence) or not observe:
            raise ConfigError(f"observe must be a list such as ['joints'], got {describe(observe)}")
        env.command(None, mode)
        self.env, self._mode, observation = env, mode, env.observe()
        self._paths = [find_path(observation, path) for path in observe]
        self._commands = Commands(env.scene)
        self._action_paths: list[Keys] | None = None
        names = env.action_names if mode is None else env.joint_names
        ours: dict[str, Any] = {"control_dt": env.control_dt, "mode": mode, "action_names": names}
        if cameras := _cameras(env, self._paths):
            ours["cameras"] = cameras
        self._writer = RecordingWriter(
            folder,
            self._chosen(observation),
            n_envs=max(env.n_envs, 1),
            metadata={**ours, **(metadata or {})},
            chunk_bytes=chunk_bytes,
        )

    def __enter__(self) -> "RecordedEnv":
        return self

    def __exit__(self, *exception: Any) -> None:
        self._writer.__exit__(*exception)

    def step(self, commands: Any = None) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        """As `CodeSceneEnv.step`. Every step gives an array, or every step the same names."""
        require_writable(self._writer)
        action = dict(self._action(commands))
        if self._action_paths is not None:
            require_paths("action", list(action), self._action_paths)
        given = {path: rows if self.env.n_envs else rows[0] for path, rows in action.items()}
        result = self.env.step(nest(given), self._mode)
        self._action_paths = list(action)
        self._writer.step(nest(action), self._chosen(result[0]))
        return result

    def reset(
        self,
        seed: int | Sequence[int] | Array | None = None,
        *,
        envs_idx: Indices = None,
        keyframe: str | int | None = None,
        reason: str = "reset",
    ) -> tuple[Observation, dict[str, Any]]:
        """As `CodeSceneEnv.reset`. The episodes of those environments end for `reason`."""
        require_writable(self._writer, reason)
        result = self.env.reset(seed, envs_idx=envs_idx, keyframe=keyframe)
        self._writer.reset(self._chosen(result[0]), envs_idx, reason)
        return result

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> Observation:
        """As `CodeSceneEnv.restore`. The state jumps, so new episodes begin."""
        require_writable(self._writer)
        observation = self.env.restore(snapshot, envs_idx)
        self._writer.reset(self._chosen(observation), envs_idx, "restored")
        return observation

    def mark(self, passed: Any, envs_idx: Indices = None, episode: Any = None) -> None:
        """As `RecordingWriter.mark`."""
        self._writer.mark(passed, envs_idx, episode)

    def close(self) -> None:
        """Finish the recording. The environment stays open."""
        self._writer.close()

    def _chosen(self, observation: Observation) -> Any:
        found = {}
        for start in self._paths:
            part: Any = observation
            for key in start:
                part = part[key]
            for path, given in leaves("observation", part, start):
                values = as_array(label("observation", path), given)
                found[path] = values if self.env.n_envs else values[None]
        return nest(found)

    def _action(self, commands: Any) -> Iterator[tuple[Keys, Array]]:
        """Commands with a row for each environment, in the precision that the engine gets."""
        selection, known = internals(self.env.scene).world.select(None), self._commands
        real = internals(self.env.scene).world.simulation.runtime.dtype(Kind.REAL)

        def rows(path: Keys, given: Any, *shape: int) -> tuple[Keys, Array]:
            values = selection.take(label("action", path), given, *shape).astype(real)
            return path, np.broadcast_to(values, (selection.count, *shape))

        if isinstance(commands, Mapping):
            for key, given in commands.items():
                part = known.find(key, self._mode is not None or isinstance(given, Mapping))
                width = len(dofs_of(part)) if isinstance(part, Joint) else 1
                if not isinstance(key, str):
                    raise ConfigError(f"a recorded command goes by name: give {part.name!r}")
                for path, values in leaves("action", given, (key,)):
                    yield rows(path, values, *([width] if width > 1 else []))
        elif commands is not None:
            names = known.action_names if self._mode is None else known.joint_names
            yield rows((), commands, len(names))


def _cameras(env: CodeSceneEnv, paths: Sequence[Keys]) -> dict[str, Any]:
    """What it takes to make sense of the recorded images."""
    return {
        name: {"intrinsics": camera.intrinsics, "near": camera.near, "far": camera.far}
        for name, camera in internals(env.scene).camera_sensors().items()
        if any(path[:2] in (("cameras",), ("cameras", name)) for path in paths)
    }


def find_path(tree: Any, path: str | Keys) -> Keys:
    """The keys that a dotted path stands for. Where names have dots, the longest name wins."""
    dotted = isinstance(path, str)
    left = path.split(".") if isinstance(path, str) else path
    if not (isinstance(left, list | tuple) and left and all(isinstance(k, str) for k in left)):
        raise ConfigError(f"a path is 'joints.elbow' or a tuple of keys, got {describe(path)}")
    keys: Keys = ()
    while left:
        names = list(tree) if isinstance(tree, Mapping) else []
        lengths = range(len(left) if dotted else 1, 0, -1)
        length = next((n for n in lengths if ".".join(left[:n]) in names), 0)
        if not length:
            advice = suggest(left[0], names) if names else "there is nothing below it"
            raise ModelError(f"{label('observation', keys)} has no {left[0]!r}; {advice}")
        keys, left = (*keys, ".".join(left[:length])), left[length:]
        tree = tree[keys[-1]]
    return keys
