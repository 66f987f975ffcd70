"""Files and single shapes, read into a `SceneSpec`."""

from lavender_taichi.loaders.mjcf import load_mjcf
from lavender_taichi.loaders.primitives import primitive_spec, terrain_spec

__all__ = ["load_mjcf", "primitive_spec", "terrain_spec"]
