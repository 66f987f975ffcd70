"""The meshes that MJCF generates, beside MuJoCo's."""

import mujoco
import numpy as np
import pytest
from mujoco_oracle import compiled

from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.geometry.meshes import load_mesh
from lavender_taichi.loaders import load_mjcf

KINDS = [
    "sphere 0", "sphere 2", "hemisphere 0", "hemisphere 3", "cone 5 0", "cone 6 .4",
    "supersphere 7 .5 1.5", "supersphere 8 0 .3", "supertorus 6 .3 .7 1.2", "wedge 4 5 50 30 .4",
    "plate 3 4",
]  # fmt: skip


def body_of(kind):
    name, params = kind.split(maxsplit=1)
    return (
        f'<asset><mesh name="m" builtin="{name}" params="{params}" scale=".1 .2 .3"/></asset>'
        '<worldbody><body><freejoint/><geom type="mesh" mesh="m" contype="0" conaffinity="0"/>'
        "</body></worldbody>"
    )


@pytest.mark.parametrize("kind", KINDS)
def test_vertices_and_masses(kind, model_file):
    path = model_file(body_of(kind))
    theirs, ours = mujoco.MjModel.from_xml_path(str(path)), compiled(path)
    mesh = load_mesh(load_mjcf(path).entities[0].bodies[1].geoms[0].mesh)
    points = quats_rotate(theirs.mesh_quat[0], theirs.mesh_vert) + theirs.mesh_pos[0]
    np.testing.assert_allclose(mesh.vertices, points, atol=1e-6)
    np.testing.assert_allclose(ours.body.mass, theirs.body_mass, rtol=1e-5)
    np.testing.assert_allclose(ours.body.com, theirs.body_ipos, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "problem"),
    [("cone 5", "are resolution, radius"), ("plate 3 1e9", "resolution of a plate must be from")],
)
def test_faulty_params(kind, problem, model_file):
    with pytest.raises(ModelError, match=problem):
        load_mjcf(model_file(body_of(kind)))
