"""Runs a scene in control steps, with commands and observations by name."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from numbers import Real
from typing import Any

from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.progress import Progress
from lavender_taichi.core.validation import describe
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.runtime.commands import Commands
from lavender_taichi.runtime.observation import Observation, readers_of
from lavender_taichi.scene import Scene
from lavender_taichi.scene.description.description import SceneSettings
from lavender_taichi.scene.internals import internals
from lavender_taichi.scene.scene import unbuilt_copy

_MOST_SUBSTEPS = 100_000


@synchronized
class CodeSceneEnv:
    """It builds the scene, whose handles then work on its environments until it is closed.

    A scene that another one is running, or that was built otherwise, is copied: see `scene`.
    """

    _closed: bool

    def __init__(
        self,
        scene: Scene,
        control_dt: float | None = None,
        *,
        n_envs: int | None = None,
        max_substep: float | None = None,
        progress: Progress | None = None,
    ) -> None:
        """`control_dt` is split into equal substeps of at most `max_substep`.

        They are the scene's own step and substep by default. `n_envs` adds a leading dimension.
        """
        if not isinstance(scene, Scene):
            raise ConfigError(f"CodeSceneEnv takes a Scene, got {describe(scene)}")
        internals(scene).world.lock.call(
            self._open, scene, control_dt, n_envs, max_substep, progress
        )

    def __enter__(self) -> "CodeSceneEnv":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def scene(self) -> Scene:
        """The scene that is running."""
        if self._closed:
            raise ConfigError("this CodeSceneEnv is closed; make a new one")
        return self._scene

    @property
    def action_names(self) -> tuple[str, ...]:
        """The columns of an array of commands: each actuator, then each other joint with a pd."""
        return self._commands.action_names

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The columns of an array of commands that has a mode: each named hinge and slide."""
        return self._commands.joint_names

    def reset(
        self,
        seed: int | Sequence[int] | Array | None = None,
        *,
        envs_idx: Indices = None,
        keyframe: str | int | None = None,
    ) -> tuple[Observation, dict[str, Any]]:
        """As `Scene.reset`. The observation is of all environments."""
        self.scene.reset(envs_idx, keyframe, seed=seed)
        return self.observe(), self._info()

    def command(self, commands: Any, mode: str | None = None, envs_idx: Indices = None) -> None:
        """Commands stay until they are replaced.

        They are an array, or a mapping from names to numbers: an actuator's control, or a joint's
        target in the `mode`, by default its position. A joint also takes a mapping with any of
        `position`, `velocity`, `effort`, `kp` and `kd`.
        """
        for write in self._commands.check(
            commands, mode, internals(self.scene).world.choose(envs_idx)
        ):
            write()

    def step(
        self, commands: Any = None, mode: str | None = None
    ) -> tuple[Observation, Any, Any, Any, dict[str, Any]]:
        """Command, and advance `control_dt`. A scene has no reward and no end: a task adds them."""
        self.command(commands, mode)
        self.scene.step()
        reward, terminated, truncated = (
            self._zeros(kind) if self.n_envs else plain
            for kind, plain in (("float32", 0.0), ("bool", False), ("bool", False))
        )
        return self.observe(), reward, terminated, truncated, self._info()

    def observe(self) -> Observation:
        """A mapping by kind, name and quantity. It shows this instant, whenever it is read."""
        parts, read_frozen = self._count_parts(), internals(self.scene).world.freeze()

        def read(reader: Callable[[], Any]) -> Any:
            if self._closed and self._count_parts() != parts:  # its handles have other rows now
                raise ConfigError(
                    "parts were added to the scene after this observation was made; keep "
                    "copy.deepcopy(observation) from before that"
                )
            return read_frozen(reader)

        return Observation(self._readers, partial(self._lock.call, read))

    def render_camera(self, name: str, envs_idx: Indices = None) -> Array:
        """The RGB image of a `camera_sensor` or an MJCF camera. `scene.get_camera` gives more."""
        image: Array = self.scene.get_camera(name).render(envs_idx=envs_idx)[0]
        return image

    def snapshot(self, envs_idx: Indices = None) -> Snapshot:
        """As `Scene.snapshot`."""
        return self.scene.snapshot(envs_idx)

    def restore(self, snapshot: Snapshot | bytes, envs_idx: Indices = None) -> Observation:
        """As `Scene.restore`. The observation is of all environments."""
        self.scene.restore(snapshot, envs_idx)
        return self.observe()

    def close(self) -> None:
        """A scene that it built goes back to what it was, and can be changed or run again."""
        if not self._closed:
            self._closed, self._world.in_env = True, False
            if self._given:
                self._world.release()
                self._description.settings = self._given

    def _open(
        self,
        scene: Scene,
        dt: float | None,
        n_envs: int | None,
        longest: float | None,
        progress: Progress | None,
    ) -> None:
        world, settings = internals(scene).world, internals(scene).description.settings
        step, own_step = _divide(settings, dt, longest), (settings.dt, settings.substeps)
        fits = step == own_step and n_envs in (None, world.n_envs)
        if world.in_env or (world.built and not fits):
            scene = unbuilt_copy(scene)
        self._scene, self._description = scene, internals(scene).description
        self._world = world = internals(scene).world
        self._given, self._lock = None if world.built else settings, world.lock
        if self._given:
            try:
                self._description.settings = (
                    settings if step == own_step else settings.with_step(*step)
                )
                scene.build(0 if n_envs is None else n_envs, progress=progress)
            except BaseException:
                self._description.settings = settings
                raise
        world.in_env, self._closed = True, False
        self._commands, self._readers = Commands(scene), readers_of(scene)
        self.control_dt, self.substeps = step
        self.n_envs = scene.n_envs

    def _zeros(self, kind: str) -> Any:
        runtime = self._world.simulation.runtime
        return runtime.xp.zeros(self.n_envs, dtype=getattr(runtime.xp, kind), device=runtime.device)

    def _count_parts(self) -> int:
        blueprint = self._description.blueprint
        return len(blueprint.entities) + len(blueprint.declarations)

    def _info(self) -> dict[str, Any]:
        return {"status": self._world.get(Data.status, None)[..., 0]}


def _divide(
    scene: SceneSettings, control_dt: float | None, longest: float | None
) -> tuple[float, int]:
    for name, given in (("control_dt", control_dt), ("max_substep", longest)):
        if given is not None and not (isinstance(given, Real) and 0 < given < math.inf):
            raise ConfigError(f"{name} must be seconds above 0, got {describe(given)}")
    dt = float(control_dt or scene.dt)
    substeps = dt / (longest or scene.dt / scene.substeps) * (1 - 1e-9)
    if substeps > _MOST_SUBSTEPS:
        raise ConfigError(
            f"a control_dt of {dt:g} s would take more than {_MOST_SUBSTEPS:,} substeps; shorten "
            "it, or raise max_substep"
        )
    return scene.dt if math.isclose(dt, scene.dt, rel_tol=1e-12) else dt, math.ceil(substeps)
