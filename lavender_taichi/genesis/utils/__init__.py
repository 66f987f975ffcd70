"""Genesis's helpers for rotations and terrains."""

from lavender_taichi.genesis.utils import geom, terrain

__all__ = ["geom", "terrain"]
