"""The declaration of a camera, and the values that every camera takes."""

from typing import Annotated, get_args

from pydantic import Field, model_validator

from lavender_taichi.builder.declarations import Posed
from lavender_taichi.builder.sensor_declarations import Sampled
from lavender_taichi.builder.values import Reference
from lavender_taichi.core.validation import any_case, invalid
from lavender_taichi.options import RendererName
from lavender_taichi.spec.parts import RecordSpec

MOST_PIXELS_ACROSS = 4096
NEAR, FAR = 0.01, 100.0
NOISY = ("rgb", "depth")

Side = Annotated[int, Field(ge=1, le=MOST_PIXELS_ACROSS)]
FieldOfView = Annotated[float, Field(ge=0.01, le=179)]  # degrees, from top to bottom
Depth = Annotated[float, Field(ge=1e-6, le=1e6)]


def check_depths(near: float, far: float) -> None:
    if far <= near:
        raise invalid("far", message=f"got {far:g}; give more than near, which is {near:g}")


class CameraSensor(Sampled, Posed):
    """It looks along its -z axis, with +y up."""

    method, kind, references = "camera_sensor", "camera", {"body": ("link",)}
    quantities = NOISY

    body: Reference | None = None  # None is the world
    width: Side = 128
    height: Side = 128
    fov_y: FieldOfView = 45.0
    near: Depth = NEAR
    far: Depth = FAR
    renderer: Annotated[RendererName, any_case(get_args(RendererName))] = "auto"

    @model_validator(mode="after")
    def _check(self) -> "CameraSensor":
        check_depths(self.near, self.far)
        return self

    @property
    def spec(self) -> RecordSpec:
        """Its place. The rest is read from the declaration."""
        return RecordSpec(
            name=self.name, source=self.source, kind="camera", pos=self.position, quat=self.quat
        )
