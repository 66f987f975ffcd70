"""A scene: described once, built as a batch of environments, then stepped."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from lavender_taichi.builder import Blueprint
from lavender_taichi.builder.values import UP_AXES, UP_TURNS, Up
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import ConfigError, ModelWarning
from lavender_taichi.core.paths import find_model_file, is_yaml
from lavender_taichi.core.progress import Progress, quietly
from lavender_taichi.core.transforms import quat_multiply
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.model.tables import Physics
from lavender_taichi.morphs import Morph
from lavender_taichi.options import RigidOptions, SimOptions, VisOptions
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.calls.body_builder import BodyBuilder
from lavender_taichi.scene.calls.lookup import Lookup
from lavender_taichi.scene.calls.mechanism_builder import MechanismBuilder
from lavender_taichi.scene.calls.scene_cameras import SceneCameras
from lavender_taichi.scene.calls.scene_state import SceneState
from lavender_taichi.scene.calls.sensor_builder import SensorBuilder
from lavender_taichi.scene.cameras.studio import Grid, Studio, check_rendered_envs
from lavender_taichi.scene.description.description import Description
from lavender_taichi.scene.description.sources import (
    WholeFile,
    apply_options,
    load_file,
    located,
    spec_of,
)
from lavender_taichi.scene.handles.entity import Entity
from lavender_taichi.scene.handles.parts import Handles
from lavender_taichi.spec.parts import EntitySpec, SceneSpec, finite_vector

MOST_ENVS = 2**24


class Scene(SceneState, Lookup, BodyBuilder, MechanismBuilder, SensorBuilder, SceneCameras):
    def __init__(
        self,
        name: str = "scene",
        *,
        up: Up | None = None,
        sim_options: SimOptions | None = None,
        rigid_options: RigidOptions | None = None,
        vis_options: VisOptions | None = None,
        show_viewer: bool = False,
    ) -> None:
        """With `up="y"`, gravity is along -y by default and each morph's own z is turned up.

        With `show_viewer`, `build` serves a live view to the browser: see `viewer`.
        """
        if not (isinstance(name, str) and name):
            raise ConfigError(f"a scene's name must be a non-empty string, got {name!r}")
        if not (up is None or (isinstance(up, str) and up in UP_TURNS)):
            raise ConfigError(f'up must be "y" or "z", got {up!r}')
        if not isinstance(vis_options, VisOptions | None):
            raise ConfigError(f"vis_options must be a VisOptions, got {describe(vis_options)}")
        defaults = Physics(gravity=(0.0, Physics.gravity[2], 0.0)) if up == "y" else Physics()
        physics, self._substeps = apply_options(
            defaults, SimOptions().substeps, sim_options, rigid_options
        )
        self._world, self._description = World(), Description(Blueprint(name, up or "z"), physics)
        self._handles = Handles(self._world, self._description)
        self._imported, self._own_entity = [], Entity(self._handles, None)
        self._must_warn_of_up, self._show_viewer = up is None, show_viewer
        # With `_declarations`, these are all that the scene was given.
        self._sim_options, self._rigid_options = sim_options, rigid_options
        self._vis_options = vis_options or VisOptions()
        self._sources: dict[str, Morph | WholeFile] = {}  # by the name of the entity
        # What a YAML file states for `build`.
        self._stated_n_envs = 0
        self._stated_backend: Backend | None = None

    @classmethod
    def from_file(
        cls,
        file: str | Path,
        *,
        fixed: bool | None = None,
        sim_options: SimOptions | None = None,
        rigid_options: RigidOptions | None = None,
        vis_options: VisOptions | None = None,
        show_viewer: bool = False,
    ) -> "Scene":
        """An MJCF, URDF or YAML file with its own options, but for those given here.

        A step of MJCF or URDF is one timestep. A URDF's root is fixed unless `fixed=False`.
        """
        scene = cls(
            up="z", sim_options=sim_options, rigid_options=rigid_options, vis_options=vis_options
        )
        if is_yaml(file):
            from lavender_taichi.scene.from_yaml import read_scene

            scene = read_scene(cls, file, fixed, sim_options, rigid_options, vis_options)
        else:
            scene._import_whole(file, fixed)
        scene._show_viewer = show_viewer
        return scene

    def to_yaml(self, path: str | Path | None = None) -> str:
        """The scene as it was declared, as YAML that `from_file` reads. It is saved at `path`."""
        from lavender_taichi.scene.to_yaml import write_scene

        return write_scene(self, path)

    @property
    def name(self) -> str:
        return self._description.blueprint.name

    @property
    def up(self) -> Up:
        return self._description.blueprint.up

    @property
    def n_envs(self) -> int:
        return self._world.n_envs

    @property
    def dt(self) -> float:
        """The seconds that one step advances."""
        return self._description.physics.timestep * self._substeps

    @property
    def viewer(self) -> Any:
        """Its open `lavender_taichi.viewer.Viewer`, or None."""
        return self._world.viewer

    def add_entity(self, morph: Morph, *, name: str | None = None) -> Entity:
        self._require_unbuilt(f"add_entity({type(morph).__name__})")
        if name is not None and not (isinstance(name, str) and name):
            raise ConfigError(f"an entity's name must be a non-empty string, got {name!r}")
        spec = SceneSpec(entities=list(self._description.blueprint.entities))
        spec.attach(
            spec_of(morph),
            name=name,
            pos=morph.pos,
            quat=morph.quat if self.up == "z" else quat_multiply(morph.quat, UP_TURNS[self.up]),
            gravity_compensation=getattr(morph, "gravity_compensation", 0.0),
        )
        return self._import(spec.entities[-1], located(morph))

    def build(
        self,
        n_envs: int | None = None,
        env_spacing: Sequence[float] = (0.0, 0.0),
        n_envs_per_row: int | None = None,
        center_envs_at_origin: bool = True,
        *,
        progress: Progress | None = None,
    ) -> None:
        """Make `n_envs` environments, or with 0 a single one whose arrays have no batch dimension.

        By default it is 0, or the `n_envs` of the YAML file that the scene was read from.
        The spacing and the rows arrange pictures only, and never change a coordinate.
        `progress(done, total, name)` is called while kernels compile.
        """
        if self._world.built:
            raise ConfigError("the scene is built already; make a new Scene for another batch size")
        n_envs = self._stated_n_envs if n_envs is None else n_envs
        require_count("n_envs", n_envs, 0, MOST_ENVS)
        if n_envs_per_row is not None:
            require_count("n_envs_per_row", n_envs_per_row, 1, MOST_ENVS)
        spacing = finite_vector("env_spacing", env_spacing, 2)
        grid = Grid(spacing, n_envs_per_row, bool(center_envs_at_origin))
        check_rendered_envs(self._vis_options, max(n_envs, 1))
        signals = {camera: camera._setup.signal for camera in self._camera_sensors().values()}
        # The viewer is a layer above, which a scene knows only by its name.
        if self._show_viewer:
            import_module("lavender_taichi.viewer.server").require_viser()
        model = compile_model(self._spec)
        if self._stated_backend:
            _start_unless_running(self._stated_backend)
        simulation = Simulation(model, max(int(n_envs), 1), progress or quietly)
        studio = Studio(simulation, self._spec, self._vis_options, grid, UP_AXES[self.up])
        studio.watchers += [
            c._remember for c, signal in signals.items() if signal and signal.has_memory
        ]
        self._world.built, self._world.staged, self._world.n_envs = simulation, studio, int(n_envs)
        if self._show_viewer:
            import_module("lavender_taichi.viewer").Viewer(self)

    @property
    def _spec(self) -> SceneSpec:
        return self._description.numbering.spec

    def _import_whole(self, file: str | Path, fixed: bool | None) -> None:
        """Take a model file's entity, and its options where the scene was given none."""
        loaded = load_file(file, fixed)
        physics, self._substeps = apply_options(
            loaded.physics, 1, self._sim_options, self._rigid_options
        )
        self._description.set_physics(physics)
        spec = SceneSpec()
        spec.attach(loaded)
        self._import(spec.entities[-1], WholeFile(find_model_file(file), fixed))

    def _import(self, entity: EntitySpec, source: Morph | WholeFile) -> Entity:
        self._description.add_entity(entity)
        self._sources[entity.name] = source
        self._imported.append(Entity(self._handles, len(self._imported)))
        return self._imported[-1]

    @property
    def _step_settings(self) -> tuple[SimOptions | None, int, Physics]:
        return self._sim_options, self._substeps, self._description.physics

    @_step_settings.setter
    def _step_settings(self, settings: tuple[SimOptions | None, int, Physics]) -> None:
        self._sim_options, self._substeps, physics = settings
        self._description.set_physics(physics)

    def _set_step(self, dt: float, substeps: int) -> None:
        self._require_unbuilt("a change of the step")
        given = self._sim_options.model_dump(exclude_unset=True) if self._sim_options else {}
        options = SimOptions(**given | {"dt": dt, "substeps": substeps})
        physics = replace(self._description.physics, timestep=dt / substeps)
        self._step_settings = options, substeps, physics

    def _twin(self) -> "Scene":
        """An unbuilt scene with the same description, and handles of its own."""
        twin = Scene(
            self.name,
            up=self.up,
            sim_options=self._sim_options,
            rigid_options=self._rigid_options,
            vis_options=self._vis_options,
            show_viewer=self._show_viewer,
        )
        twin._step_settings = self._step_settings
        for entity in self._description.blueprint.entities:
            twin._import(entity, self._sources[entity.name])
        for declaration in self._declarations:
            twin._declare(declaration)
        return twin


def _start_unless_running(backend: Backend) -> None:
    """Another `init` would end the scenes that are built already."""
    if not backends._runtimes:
        backends.init(backend)
    running = backends.current().backend
    if running != backend and (backend != Backend.gpu or running == Backend.cpu):
        warnings.warn(
            f"the scene's file asks for the backend {backend.value}, but {running.value} is "
            "running already, and is used; lt.init chooses another",
            ModelWarning,
            stacklevel=3,
        )
