"""A scene under Genesis's names, over the library's own, which is its `native`."""

from functools import cached_property
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

import numpy as np

from lavender_taichi import scene as ours
from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.extras import install_command
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.engine.backends import start
from lavender_taichi.engine.state.snapshot import Snapshot
from lavender_taichi.genesis import morphs, options
from lavender_taichi.genesis.arguments import SOFT, Arguments, logger, note, refuse, refused
from lavender_taichi.genesis.camera import Camera, CameraOptions
from lavender_taichi.genesis.drawing import Drawing
from lavender_taichi.genesis.entity import RigidEntity
from lavender_taichi.genesis.materials import Rigid
from lavender_taichi.genesis.solver import RigidSolver
from lavender_taichi.genesis.surfaces import Surface
from lavender_taichi.scene.internals import internals

_URDF_GAINS = 100.0, 10.0


class SceneOptions(Arguments):
    honoured = dict.fromkeys(["sim_options", "rigid_options", "vis_options", "viewer_options"])
    pinned = dict.fromkeys(
        f"{solver}_options"
        for solver in ("coupler", "tool", "kinematic", "mpm", "sph", "fem", "sf", "pbd")
    )
    ignored = "renderer profiling_options show_FPS"


class Scene(Drawing):
    """It takes its arguments by name. `t` counts the steps."""

    def __init__(self, *, show_viewer: bool | None = None, **named: Any) -> None:
        if not start.current().torch:
            raise ConfigError("call gs.init() before making a scene")
        given = SceneOptions(**named)
        sim, self._rigid, vis, self._view = (
            _of_kind(key, getattr(given, key), kind)
            for key, kind in zip(
                given.honoured,
                (
                    options.SimOptions,
                    options.RigidOptions,
                    options.VisOptions,
                    options.ViewerOptions,
                ),
                strict=True,
            )
        )
        self.native = ours.Scene(up="z", **options.translated(sim, self._rigid, vis))
        self.entities: list[RigidEntity] = []
        self.t, self.dt, self.substeps = 0, self.native.dt, sim.substeps
        self.rigid_solver = RigidSolver(self.native, self.entities)
        self.sim = SimpleNamespace(rigid_solver=self.rigid_solver)
        self.visualizer = SimpleNamespace(update=self._show)
        self._show_viewer, self._frictions_are_stated = bool(show_viewer), False
        self._urdfs: list[RigidEntity] = []
        self._variants: dict[RigidEntity, int] = {}

    n_envs = property(lambda self: self.native.n_envs)
    viewer = property(lambda self: self.native.viewer)
    is_built = property(lambda self: bool(internals(self.native).world.built))
    cur_t = property(lambda self: self.t * self.dt)
    entity_names = property(lambda self: tuple(entity.name for entity in self.entities))
    add_emitter = refused("add_emitter", SOFT)
    add_force_field = refused("add_force_field")
    add_sensor = refused("add_sensor", "add the builder's sensors to scene.native")

    @cached_property
    def link_numbers(self) -> Array:
        """For each of the library's `Link.idx`, Genesis's. The world's is -1."""
        return np.concatenate(
            [[-1], np.argsort([link.native.idx for link in self.rigid_solver.links])]
        )

    def add_entity(
        self,
        morph: morphs.Morph | list[morphs.Morph],
        material: Rigid | None = None,
        surface: Surface | None = None,
        visualize_contact: bool = False,
        vis_mode: str | None = None,
        name: str | None = None,
    ) -> RigidEntity:
        """Of a list of morphs, each is in a block of the environments."""
        if name in self.entity_names:
            raise ModelError(f"the scene already has an entity named {name!r}")
        if visualize_contact or vis_mode:
            note("visualize_contact" if visualize_contact else "vis_mode")
        is_list = isinstance(morph, list | tuple)
        given = list(morph) if isinstance(morph, list | tuple) else [morph]
        if not (given and all(isinstance(each, morphs.Morph) for each in given)):
            raise ConfigError(f"expected one of gs.morphs, got {describe(morph)}")
        material, color = (
            _of_kind("material", material, Rigid),
            _of_kind("surface", surface, Surface).color,
        )
        made = [each.translated(material, color, self._rigid.enable_collision) for each in given]
        entity = RigidEntity(
            self, self.native.add_entity(made if is_list else made[0]), made[0], name
        )
        self.entities.append(entity)
        self._urdfs += [entity] * isinstance(morph, morphs.URDF)
        if len(made) > 1:
            self._variants[entity] = len(made)
        return entity

    def get_entity(self, name: str | None = None, *, uid: str | None = None) -> RigidEntity:
        for entity in self.entities:
            if entity.name == name or (uid and entity.uid.startswith(uid)):
                return entity
        raise ModelError(f"there is no entity {name or uid!r}; {suggest(name, self.entity_names)}")

    def add_camera(self, **named: Any) -> Camera:
        given = CameraOptions(**named)
        return Camera(self, self.native.add_camera(**given.stated(" ".join(given.honoured))))

    def add_light(self, *_: Any, **__: Any) -> None:
        note("add_light")

    def build(self, *args: Any, compile_kernels: bool | None = None, **named: Any) -> None:
        self.native.build(*args, **named)
        for entity, count in self._variants.items() if self.n_envs else ():
            sizes = [len(block) for block in np.array_split(range(self.n_envs), count)]
            entity.base_link.native.set_variant(np.arange(count).repeat(sizes))
        for entity in self._urdfs:
            dofs = [k for joint in entity.joints if joint.n_dofs < 6 for k in joint.dofs_idx_local]
            entity.set_dofs_kp(_URDF_GAINS[0], dofs)
            entity.set_dofs_kv(_URDF_GAINS[1], dofs)
        self._go_limp(None)
        if self._show_viewer and not find_spec("viser"):
            logger.warning("there is no viewer, which needs: %s", install_command("viewer"))
        elif self._show_viewer:
            from lavender_taichi.viewer import Viewer

            Viewer(self.native, speed=self._view.max_FPS and self._view.max_FPS * self.dt)

    def step(self, update_visualizer: bool = True, refresh_visualizer: bool = True) -> None:
        self.native.step()
        self.rigid_solver.clear_external_force()
        self.t += 1

    def get_state(self) -> Snapshot:
        return self.native.snapshot()

    def reset(self, state: Snapshot | None = None, envs_idx: Indices = None) -> None:
        if state is None:
            self.native.reset(envs_idx)
        elif envs_idx is None:
            self.native.restore(state)
        else:
            refuse("reset with both state and envs_idx", "use scene.native.snapshot and restore")
        self.rigid_solver.clear_external_force(envs_idx)
        self._go_limp(envs_idx)
        self.t = 0

    def state_frictions(self) -> None:
        """Two links have the larger of their frictions only once both have been set."""
        if not self._frictions_are_stated:
            for entity in self.entities:
                entity.parameters.change("friction_ratio", 1.0, None, None)
            self._frictions_are_stated = True

    def _go_limp(self, envs_idx: Indices) -> None:
        """Until a dof is commanded, Genesis applies no force to it, whatever its actuators."""
        for entity in self.entities:
            entity.control_dofs_force(0.0, None, envs_idx)

    def _show(self, *_: Any, **__: Any) -> None:
        if self.viewer:
            self.viewer.update()


def _of_kind(name: str, given: Any, kind: type) -> Any:
    if not (given is None or isinstance(given, kind)):
        raise ConfigError(f"{name} must be this layer's {kind.__name__}, got {describe(given)}")
    return given or kind()
