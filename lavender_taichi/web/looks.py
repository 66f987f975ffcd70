"""What `js/stage.js` draws: each body's meshes, the places on the grid, and the first view."""

import io
from collections import defaultdict
from typing import Any

import numpy as np
from PIL import Image

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.transforms import quat_to_matrix, z_axis_to_quat
from lavender_taichi.render.gl.drawables import Detail, Drawable, Part, drawables
from lavender_taichi.render.view import Shown
from lavender_taichi.render.visuals.daylight import TO_SUN, sky
from lavender_taichi.render.visuals.shapes import SEGMENTS
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.spec.parts import Vector, vector
from lavender_taichi.viewer.canvas import FIELD_OF_VIEW, linear
from lavender_taichi.viewer.drawing import Drawing

_FINEST = 250  # cells along the radius of all that moves. In each, a dense mesh's vertices merge


def looks_of(scene: Scene, envs: Ints) -> dict[str, Any]:
    visualizer = internals(scene).world.visualizer
    drawing = Drawing(scene, envs if scene.n_envs else None)
    shown, grid = visualizer.shown(envs), drawing.frame(0, grid=True)
    images: dict[int, Any] = {}
    return {
        "shapes": [
            shape
            for drawable in drawables(visualizer.visuals)
            for shape in _shapes(drawable, shown, drawing.reach, images)
        ],
        "images": list(map(_jpeg, images.values())),
        "offsets": grid.offsets.tolist(),
        "gridView": np.array(drawing.view(grid)).tolist(),
        "view": np.array(drawing.view(drawing.frame(0, grid=False))).tolist(),
        "fieldOfView": FIELD_OF_VIEW,
        "reach": drawing.reach,
        "up": drawing.up.tolist(),
        "sun": (quat_to_matrix(z_axis_to_quat(drawing.up)) @ TO_SUN).tolist(),
        "sky": sky(visualizer.visuals)[1].tolist(),
    }


def _shapes(
    drawable: Drawable, shown: Shown, reach: float, images: dict[int, Any]
) -> list[dict[str, Any]]:
    """One for each size and paint that it has in some environment."""
    body, alike = drawable.body, defaultdict(list)
    present = shown.present([body], [drawable.variant])[:, 0]
    for env in np.flatnonzero(present).tolist():
        sizes = tuple(vector(shown.geom_size[env, geom.collider]) for geom in drawable.resizable)
        paint = vector(shown.body_color[env, body]) if shown.body_painted[env, body] else None
        alike[sizes, paint].append(env)
    cell = min(reach / _FINEST, drawable.radius / 20)
    is_endless = drawable.is_plane and not any(drawable.geoms[0].spec.size[:2])
    return [
        {
            "body": body,
            "envs": envs,
            "frame": drawable.frame.T,
            "isGround": drawable.is_ground,
            "isPlane": drawable.is_plane,
            "repeats": drawable.uv_per_metre if is_endless else None,
            "meshes": [
                _mesh(part, paint, images) for part in drawable.parts(Detail(SEGMENTS, cell, sizes))
            ],
        }
        for (sizes, paint), envs in alike.items()
    ]


def _mesh(part: Part, paint: Vector | None, images: dict[int, Any]) -> dict[str, Any]:
    mesh, image = part.mesh, None if paint else part.image
    colours: Floats = np.broadcast_to(paint or part.rgba[:, :3], mesh.vertices.shape)
    if image is not None:
        images[id(image)] = image
    return {
        "vertices": mesh.vertices.astype(np.float32),
        "normals": np.rint(127 * mesh.normals).astype(np.int8),
        "colours": np.rint(65535 * linear(colours)).astype(np.uint16),
        "faces": mesh.faces.astype(np.uint16 if len(colours) < 2**16 else np.uint32),
        "uv": None if image is None or mesh.uv is None else mesh.uv.astype(np.float32),
        "image": None if image is None else list(images).index(id(image)),
        "opacity": part.rgba[0, 3],
        "finish": part.finish[:, :2].mean(axis=0),
        "isOneSided": part.is_one_sided,
    }


def _jpeg(image: Any) -> Any:
    """From the bottom up, as WebGL takes it."""
    Image.fromarray(image[::-1]).save(file := io.BytesIO(), "JPEG", quality=90, subsampling=0)
    return np.frombuffer(file.getvalue(), np.uint8)
