"""Textures are accepted, and not drawn."""

from lavender_taichi.genesis.arguments import Looks


class ColorTexture(Looks): ...


class ImageTexture(Looks): ...
