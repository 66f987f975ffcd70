"""The calls of a scene that make and find cameras."""

from dataclasses import replace
from typing import Any, cast, get_args

from numpy.typing import ArrayLike

from lavender_taichi.builder import SensorConfig
from lavender_taichi.builder.camera_declarations import FAR, NEAR, CameraSensor
from lavender_taichi.builder.values import UP_AXES, UP_TURNS
from lavender_taichi.core.errors import ConfigError, ModelError, ShapeError
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.options import RendererName
from lavender_taichi.scene.calls.declaring import Declaring
from lavender_taichi.scene.cameras.aim import Aim
from lavender_taichi.scene.cameras.lens import DEFAULT_RES, make_lens
from lavender_taichi.scene.cameras.setup import Setup
from lavender_taichi.scene.handles.camera import Camera
from lavender_taichi.scene.handles.parts import Link
from lavender_taichi.scene.selection import Selection, as_array
from lavender_taichi.spec.parts import IDENTITY, ORIGIN

_DEFAULT_POS = (2.0, -2.0, 1.5)  # where z is up


class SceneCameras(Declaring):
    def add_camera(
        self,
        res: tuple[int, int] = DEFAULT_RES,
        pos: ArrayLike | None = None,
        lookat: ArrayLike = ORIGIN,
        up: ArrayLike | None = None,
        fov: float = 45.0,
        near: float = NEAR,
        far: float = FAR,
        GUI: bool = False,  # noqa: N803 - Genesis's name
        renderer: RendererName = "auto",
        *,
        link: Link | None = None,
    ) -> Camera:
        """Before or after `build`. `res` is (width, height), and `fov` degrees from top to bottom.

        On a `link`, `pos`, `lookat` and `up` are in that link's frame.
        """
        if GUI:
            raise ConfigError(
                "add_camera: a camera has no window of its own; leave GUI out, and watch the scene "
                "in a browser with Scene(show_viewer=True)"
            )
        if not (isinstance(renderer, str) and renderer in get_args(RendererName)):
            advice = suggest(renderer, get_args(RendererName))
            raise ConfigError(f"add_camera: there is no renderer {describe(renderer)}; {advice}")
        if not (link is None or (isinstance(link, Link) and link._world is self._world)):
            raise ModelError(f"add_camera: expected a link of this scene, got {describe(link)}")
        lens, blueprint = (
            make_lens("add_camera", res, fov, near, far),
            self._handles.description.blueprint,
        )
        own_up = blueprint.up_of(link._entry) if link else blueprint.up
        aim = Aim.of(quats_rotate(UP_TURNS[own_up], _DEFAULT_POS), IDENTITY, UP_AXES[own_up])
        for name, given in (("pos", pos), ("lookat", lookat), ("up", up)):
            if given is not None and as_array(name, given).ndim > 1:
                raise ShapeError(
                    f"add_camera: {name} must be 3 numbers; for a row in each environment, call "
                    "the camera's set_pose after build"
                )
        # Only results need a backend, and none may be started here.
        aim = aim.changed(Selection(0, None, cast(Any, None)), pos, lookat, up, None)
        return Camera(
            self._world, lambda: Setup(lens, replace(aim, body=link.idx if link else 0), renderer)
        )

    def camera_sensor(
        self,
        name: str,
        position: ArrayLike = ORIGIN,
        rotation: ArrayLike | None = None,
        *,
        euler: ArrayLike | None = None,
        body: Link | str | None = None,
        width: int = 128,
        height: int = 128,
        fov_y: float = 45.0,
        near: float = NEAR,
        far: float = FAR,
        renderer: RendererName = "auto",
        sensor: SensorConfig | None = None,
    ) -> Camera:
        """A camera in every environment, whose images are part of the observation.

        Its pose is in the frame of `body`, or in the world. It looks along its -z axis, with +y up:
        see `look_rotation`.
        """
        return cast(Camera, self._call(CameraSensor, locals()))

    def get_camera(self, name: str) -> Camera:
        """A `camera_sensor`, or a camera of an MJCF file."""
        entry = self._handles.description.blueprint.find(["camera"], name)
        return cast(Camera, self._handles.of(entry))

    def _camera_sensors(self) -> dict[str, Camera]:
        blueprint = self._handles.description.blueprint
        declared = (each for each in blueprint.catalog.visible("camera") if each.entity is None)
        return {blueprint.shortest_name(each): self._handles.of(each) for each in declared}
