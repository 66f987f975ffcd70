"""Small scenes for cameras, and the geometry of pixels worked out from their matrices."""

import numpy as np

import lavender_taichi as lt

# The corners of an octahedron, and its faces, anticlockwise from outside.
_CORNERS = "1 0 0  -1 0 0  0 1 0  0 -1 0  0 0 1  0 0 -1"
_FACES = "0 2 4  2 1 4  1 3 4  3 0 4  2 0 5  1 2 5  3 1 5  0 3 5"
EVERY_SHAPE = f"""
<asset>
  <mesh name="gem" vertex="{_CORNERS}" face="{_FACES}" scale=".3 .2 .25"/>
  <hfield name="hill" nrow="3" ncol="4" size=".4 .3 .2 .05"
          elevation="0 .2 .1 0  .3 1 .6 .2  0 .4 .3 .1"/>
</asset>
<worldbody>
  <geom type="plane" size="2 1.5 1"/>
  <body pos="-.8 .6 .3"><geom size=".25"/></body>
  <body pos="0 .7 .3" euler="20 30 40"><geom type="box" size=".2 .15 .1"/></body>
  <body pos=".8 .6 .3" euler="60 0 20"><geom type="capsule" size=".1 .2"/></body>
  <body pos="-.8 -.3 .3" euler="0 50 10"><geom type="cylinder" size=".15 .2"/></body>
  <body pos="0 0 .3" euler="10 20 30"><geom type="ellipsoid" size=".3 .15 .1"/></body>
  <body pos=".8 -.3 .3" euler="15 25 5"><geom type="mesh" mesh="gem"/></body>
  <body pos="0 -.8 .06"><geom type="hfield" hfield="hill"/></body>
</worldbody>"""
FROM_THE_FRONT = {"pos": (0.7, -2.6, 1.9), "lookat": (0, 0, 0.1), "far": 10}
FROM_ABOVE = {"pos": (0, 0, 3), "lookat": (0, 0, 0), "up": (0, 1, 0)}


def options(**values):
    return lt.options.VisOptions(**{"env_separate_rigid": True, "renderer": "raycast"} | values)


def ball_scene(**values):
    """A red ball of radius 0.25 that floats 1 m over the ground."""
    weightless = lt.options.SimOptions(gravity=(0, 0, 0))
    scene = lt.Scene(up="z", sim_options=weightless, vis_options=options(**values))
    scene.plane()
    return scene, scene.sphere("ball", 0.25, position=(0, 0, 1), mass=1, color=(1, 0, 0))


def world_points(camera, depth, extrinsics):
    """What each pixel of one depth image sees."""
    rows, columns = np.indices(depth.shape) + 0.5
    rays = np.dstack([columns, rows, np.ones_like(rows)]) @ np.linalg.inv(camera.intrinsics).T
    return (rays * depth[..., None] - extrinsics[:3, 3]) @ extrinsics[:3, :3]


def centroid(mask):
    """As a column and a row, in pixels."""
    return np.argwhere(mask).mean(axis=0)[::-1] + 0.5
