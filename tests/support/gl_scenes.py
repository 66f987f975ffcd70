"""Views for the GL renderer, made from a spec with no simulation."""

import os
from dataclasses import replace

import numpy as np
import pytest

from lavender_taichi import morphs
from lavender_taichi.builder.geoms import geoms_of
from lavender_taichi.compiler import compile_model
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.transforms import matrix_to_quat, normalized
from lavender_taichi.render.gl import GlRenderer, unavailable
from lavender_taichi.render.view import Lens, Outputs, Shown, View
from lavender_taichi.render.visuals.visuals import describe
from lavender_taichi.spec.parts import BodySpec, EntitySpec, SceneSpec

EVERYTHING = Outputs(rgb=True, depth=True, segmentation=True, normal=True)


def require_gl():
    if reason := unavailable():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def lens(width=96, height=72, fov=45.0, far=20.0):
    focal = height / 2 / np.tan(np.radians(fov) / 2)
    return Lens(width, height, focal, focal, width / 2, height / 2, 0.01, far)


def aimed(pos, lookat, up=(0, 0, 1)):
    back = normalized(np.subtract(pos, lookat))
    right = normalized(np.cross(up, back))
    return matrix_to_quat(np.column_stack([right, np.cross(back, right), back]))


class Still:
    """A scene at rest, as it was written or at `qpos`."""

    def __init__(self, spec, qpos=None):
        self.model, tree = compile_model(spec), Tree(spec.entities)
        self._posture = Posture(tree, tree.qpos0 if qpos is None else qpos)
        self.renderer = GlRenderer(describe(spec))

    def view(self, pos, lookat=(0, 0, 0), envs=1, **changes):
        def each(row):
            return np.repeat(np.asarray(row)[None], envs, axis=0)

        nothing = np.zeros(len(self.model.body), bool)
        shown = Shown(
            body_pos=each(self._posture.pos),
            body_quat=each([matrix_to_quat(axes) for axes in self._posture.rotation]),
            body_absent=each(nothing),
            body_variant=each(nothing.astype(int)),
            geom_size=each(self.model.geom.size),
            body_color=each(np.zeros((len(nothing), 3))),
            body_painted=each(nothing),
        )
        images = envs if changes.get("offsets") is None else 1
        quat = aimed(pos, lookat, changes.get("up", (0, 0, 1)))
        poses = each(np.array(pos, float))[:images], each(quat)[:images]
        return replace(View(lens(), *poses, shown, None, EVERYTHING), **changes)

    def look(self, *where, **changes):
        return self.renderer.render(self.view(*where, **changes))


def mesh_spec(file, scale=1, **keys):
    """A fixed mesh alone. `keys` are those of its geom."""
    geoms = geoms_of(morphs.Mesh(file=file, scale=scale), source="the mesh", **keys)
    return SceneSpec(entities=[EntitySpec(bodies=(BodySpec(), BodySpec(geoms=geoms)))])
