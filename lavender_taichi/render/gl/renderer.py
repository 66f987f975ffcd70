"""The `Renderer` that draws with OpenGL."""

import weakref
from typing import TYPE_CHECKING

import numpy as np

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.render.gl import context
from lavender_taichi.render.view import Images, View

if TYPE_CHECKING:
    from lavender_taichi.render.gl.passes import Painter
    from lavender_taichi.render.visuals.visuals import Visuals

# A collection may come in the middle of a drawing, so what it leaves is freed before the next.
_abandoned: list["Painter"] = []


class GlRenderer:
    """Raises BackendError, with the text of `unavailable()`, where there is no GL."""

    def __init__(self, visuals: "Visuals") -> None:
        with context.current():
            from lavender_taichi.render.gl.drawables import drawables
            from lavender_taichi.render.gl.passes import Painter

            self._drawables, self._painter = drawables(visuals), Painter(visuals)
        self._abandon = weakref.finalize(self, _abandoned.append, self._painter)

    def render(self, view: View) -> Images:
        from lavender_taichi.render.gl.draw_list import DrawList

        if not self._abandon.alive:
            raise ConfigError("this renderer is closed")
        shape, wanted = (len(view.camera_pos), view.lens.height, view.lens.width), view.outputs
        images = Images(
            np.zeros((*shape, 3), np.uint8) if wanted.rgb else None,
            np.full(shape, view.lens.far, np.float32) if wanted.depth else None,
            np.zeros(shape, np.int32) if wanted.segmentation else None,
            np.zeros((*shape, 3), np.float32) if wanted.normal else None,
        )
        with context.current(), np.errstate(invalid="ignore", over="ignore"):
            _free_abandoned()
            draw_list = DrawList(self._drawables, view)
            for image in range(shape[0]):
                if not np.isfinite([*view.camera_pos[image], *draw_list.cameras[image].flat]).all():
                    continue  # it rides on a body of an environment that has diverged
                if images.rgb is not None:
                    self._painter.colour(draw_list, image, images.rgb[image])
                if any(wanted[1:]):
                    self._painter.measure(draw_list, image, images)
            self._painter.forget()
        return images

    def close(self) -> None:
        if self._abandon.alive:
            self._abandon()
            with context.current():
                _free_abandoned()


def _free_abandoned() -> None:
    while _abandoned:
        _abandoned.pop().close()
