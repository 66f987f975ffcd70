"""Loads and compiles a file as `Scene.build` would, short of kernels, and notes what is wrong."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from lavender_taichi.compiler import compile_model
from lavender_taichi.errors import ConfigError, LavenderError, ModelError, ModelWarning
from lavender_taichi.experiments.batch import check_names
from lavender_taichi.experiments.config import Experiment, load_experiment
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.loaders.mjcf import mjcf_problems
from lavender_taichi.loaders.urdf import UrdfError, is_urdf, load_urdf
from lavender_taichi.model import Model
from lavender_taichi.paths import CONFIGS_DIR, find_model_file
from lavender_taichi.scene import Scene
from lavender_taichi.scene_spec import SceneSpec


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


def check_file(file: str, package_root: Path | None = None) -> Outcome:
    outcome = Outcome(file)
    with warnings.catch_warnings(record=True) as caught, outcome.noting_errors():
        warnings.simplefilter("always", ModelWarning)
        _load(outcome, package_root)
        if outcome.spec:
            outcome.model = compile_model(outcome.spec)
    messages = (str(each.message) for each in caught if each.category is ModelWarning)
    outcome.warnings = list(dict.fromkeys(messages))
    return outcome


def _load(outcome: Outcome, package_root: Path | None) -> None:
    bundled = {config.stem for config in CONFIGS_DIR.glob("*.yaml")}
    is_yaml = outcome.file.lower().endswith((".yaml", ".yml")) or outcome.file in bundled
    path = None if is_yaml else find_model_file(outcome.file)
    if path and is_urdf(path):
        outcome.kind = "URDF"
        outcome.spec = load_urdf(path, package_root=package_root)
    elif package_root:
        raise ConfigError("--package-root is for URDF files only")
    elif path:
        outcome.kind = "MJCF"
        try:
            outcome.spec = load_mjcf(path)
        except ModelError:
            outcome.problems += mjcf_problems(path)
    else:
        outcome.kind = "experiment"
        _load_scene(load_experiment(outcome.file), outcome)


def _load_scene(experiment: Experiment, outcome: Outcome) -> None:
    config = experiment.scene
    scene = Scene(sim_options=config.sim_options, rigid_options=config.rigid_options)
    for name, morph in config.entities.items():
        with outcome.noting_errors(), experiment.document.blame("scene", "entities", name):
            scene.add_entity(morph, name=name)
    if not outcome.problems:
        outcome.spec = scene._spec
        with outcome.noting_errors():
            check_names(experiment, {entity.name: entity for entity in scene.entities})
