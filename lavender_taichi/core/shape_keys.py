"""The keys of a shape, as far as morphs and the builder's bodies have them in common."""

from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import Field, PositiveFloat, model_validator

from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.core.validation import (
    THREE_NUMBERS,
    Settings,
    before,
    invalid,
    listed,
    or_one_item,
)

Extents = Annotated[tuple[PositiveFloat, PositiveFloat, PositiveFloat], THREE_NUMBERS]
Share = Annotated[float, Field(ge=0, le=1)]


def _per_axis(scale: Any) -> Any:
    scale = listed(scale)
    return scale if isinstance(scale, list | tuple) else (scale,) * 3


class Shaped(Settings):
    """Has the size keys of its shape's record, as fields or as properties."""

    geom_type: ClassVar[GeomType]  # a base class has none

    @model_validator(mode="after")
    def _keep_the_rule_of_its_shape(self) -> "Shaped":
        if shape := PRIMITIVES.get(getattr(self, "geom_type", GeomType.PLANE)):
            values = {key: getattr(self, key) for key in shape.keys}
            if rule := shape.broken_rule(values):
                got = ", ".join(f"{key}={value}" for key, value in values.items())
                raise invalid(rule[0], message=f"{rule[1]}; got {got}")
        return self


class MeshKeys(Settings):
    """How meshes collide."""

    decompose: bool = False
    decompose_tolerance: PositiveFloat | None = None
    convexify: bool | None = None

    @model_validator(mode="after")
    def _have_a_use_for_a_tolerance(self) -> "MeshKeys":
        if self.decompose_tolerance and not self.decompose:
            raise invalid("decompose_tolerance", message="it has no use without decompose=True")
        return self


class MeshFile(MeshKeys, Shaped):
    geom_type = GeomType.MESH

    file: Path
    scale: Annotated[Extents, before(_per_axis, or_one_item)] = (1.0, 1.0, 1.0)

    @property
    def is_static(self) -> bool:
        """A morph says so by `fixed`, and a body by having no mass."""
        return bool(getattr(self, "fixed", False)) or getattr(self, "mass", None) == 0

    @model_validator(mode="after")
    def _keep_triangles_still(self) -> "MeshFile":
        if self.convexify is False and not (self.is_static or self.decompose):
            message = "only a fixed mesh collides as its triangles: fix it, or give decompose=True"
            raise invalid("convexify", message=message)
        return self
