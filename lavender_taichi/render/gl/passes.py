"""Draws one picture: shadows and then colour; or depth, segments and normals.

This loads GL, so it is imported only inside `context.current()`.
"""

from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray
from OpenGL import GL

from lavender_taichi.render.gl import lighting
from lavender_taichi.render.gl.draw_list import DrawList, Placed
from lavender_taichi.render.gl.drawables import Part
from lavender_taichi.render.gl.resources import Buffer, Image, Program, ShadowMap, Target
from lavender_taichi.render.view import BACKGROUND, Images
from lavender_taichi.render.visuals.daylight import sky
from lavender_taichi.render.visuals.materials import CHEQUER
from lavender_taichi.render.visuals.visuals import Visuals

_SAMPLES = 4
_SPARE = 2000  # things on the GL side that are kept although the latest view did not use them
_SIGHT, _LEAST_SIGHT = 16.0, 20.0  # over an endless plane: in heights of the camera, and in metres
_UNSTRETCHED = np.array([1.0, 1.0, 0.0, 0.0])
_NO_PLANE = np.zeros(4)
_program = cache(Program)  # the context is never closed, so these serve every scene


class _Deletable(Protocol):
    def delete(self) -> None: ...


Kept = TypeVar("Kept", bound=_Deletable)


class _Model:
    """A drawable at one level of detail, on the GL side."""

    def __init__(self, parts: list[Part]) -> None:
        self.parts = [(part, _buffer(part)) for part in parts]

    def delete(self) -> None:
        for _, buffer in self.parts:
            buffer.delete()


def _buffer(part: Part) -> Buffer:
    mesh = part.mesh
    uv = np.zeros((len(mesh.vertices), 2)) if mesh.uv is None else mesh.uv
    return Buffer(mesh.faces, mesh.vertices, mesh.normals, part.finish, uv, part.rgba)


