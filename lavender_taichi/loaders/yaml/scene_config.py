"""The `scene` of a YAML file."""

from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args

from pydantic import BeforeValidator, Field, model_validator

from lavender_taichi import morphs
from lavender_taichi.builder.declarations import Declaration
from lavender_taichi.builder.methods import DECLARATIONS
from lavender_taichi.builder.values import Reference, Up
from lavender_taichi.core.enums import Backend
from lavender_taichi.core.paths import expanded, find_model_file, is_yaml
from lavender_taichi.core.validation import (
    ONE_OR_MANY,
    KeyPath,
    Problem,
    Settings,
    any_case,
    invalid,
    suggest,
)
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import SECTIONS
from lavender_taichi.loaders.yaml.heights import GRID_KEYS, STAND_INS, read_heights
from lavender_taichi.loaders.yaml.unions import ByType, by_type, named_by_key
from lavender_taichi.options import RigidOptions, SimOptions, VisOptions

T = TypeVar("T")

MAX_ENVS = 1_000_000
MORPH_TYPES = {
    kind.__name__: STAND_INS.get(kind, kind)
    for kind in (
        *(morphs.Plane, morphs.Terrain, morphs.Box, morphs.Sphere, morphs.Ellipsoid),
        *(morphs.Cylinder, morphs.Capsule, morphs.Mesh, morphs.MJCF, morphs.URDF),
    )
}
SCENE_FILE_KEYS = ("version", "extends", "scene", "name", "description")
EXPERIMENT_KEYS = (
    *SCENE_FILE_KEYS,
    "stages",
    "seed",
    "batch_size",
    "vary",
    "record",
    "sweep",
    "plots",
)


def _part_of(section: str) -> BeforeValidator:
    """The only method of a section, or the plain `actuator`, need not be stated."""
    kinds = [kind for kind in DECLARATIONS if SECTIONS[kind.kind] == section]
    default = kinds[0].method if len(kinds) == 1 or section == "actuators" else None
    by_method = {kind.method: STAND_INS.get(kind, kind) for kind in kinds}
    return BeforeValidator(ByType(by_method, default, implied=("name",)))


_ByName = Annotated[dict[str, T], named_by_key]
_SHAPE_TYPES = {name: kind for name, kind in MORPH_TYPES.items() if issubclass(kind, morphs.Shape)}
_Shape = Annotated[morphs.Morph, by_type(_SHAPE_TYPES)]


class OneOf(Settings):
    """A list of shapes, of which each environment has one."""

    morphs: tuple[_Shape, ...]


_Entity = Annotated[Settings, by_type(MORPH_TYPES | {"OneOf": OneOf})]
_Body = Annotated[Declaration, _part_of("bodies")]
_Joint = Annotated[Declaration, _part_of("joints")]
_Site = Annotated[Declaration, _part_of("sites")]
_Tendon = Annotated[Declaration, _part_of("tendons")]
_Actuator = Annotated[Declaration, _part_of("actuators")]
_Sensor = Annotated[Declaration, _part_of("sensors")]
_Camera = Annotated[Declaration, _part_of("cameras")]


class SceneConfig(Settings):
    """What is simulated: a whole model file, entities, parts built by hand, or any mix of them."""

    name: Reference = "scene"
    up: Annotated[Up, any_case(get_args(Up))] = "z"
    backend: Annotated[Backend | None, any_case(Backend)] = None
    n_envs: int = Field(default=1, ge=1, le=MAX_ENVS)
    sim_options: SimOptions = SimOptions()
    rigid_options: RigidOptions = RigidOptions()
    vis_options: VisOptions = VisOptions()
    file: Path | None = None
    fixed: bool | None = None
    assets: Annotated[tuple[Path, ...], ONE_OR_MANY] = ()
    entities: dict[Reference, _Entity] = Field(default_factory=dict)
    attachments: dict[Reference, Reference] = Field(default_factory=dict)
    bodies: _ByName[_Body] = Field(default_factory=dict)
    joints: _ByName[_Joint] = Field(default_factory=dict)
    sites: _ByName[_Site] = Field(default_factory=dict)
    tendons: _ByName[_Tendon] = Field(default_factory=dict)
    actuators: _ByName[_Actuator] = Field(default_factory=dict)
    sensors: _ByName[_Sensor] = Field(default_factory=dict)
    cameras: _ByName[_Camera] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_whole_file(self) -> "SceneConfig":
        if self.file is None and self.fixed is not None:
            raise invalid("fixed", message="this is for the root of a URDF `file`; there is none")
        if self.file is None and self.assets:
            raise invalid("assets", message="these are folders for a `file`; there is none")
        if is_yaml(self.file):
            raise invalid("file", message="expected MJCF or URDF; for YAML, use `extends`")
        if self.file and self.up != "z":
            raise invalid("up", message="a whole `file` has z up; list it under `entities` instead")
        return self


def scene_config_of(document: Document) -> SceneConfig:
    """The scene of a scene file, or of an experiment, whose other keys are left unchecked."""
    values = document.values
    document.check_version()
    if unknown := [key for key in values if key not in EXPERIMENT_KEYS]:
        raise document.error(Problem((key,), _misplaced(key)) for key in unknown)
    with document.blame("scene"):
        if not isinstance(values.get("scene"), dict):
            raise invalid(message="this key is required, with keys and values under it")
        scene = SceneConfig(**values["scene"])
    return with_files_found(scene, document)


def with_files_found(scene: SceneConfig, document: Document) -> SceneConfig:
    """With absolute paths, and with the heights that files hold."""
    found: dict[str, Any] = {
        section: {
            name: _with_files(part, document, ("scene", section, name))
            for name, part in getattr(scene, section).items()
        }
        for section in ("entities", "bodies")
    }
    if scene.file:
        found["file"] = _model_file(scene.file, document, ("scene", "file"))
    if scene.assets:
        found["assets"] = _folders(scene.assets, document, ("scene", "assets"))
    return scene.model_copy(update=found)


def _misplaced(key: str) -> str:
    if key in SceneConfig.model_fields:
        return "this key belongs under `scene`; indent it"
    return f"unknown key; {suggest(key, EXPERIMENT_KEYS)}"


def _model_file(file: Path, document: Document, path: KeyPath) -> Path:
    with document.blame(*path):
        return find_model_file(file, document.folder_for(*path))


def _folders(folders: tuple[Path, ...], document: Document, path: KeyPath) -> tuple[Path, ...]:
    return tuple(expanded(each, document.folder_for(*path)) for each in folders)


def _with_files(part: Settings, document: Document, path: KeyPath) -> Settings:
    if isinstance(part, OneOf):
        found = (_with_files(m, document, (*path, "morphs", n)) for n, m in enumerate(part.morphs))
        return part.model_copy(update={"morphs": tuple(found)})
    for kind, key in GRID_KEYS.items():
        if isinstance(part, kind):
            values = {name: getattr(part, name) for name in part.model_fields_set}
            with document.blame(*path, key):
                if isinstance(values[key], str):
                    values[key] = read_heights(values[key], document.folder_for(*path, key))
            return kind(**values)
    paths: dict[str, object] = {}
    if file := getattr(part, "file", None):
        paths["file"] = _model_file(file, document, (*path, "file"))
    if assets := getattr(part, "assets", ()):
        paths["assets"] = _folders(assets, document, (*path, "assets"))
    if isinstance(part, morphs.URDF) and part.package_root:
        folder = document.folder_for(*path, "package_root")
        paths["package_root"] = expanded(part.package_root, folder)
    return part.model_copy(update=paths) if paths else part
