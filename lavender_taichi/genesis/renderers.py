"""Whichever is named, cameras use the library's own renderers."""

from lavender_taichi.genesis.arguments import Looks, refused


class Rasterizer(Looks): ...


class RayTracer(Looks): ...


BatchRenderer = refused("BatchRenderer", "use VisOptions(env_separate_rigid=True)")
