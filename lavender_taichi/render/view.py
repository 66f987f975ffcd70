"""One request for pictures, as plain data, and what a renderer gives back.

A camera looks along its -z axis, with +x to the right and +y up. Row 0 of an image is its top.
The ray caster also takes a view whose arrays are all tensors on its GPU, and then gives tensors.
"""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.arrays import like
from lavender_taichi.core.columns import Floats, Ints

BACKGROUND = 0  # in a segmentation. Any other pixel holds its body's row in the model, plus 1


@dataclass(frozen=True)
class Lens:
    """A pinhole. The centre of the pixel in row v and column u is at (u + 0.5, v + 0.5).

    A point (x, y, z) in the camera's frame lands at (cx + fx x / -z, cy - fy y / -z).
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    near: float  # what is outside these two depths is not seen
    far: float


class Outputs(NamedTuple):
    """Which pictures are wanted."""

    rgb: bool = True
    depth: bool = False
    segmentation: bool = False
    normal: bool = False


@dataclass(frozen=True, eq=False)
class Shown:
    """The environments in the pictures: a row each, in their own coordinates. There is a first."""

    body_pos: Floats  # (envs, bodies, 3), for every row of `Model.body`
    body_quat: Floats  # (envs, bodies, 4)
    body_absent: NDArray[np.bool_]  # (envs, bodies): such a body is not drawn
    body_variant: Ints  # (envs, bodies): only the shapes of this one are drawn
    geom_size: Floats  # (envs, geoms, 3), as `Model.geom.size`. Only solid primitives change
    body_color: Floats  # (envs, bodies, 3), sRGB from 0 to 1: where painted, of all its shapes
    body_painted: NDArray[np.bool_]  # (envs, bodies)

    def __len__(self) -> int:
        return len(self.body_pos)

    def present(self, bodies: Ints | list[int], variants: Ints | list[int]) -> NDArray[np.bool_]:
        """Whether each environment has each of some shapes."""
        rows, wanted = (like(self.body_pos, each) for each in (bodies, variants))
        has: NDArray[np.bool_] = ~self.body_absent[:, rows] & (self.body_variant[:, rows] == wanted)
        return has


@dataclass(frozen=True, eq=False)
class View:
    """Without `offsets`, image i shows environment i alone. With them, one image shows them all.

    In such an overview each is moved by its offset, and planes are drawn once, where the first
    environment has them, and not moved.
    """

    lens: Lens
    camera_pos: Floats  # (images, 3)
    camera_quat: Floats  # (images, 4)
    shown: Shown
    offsets: Floats | None  # (envs, 3)
    outputs: Outputs
    up: tuple[float, float, float] = (0.0, 0.0, 1.0)  # where the sky is
    shadows: bool = True


class Images(NamedTuple):
    """Each is `(images, height, width, ...)` and the caller's own, or None if it was not wanted."""

    rgb: NDArray[np.uint8] | None  # sRGB
    depth: NDArray[np.float32] | None  # metres along the optical axis; `far` where nothing is hit
    segmentation: NDArray[np.int32] | None
    normal: NDArray[np.float32] | None  # of length 1, in world axes, facing the camera; or 0


class Renderer(Protocol):
    """Made for one built scene, and shared by its cameras. It keeps nothing of a view."""

    def render(self, view: View) -> Images: ...

    def close(self) -> None:
        """Free what it holds. It may be called twice."""
