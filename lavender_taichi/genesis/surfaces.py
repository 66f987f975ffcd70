"""Of a surface, only the colour is drawn."""

from typing import Any

from lavender_taichi.core.validation import listed
from lavender_taichi.genesis.arguments import Looks


class Surface(Looks):
    def __init__(self, *, color: Any = None, **others: Any) -> None:
        super().__init__(**others)
        self.color = None if color is None else (*listed(color), 1.0)[:4]


Default = BSDF = Plastic = Rough = Smooth = Reflective = Collision = Emission = Surface
Glass = Water = Metal = Iron = Aluminium = Copper = Gold = Surface
