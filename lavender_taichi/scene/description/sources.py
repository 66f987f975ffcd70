"""Turns what users write, morphs and options, into a `SceneSpec` and its physics."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lavender_taichi import morphs
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.paths import Folders, expanded, find_model_file
from lavender_taichi.geometry.decomposition import convexified, decomposed
from lavender_taichi.geometry.merging import merged
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.loaders.primitives import morph_spec, variants_spec
from lavender_taichi.loaders.urdf import is_urdf, load_urdf
from lavender_taichi.loaders.urdf.self_collision import without_overlaps
from lavender_taichi.model.tables import Physics
from lavender_taichi.options import RigidOptions, SimOptions
from lavender_taichi.spec.overrides import overridden
from lavender_taichi.spec.parts import SceneSpec
from lavender_taichi.spec.scaling import scaled


class WholeFile(NamedTuple):
    """The model that `Scene.from_file` was given."""

    file: Path
    fixed: bool | None
    assets: tuple[Path, ...] = ()


Source = morphs.Morph | tuple[morphs.Morph, ...] | WholeFile  # of an entity


def located(morph: morphs.Morph) -> morphs.Morph:
    """With absolute paths, which still hold once the current folder has changed."""
    paths: dict[str, object] = {}
    if isinstance(morph, morphs.Robot | morphs.Mesh):
        paths["file"] = find_model_file(morph.file)
    if isinstance(morph, morphs.Robot):
        paths["assets"] = tuple(expanded(folder, Path.cwd()) for folder in morph.assets)
    if isinstance(morph, morphs.URDF) and morph.package_root:
        paths["package_root"] = expanded(morph.package_root, Path.cwd())
    return morph.model_copy(update=paths)


def spec_of(morph: morphs.Morph | Sequence[morphs.Morph]) -> SceneSpec:
    match morph:
        case list() | tuple():
            return variants_spec(morph)
        case morphs.MJCF() | morphs.URDF():
            return _robot(morph)
        case morphs.Plane() | morphs.Terrain() | morphs.Shape() if hasattr(morph, "geom_type"):
            return morph_spec(morph)
    raise ConfigError(f"expected a morph, such as lt.morphs.Plane(), got {morph!r}")


def _robot(morph: morphs.MJCF | morphs.URDF) -> SceneSpec:
    path = find_model_file(morph.file)
    tolerance = morph.decompose_tolerance and morph.decompose_tolerance / morph.scale
    if isinstance(morph, morphs.URDF):
        spec = load_urdf(
            path,
            fixed=morph.fixed,
            package_root=morph.package_root,
            velocity_limits=morph.velocity_limits,
            decompose=morph.decompose,
            tolerance=tolerance,
            convexify=morph.convexify,
            assets=morph.assets,
        )
    else:
        spec = load_mjcf(path, assets=morph.assets)
        if morph.exclude_overlaps:
            spec.entities = [without_overlaps(entity) for entity in spec.entities]
        spec.entities = [convexified(entity, morph.convexify) for entity in spec.entities]
        if morph.decompose:
            spec.entities = [decomposed(entity, tolerance) for entity in spec.entities]
    if morph.scale != 1:
        spec.entities = [scaled(entity, morph.scale) for entity in spec.entities]
    spec.entities = [overridden(entity, morph) for entity in spec.entities]
    if isinstance(morph, morphs.URDF) and morph.merge_fixed_links:
        spec.entities = [merged(entity, morph.links_to_keep) for entity in spec.entities]
    return spec


def load_file(file: str | Path, fixed: bool | None = None, assets: Folders = ()) -> SceneSpec:
    """MJCF or URDF, whichever the file holds. A URDF's root is fixed by default."""
    if not isinstance(file, str | os.PathLike):
        raise ModelError(f"expected the path of a model file, got {file!r}")
    if not isinstance(fixed, bool | np.bool_ | None):
        raise ConfigError(f"fixed must be True or False, got {fixed!r}")
    path = find_model_file(file)
    if is_urdf(path):
        return load_urdf(path, fixed=fixed is None or bool(fixed), assets=assets)
    if fixed is not None:
        raise ConfigError(
            f"fixed= is for URDF, but {path} is not one: in MJCF, a <freejoint/> frees a body"
        )
    return load_mjcf(path, assets=assets)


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
    changes |= {name: getattr(sim, name) for name in sim.model_fields_set - {"dt", "substeps"}}
    dt = sim.dt if "dt" in sim.model_fields_set else physics.timestep * substeps
    substeps = sim.substeps if "substeps" in sim.model_fields_set else substeps
    return replace(physics, timestep=dt / substeps, **changes), substeps
