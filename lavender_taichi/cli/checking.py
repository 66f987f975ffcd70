"""Loads and compiles a file as `Scene.build` would, short of kernels, and notes what is wrong."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ConfigError, LavenderError, ModelError, ModelWarning
from lavender_taichi.core.files import is_file
from lavender_taichi.core.paths import Folders, find_model_file, is_yaml
from lavender_taichi.experiments.planning.plan import Plan
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.geometry.meshes import load_mesh
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.loaders.mjcf import mjcf_problems
from lavender_taichi.loaders.urdf import UrdfError, is_urdf, load_urdf
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.format import bundled_configs, find_config
from lavender_taichi.loaders.yaml.scene_config import SCENE_FILE_KEYS, scene_config_of
from lavender_taichi.model.tables import Model
from lavender_taichi.scene.from_yaml import scene_from_config
from lavender_taichi.scene.internals import internals
from lavender_taichi.spec.parts import SceneSpec
from lavender_taichi.sweeps.config import load_sweep


@dataclass
class Outcome:
    file: str
    kind: str = ""
    spec: SceneSpec | None = None
    model: Model | None = None
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        try:
            yield
        except UrdfError as error:
            self.problems += error.problems
        except ConfigError as error:
            self.problems += str(error).split("\n")
        except LavenderError as error:
            self.problems.append(str(error))


def check_file(file: str, package_root: Path | None = None, assets: Folders = ()) -> Outcome:
    outcome = Outcome(file)
    with warnings.catch_warnings(record=True) as caught, outcome.noting_errors():
        warnings.simplefilter("always", ModelWarning)
        _load(outcome, package_root, assets)
        if outcome.spec:
            outcome.model = compile_model(outcome.spec)
            _open_meshes(outcome, outcome.spec)
    messages = (str(each.message) for each in caught if each.category is ModelWarning)
    outcome.warnings = list(dict.fromkeys(messages))
    return outcome


def _open_meshes(outcome: Outcome, spec: SceneSpec) -> None:
    """Compiling opens only those that something can touch yet, or that give a body its mass."""
    geoms = [geom for entity in spec.entities for body in entity.bodies for geom in body.geoms]
    solid = {geom.mesh for geom in geoms if geom.contype or geom.conaffinity}
    for mesh in dict.fromkeys(geom.mesh for geom in geoms):
        if mesh and mesh.path and is_file(mesh.path):  # the loader has spoken of the others
            try:
                load_mesh(mesh)
            except ModelError as error:
                if mesh in solid:
                    outcome.problems.append(str(error))
                else:
                    warnings.warn(f"{error}; only pictures are affected", ModelWarning, 1)


def _load(outcome: Outcome, package_root: Path | None, assets: Folders) -> None:
    is_config = is_yaml(outcome.file) or outcome.file in bundled_configs()
    path = None if is_config else find_model_file(outcome.file)
    if path and is_urdf(path):
        outcome.kind = "URDF"
        outcome.spec = load_urdf(path, package_root=package_root, assets=assets)
    elif package_root:
        raise ConfigError("--package-root is for URDF files only")
    elif path:
        outcome.kind = "MJCF"
        try:
            outcome.spec = load_mjcf(path, assets=assets)
        except ModelError:
            outcome.problems += mjcf_problems(path, assets=assets)
    elif assets:
        raise ConfigError("--assets is for MJCF and URDF files only")
    else:
        _load_yaml(outcome)


def _load_yaml(outcome: Outcome) -> None:
    document = Document(find_config(outcome.file))
    if {"scene"} <= document.values.keys() <= set(SCENE_FILE_KEYS):
        outcome.kind = "scene"
        scene = scene_from_config(scene_config_of(document), document)
        outcome.spec = internals(scene).description.spec
        return
    if "sweep" in document.values:
        outcome.kind = "sweep"
        load_sweep(outcome.file)
        return
    from lavender_taichi.rl.config import is_training, load_config  # which loads Gymnasium

    if is_training(document):
        outcome.kind = "training"
        load_config(str(document.path))
        return
    outcome.kind = "experiment"
    experiment = load_experiment(outcome.file)
    scene = scene_from_config(experiment.scene, experiment.document)
    outcome.spec = internals(scene).description.spec
    with outcome.noting_errors():
        Plan(experiment).require_buildable()
