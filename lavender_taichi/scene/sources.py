"""Turns what users write, morphs and options, into a `SceneSpec` and its physics."""

from dataclasses import replace
from pathlib import Path

from lavender_taichi import morphs
from lavender_taichi.errors import ConfigError, ModelError
from lavender_taichi.loaders import load_mjcf, primitive_spec
from lavender_taichi.model import Physics
from lavender_taichi.options import RigidOptions, SimOptions
from lavender_taichi.paths import find_model_file
from lavender_taichi.scene_spec import SceneSpec


def spec_of(morph: morphs.Morph) -> SceneSpec:
    if isinstance(morph, morphs.MJCF):
        return load_file(morph.file)
    if isinstance(morph, morphs.Plane):
        return primitive_spec("plane", friction=morph.friction)
    if not isinstance(morph, morphs.Shape) or type(morph) is morphs.Shape:
        raise ConfigError(f"expected a morph, such as lt.morphs.Plane(), got {morph!r}")
    shape, size, file, scale = "mesh", [], None, (1.0, 1.0, 1.0)
    if isinstance(morph, morphs.Box):
        shape, size = "box", [extent / 2 for extent in morph.size]
    elif isinstance(morph, morphs.Sphere):
        shape, size = "sphere", [morph.radius]
    elif isinstance(morph, morphs.Capsule):
        shape, size = "capsule", [morph.radius, morph.length / 2 - morph.radius]
    elif isinstance(morph, morphs.Mesh):
        file, scale = find_model_file(morph.file), morph.scale
    return primitive_spec(
        shape,
        size,
        file=file,
        scale=scale,
        fixed=morph.fixed,
        density=morph.density,
        friction=morph.friction,
    )


def load_file(file: str | Path) -> SceneSpec:
    if not isinstance(file, str | Path):
        raise ModelError(f"expected the path of a model file, got {file!r}")
    return load_mjcf(find_model_file(file))


def apply_options(
    physics: Physics, substeps: int, sim: SimOptions | None, rigid: RigidOptions | None
) -> tuple[Physics, int]:
    """Change only what the options were given explicitly. Also returns the substeps of a step."""
    sim, rigid = SimOptions() if sim is None else sim, RigidOptions() if rigid is None else rigid
    for name, given, kind in (("sim", sim, SimOptions), ("rigid", rigid, RigidOptions)):
        if not isinstance(given, kind):
            raise ConfigError(
                f"{name}_options must be lt.options.{kind.__name__}(...), got {given!r}"
            )
    changes = {name: getattr(rigid, name) for name in rigid.model_fields_set}
    if "gravity" in sim.model_fields_set:
        changes["gravity"] = sim.gravity
    dt = sim.dt if "dt" in sim.model_fields_set else physics.timestep * substeps
    substeps = sim.substeps if "substeps" in sim.model_fields_set else substeps
    return replace(physics, timestep=dt / substeps, **changes), substeps