class Painter:
    def __init__(self, visuals: Visuals) -> None:
        self._visuals = visuals
        self._kept: dict[Hashable, Any] = {}  # from the least recently used on
        self._blank = int(GL.glGenVertexArrays(1))
        GL.glEnable(GL.GL_DEPTH_TEST)
        GL.glDepthFunc(GL.GL_LEQUAL)
        GL.glFrontFace(GL.GL_CW)  # as the projection is upside down
        GL.glBlendFunc(GL.GL_SRC_ALPHA, GL.GL_ONE_MINUS_SRC_ALPHA)
        GL.glPolygonOffset(1.5, 2.0)

    def colour(self, draw_list: DrawList, image: int, into: NDArray[np.uint8]) -> None:
        lamps = lighting.lamps(self._visuals, draw_list, image)
        zenith, horizon = sky(self._visuals)
        shared: dict[str, Any] = {"up": draw_list.view.up, "zenith": zenith, "horizon": horizon}
        shared |= {"projection": draw_list.projection(image), "rays": draw_list.rays(image)}
        shared |= {"to_lamps": lamps.directions, "lamps": lamps.colours}
        shared |= self._shadows(draw_list, image, lamps)
        placed = draw_list.placed(image, draw_list.in_sight)
        drawn = [(each, part, buffer) for each in placed for part, buffer in self._parts(each)]
        for kind in {_pattern(part) for _, part, _ in drawn}:
            _program("surface", "colour", kind).use(**shared)

        size = draw_list.view.lens.width, draw_list.view.lens.height
        smooth = self._keep(("smooth", size), lambda: Target(*size, [GL.GL_RGBA8], _SAMPLES))
        plain = self._keep(("plain", size), lambda: Target(*size, [GL.GL_RGBA8]))
        smooth.begin()
        for each in drawn:
            if not each[1].is_clear:
                self._paint(draw_list, *each)
        _program("sky", "sky").use(**shared)
        GL.glDisable(GL.GL_CULL_FACE)
        GL.glBindVertexArray(self._blank)
        GL.glDrawArrays(GL.GL_TRIANGLES, 0, 3)
        GL.glEnable(GL.GL_BLEND)
        for each in reversed(drawn):
            if each[1].is_clear:
                self._paint(draw_list, *each)
        GL.glDisable(GL.GL_BLEND)
        smooth.resolve_into(plain)
        plain.read(0, GL.GL_RGB, GL.GL_UNSIGNED_BYTE, into)

    def measure(self, draw_list: DrawList, image: int, into: Images) -> None:
        lens = draw_list.view.lens
        size, formats = (lens.width, lens.height), [GL.GL_R32F, GL.GL_R32I, GL.GL_RGBA32F]
        target = self._keep(("measures", size), lambda: Target(*size, formats))
        target.begin(draw_list.view.outputs[1:])
        GL.glClearBufferfv(GL.GL_COLOR, 0, np.full(4, lens.far, np.float32))
        GL.glClearBufferiv(GL.GL_COLOR, 1, np.full(4, BACKGROUND, np.int32))
        GL.glClearBufferfv(GL.GL_COLOR, 2, np.zeros(4, np.float32))
        program = _program("surface", "measure")
        forwards = -draw_list.cameras[image][:, 2]
        program.use(
            projection=draw_list.projection(image), rays=draw_list.rays(image), forwards=forwards
        )
        for placed in draw_list.placed(image, draw_list.in_sight, exact=True):
            pose, plane = placed.pose, _NO_PLANE
            if placed.drawable.is_plane:
                plane = np.append(pose[:3, 2], pose[:3, 2] @ pose[:3, 3])
                pose, _ = draw_list.spread_out(placed, lens.far)
            program.set(pose=pose, plane=plane, segment=placed.drawable.body + 1)
            for part, buffer in self._parts(placed):
                _draw(part, buffer)
        if into.depth is not None:
            target.read(0, GL.GL_RED, GL.GL_FLOAT, into.depth[image])
            np.clip(into.depth[image], lens.near, lens.far, out=into.depth[image])
        if into.segmentation is not None:
            target.read(1, GL.GL_RED_INTEGER, GL.GL_INT, into.segmentation[image])
        if into.normal is not None:
            target.read(2, GL.GL_RGB, GL.GL_FLOAT, into.normal[image])

    def forget(self, keep: int = _SPARE) -> None:
        for key in list(self._kept)[: max(len(self._kept) - keep, 0)]:
            self._kept.pop(key).delete()

    def close(self) -> None:
        self.forget(keep=0)
        GL.glDeleteVertexArrays(1, [self._blank])

    def _paint(self, draw_list: DrawList, placed: Placed, part: Part, buffer: Buffer) -> None:
        pose, stretch, haze = placed.pose, _UNSTRETCHED, 0.0
        if placed.drawable.is_plane and min(placed.drawable.geoms[0].spec.size[:2]) <= 0:
            height = float(abs(pose[:3, 2] @ pose[:3, 3]))
            sight = min(draw_list.view.lens.far, max(_LEAST_SIGHT, _SIGHT * height))
            (pose, stretch), haze = draw_list.spread_out(placed, sight), 1 / sight
        if (pixels := part.image) is not None and pixels is not CHEQUER.pixels:
            self._keep(id(pixels), lambda: Image(pixels)).bind()
        program = _program("surface", "colour", _pattern(part))
        program.use(pose=pose, paint=placed.paint, uv_stretch=stretch, haze=haze)
        _draw(part, buffer)

    def _shadows(self, draw_list: DrawList, image: int, lamps: lighting.Lights) -> dict[str, Any]:
        """Draws the map, and returns the uniforms that read it."""
        longer = max(draw_list.view.lens.width, draw_list.view.lens.height)
        side = int(np.clip(2 ** np.ceil(np.log2(longer)), 128, 4096))
        shadow_map = self._keep(("shadows", side), lambda: ShadowMap(side))
        shadow_map.bind()
        wanted = draw_list.view.shadows and lamps.first_casts_shadows
        fit = wanted and lighting.shadow_projection(draw_list, image, lamps.directions[0], side)
        if not fit:
            return {"shadow_step": (0, 0)}
        shadow_map.begin()
        program = _program("surface", "shadow")
        program.use(projection=fit[0])
        GL.glEnable(GL.GL_POLYGON_OFFSET_FILL)
        for placed in draw_list.placed(image, draw_list.present & ~draw_list.is_ground):
            program.set(pose=placed.pose)
            for part, buffer in self._parts(placed):
                if part.rgba[0, 3] > 0.5:
                    _draw(part, buffer)
        GL.glDisable(GL.GL_POLYGON_OFFSET_FILL)
        return {"to_shadow": fit[0], "shadow_step": (1 / side, fit[1])}

    def _parts(self, placed: Placed) -> list[tuple[Part, Buffer]]:
        drawable, detail = placed.drawable, placed.detail
        return self._keep((drawable, detail), lambda: _Model(drawable.parts(detail))).parts

    def _keep(self, key: Hashable, make: Callable[[], Kept]) -> Kept:
        kept: Kept = self._kept.pop(key) if key in self._kept else make()
        self._kept[key] = kept
        return kept


def _pattern(part: Part) -> str | None:
    if part.image is None:
        return None
    return "CHEQUERED" if part.image is CHEQUER.pixels else "TEXTURED"


def _draw(part: Part, buffer: Buffer) -> None:
    (GL.glEnable if part.is_one_sided else GL.glDisable)(GL.GL_CULL_FACE)
    buffer.draw()
