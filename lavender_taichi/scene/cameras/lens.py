"""A camera's lens, from a user's values or from an MJCF element."""

import math
from typing import Annotated, Any

from pydantic import model_validator

from lavender_taichi.builder.camera_declarations import (
    FAR,
    NEAR,
    Depth,
    FieldOfView,
    Side,
    check_depths,
)
from lavender_taichi.builder.values import counted
from lavender_taichi.compiler.sensors.records import (
    is_orthographic,
    numbers,
    pinhole,
    principal_point,
)
from lavender_taichi.core.validation import InvalidValuesError, Settings
from lavender_taichi.render.view import Lens
from lavender_taichi.spec.parts import RecordSpec

DEFAULT_RES = (640, 480)


class _Given(Settings):
    res: Annotated[tuple[Side, Side], counted(2)]
    fov: FieldOfView
    near: Depth
    far: Depth

    @model_validator(mode="after")
    def _check(self) -> "_Given":
        check_depths(self.near, self.far)
        return self


def make_lens(owner: str, res: Any, fov: Any, near: Any, far: Any) -> Lens:
    try:
        given = _Given(res=res, fov=fov, near=near, far=far)
    except InvalidValuesError as error:
        raise InvalidValuesError(error.problems, owner) from None
    width, height = given.res
    focal = height / 2 / math.tan(math.radians(given.fov) / 2)
    return Lens(width, height, focal, focal, width / 2, height / 2, given.near, given.far)


def field_of_view(lens: Lens) -> float:
    return math.degrees(2 * math.atan(lens.height / 2 / lens.fy))


def file_lens(camera: RecordSpec) -> Lens:
    """MuJoCo's default of one pixel stands for a resolution that was not stated."""
    if is_orthographic(camera):
        raise camera.error("an orthographic camera is not supported; use a perspective one")
    res, (fov,) = numbers(camera, "resolution", 1, 1), numbers(camera, "fovy", 45)
    try:
        lens = make_lens("", DEFAULT_RES if res == (1, 1) else res, fov, NEAR, FAR)
    except InvalidValuesError as error:
        raise camera.error(str(error)) from None
    if res == (1, 1):
        return lens
    fx, fy, cx, cy = map(float, pinhole(camera))
    if not min(fx, fy) > 0:
        raise camera.error("a camera with a sensorsize needs a focal length above 0")
    left, up = principal_point(camera)
    return Lens(lens.width, lens.height, fx, fy, cx - left, cy - up, NEAR, FAR)
