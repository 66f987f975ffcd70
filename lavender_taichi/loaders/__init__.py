"""Files and single shapes, read into a `SceneSpec`."""

from lavender_taichi.loaders.mjcf import load_mjcf

__all__ = ["load_mjcf"]
