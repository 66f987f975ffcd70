"""All that a scene was given, from which it is built, copied or written as YAML."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from lavender_taichi.builder import Blueprint, assemble, attachments
from lavender_taichi.builder.catalog import Entry
from lavender_taichi.builder.declarations import Declaration
from lavender_taichi.builder.values import UP_TURNS, Up
from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.paths import Folders, SearchPath, find_model_file
from lavender_taichi.core.transforms import quat_multiply
from lavender_taichi.core.validation import describe
from lavender_taichi.core.warning import warn_caller
from lavender_taichi.model.tables import Physics
from lavender_taichi.morphs import Morph
from lavender_taichi.options import RigidOptions, SimOptions, VisOptions
from lavender_taichi.scene.description.numbering import Numbering
from lavender_taichi.scene.description.sources import (
    Source,
    WholeFile,
    apply_options,
    load_file,
    located,
    spec_of,
)
from lavender_taichi.spec.parts import EntitySpec, SceneSpec, vector

OPTIONS = ("sim_options", "rigid_options", "vis_options")


@dataclass(frozen=True)
class SceneSettings:
    """All but the parts. `physics` and `substeps` have the options applied."""

    physics: Physics
    substeps: int
    sim_options: SimOptions | None
    rigid_options: RigidOptions | None
    vis_options: VisOptions
    show_viewer: bool = False
    n_envs: int = 0  # these two are what a YAML file states for `build`
    backend: Backend | None = None

    @property
    def dt(self) -> float:
        return self.physics.timestep * self.substeps

    def with_step(self, dt: float, substeps: int) -> "SceneSettings":
        given = self.sim_options.model_dump(exclude_unset=True) if self.sim_options else {}
        options = SimOptions(**given | {"dt": dt, "substeps": substeps})
        physics = replace(self.physics, timestep=dt / substeps)
        return replace(self, physics=physics, substeps=substeps, sim_options=options)


class Description:
    """Parts are added through here, so that the spec is assembled again, once it is read."""

    def __init__(
        self,
        name: str,
        up: Up | None,
        sim_options: SimOptions | None,
        rigid_options: RigidOptions | None,
        vis_options: VisOptions | None,
    ) -> None:
        if not (isinstance(name, str) and name):
            raise ConfigError(f"a scene's name must be a non-empty string, got {name!r}")
        if not (up is None or (isinstance(up, str) and up in UP_TURNS)):
            raise ConfigError(f'up must be "y" or "z", got {up!r}')
        if not isinstance(vis_options, VisOptions | None):
            raise ConfigError(f"vis_options must be a VisOptions, got {describe(vis_options)}")
        defaults = Physics(gravity=(0.0, Physics.gravity[2], 0.0)) if up == "y" else Physics()
        options = sim_options, rigid_options
        physics, substeps = apply_options(defaults, SimOptions().substeps, *options)
        self.settings = SceneSettings(physics, substeps, *options, vis_options or VisOptions())
        self.blueprint, self._must_warn_of_up = Blueprint(name, up or "z"), up is None
        self.sources: dict[str, Source] = {}  # by the name of the entity
        self._assembled: tuple[Physics, Numbering] | None = None

    @property
    def numbering(self) -> Numbering:
        physics = self.settings.physics
        if self._assembled is None or self._assembled[0] is not physics:
            self._assembled = physics, Numbering(self.blueprint, assemble(self.blueprint, physics))
        return self._assembled[1]

    @property
    def spec(self) -> SceneSpec:
        return self.numbering.spec

    @property
    def declarations(self) -> list[Declaration]:
        return list(self.blueprint.declarations.values())

    def add_morph(self, given: Morph | Sequence[Morph], name: str | None) -> None:
        if name is not None and not (isinstance(name, str) and name):
            raise ConfigError(f"an entity's name must be a non-empty string, got {name!r}")
        spec, up = SceneSpec(entities=list(self.blueprint.entities)), self.blueprint.up
        loaded, morph = spec_of(given), given if isinstance(given, Morph) else given[0]
        spec.attach(
            loaded,
            name=name,
            pos=morph.pos,
            quat=morph.quat if up == "z" else vector(quat_multiply(morph.quat, UP_TURNS[up])),
            gravity_compensation=getattr(morph, "gravity_compensation", 0.0),
        )
        source = located(given) if isinstance(given, Morph) else tuple(map(located, given))
        self.add_entity(spec.entities[-1], source)

    def add_file(self, file: str | Path, fixed: bool | None, assets: Folders = ()) -> None:
        """Take a model file's entity, and its options where the scene was given none."""
        folders, given = SearchPath(assets).folders, self.settings
        loaded, spec = load_file(file, fixed, folders), SceneSpec()
        physics, substeps = apply_options(loaded.physics, 1, given.sim_options, given.rigid_options)
        spec.attach(loaded)
        self.add_entity(spec.entities[-1], WholeFile(find_model_file(file), fixed, folders))
        self.settings = replace(given, physics=physics, substeps=substeps)

    def add_entity(self, entity: EntitySpec, source: Source) -> None:
        self.blueprint.add_entity(entity)
        self.sources[entity.name], self._assembled = source, None

    def attach(self, child: int, link: Entry) -> None:
        attachments.attach(self.blueprint, child, link)
        self._assembled = None

    def declare(self, declaration: Declaration) -> Entry:
        """If it raises, nothing has changed."""
        addition = self.blueprint.check(declaration)
        if self._must_warn_of_up:
            warn_caller(
                'this scene does not say which way is up, so Z is. Write Scene(up="z") to say so, '
                'or Scene(up="y") for a scene from LavenderSim'
            )
        self._must_warn_of_up, self._assembled = False, None
        return self.blueprint.add(addition)

    def copy_from(self, other: "Description") -> None:
        """For one that has no parts yet."""
        self.settings = other.settings
        for entity in other.blueprint.entities:
            self.add_entity(entity, other.sources[entity.name])
        for declaration in other.declarations:
            self.declare(declaration)
        for child, link in other.blueprint.mounts.items():
            self.attach(child, self.blueprint.resolve(["link"], link.reference))
