"""The lamps and the reach of the shadows in one picture. No GL."""

from typing import NamedTuple

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import quat_to_matrix, z_axis_to_quat
from lavender_taichi.render.gl.draw_list import DrawList
from lavender_taichi.render.visuals.daylight import TO_SUN
from lavender_taichi.render.visuals.shapes import unit
from lavender_taichi.render.visuals.visuals import Light, Visuals

LAMPS = 3  # as in `colour.frag`
_TO_SUN_AND_FILL = unit(np.array([TO_SUN, (1.0, 0.4, 0.25)]))  # where z is up
_SUNLIGHT, _FILL = np.array([0.64, 0.60, 0.54]), np.array([0.22, 0.23, 0.26])
_BRIGHTEST = 0.9  # of a file's lights together
_SHADOW_REACH = 2.0  # each way from what the camera looks at, in distances to that


class Lights(NamedTuple):
    directions: Floats  # (LAMPS, 3), towards them
    colours: Floats
    first_casts_shadows: bool


def lamps(visuals: Visuals, draw_list: DrawList, image: int) -> Lights:
    """A file's lights are distant ones here. The first is the key light, and the others fill."""
    directions, colours = np.tile(draw_list.view.up, (LAMPS, 1)).astype(float), np.zeros((LAMPS, 3))
    lights = sorted(visuals.lights, key=lambda light: not light.casts_shadow)[:LAMPS]
    if not lights:
        directions[:2] = _TO_SUN_AND_FILL @ quat_to_matrix(z_axis_to_quat(draw_list.view.up)).T
        colours[:2] = _SUNLIGHT, _FILL
        return Lights(directions, colours, first_casts_shadows=True)
    for row, light in enumerate(lights):
        towards = -_direction(light, draw_list, draw_list.envs(image).start)
        if np.isfinite(towards).all() and towards.any():
            directions[row] = unit(towards)
        colours[row] = np.maximum(light.colour, 0) * (1.0 if row == 0 else 0.25)
    colours *= _BRIGHTEST / max(colours.sum(axis=0).max(), 0.7)
    return Lights(directions, colours, lights[0].casts_shadow)


def shadow_projection(
    draw_list: DrawList, image: int, to_lamp: Floats, side: int
) -> tuple[Floats, float] | None:
    """That of a map round what casts shadows near the view, and the metres of its texels."""
    envs = draw_list.envs(image)
    casts = draw_list.present[envs] & ~draw_list.is_ground
    if not casts.any():
        return None
    axes = quat_to_matrix(z_axis_to_quat(-to_lamp))
    camera = draw_list.view.camera_pos[image] @ axes
    centres, radii = (
        draw_list.centres[envs][casts] @ axes + camera,
        draw_list.radii[envs][casts, None],
    )
    low, high = (centres - radii).min(axis=0), (centres + radii).max(axis=0)
    seen = casts & draw_list.in_sight[envs]
    distance = np.median((draw_list.ranges + draw_list.radii)[envs][seen if seen.any() else casts])
    focus = camera - distance * draw_list.cameras[image][:, 2] @ axes
    low[:2] = np.maximum(low, focus - _SHADOW_REACH * distance)[:2]
    high[:2] = np.minimum(high, focus + _SHADOW_REACH * distance)[:2]
    if (high <= low).any():
        return None
    # In steps, and on whole texels, so that the shadows of still things do not flicker.
    width = 2 ** (np.ceil(2 * np.log2(1.05 * (high - low)[:2].max())) / 2)
    middle = np.round((low + high) / 2 / width * side) * width / side - camera
    scale = 2 / np.array([width, width, 1.1 * (high - low)[2] + 2 * width / side])
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([axes.T, -middle]) * scale[:, None]
    return matrix, float(width / side)


def _direction(light: Light, draw_list: DrawList, env: int) -> Floats:
    axes, positions = draw_list.body_axes[env, light.body], draw_list.view.shown.body_pos[env]
    if light.target is not None:
        return np.asarray(positions[light.target] - positions[light.body] - axes @ light.pos)
    return np.asarray(axes @ light.direction if light.turns else light.direction)
