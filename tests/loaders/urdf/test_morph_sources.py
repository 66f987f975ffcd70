"""Morphs and files, as the specs and models that a scene makes of them."""

import math
from pathlib import Path

import numpy as np
import pytest
from urdf_text import arm, inertial, save, shape

import lavender_taichi as lt
from lavender_taichi import morphs
from lavender_taichi.compiler import compile_model
from lavender_taichi.model.tables import Physics
from lavender_taichi.scene.description.sources import load_file, spec_of

FRANKA = "xml/franka_emika_panda/panda.xml"


def beside_a_ball(morph):
    spec = spec_of(morph)
    spec.attach(spec_of(morphs.Sphere(radius=0.1)))
    return compile_model(spec)


@pytest.mark.parametrize(
    ("morph", "volume", "half_extents"),
    [
        (morphs.Cylinder(radius=0.1, height=0.6), math.pi * 0.006, (0.1, 0.1, 0.3)),
        (morphs.Ellipsoid(size=(0.2, 0.4, 0.6)), 4 / 3 * math.pi * 0.006, (0.1, 0.2, 0.3)),
    ],
)
def test_sizes_are_full_extents(morph, volume, half_extents):
    model = beside_a_ball(morph)
    assert model.body.mass[1] == pytest.approx(1000 * volume)
    np.testing.assert_allclose(model.geom.bounding_box[0], half_extents)


def test_a_terrain_starts_at_its_corner_with_its_first_index_along_x():
    heights = np.array([[-2, 0], [1, 3], [4, 5]], np.int16)
    model = beside_a_ball(
        morphs.Terrain(height_field=heights, horizontal_scale=2, vertical_scale=0.1)
    )
    field, (x, y, z) = model.heightfield, model.geom.pos[0]
    grid = model.height.z.reshape(field.row_count[0], field.column_count[0])
    np.testing.assert_allclose(grid.T + z, heights / 10, atol=1e-12)
    assert (x, y) == tuple(model.geom.size[0, :2]) == (2, 1)
    assert model.body.last_dof[1] == -1


@pytest.mark.parametrize(
    ("kind", "values", "message"),
    [
        (morphs.Terrain, {"height_field": [1, 2]}, r"at least 2 by 2, got the shape \(2,\)"),
        (morphs.Terrain, {"height_field": [[1, 2], [3]]}, "rows of numbers, all of one length"),
        (morphs.Terrain, {"height_field": [[1, 2], [math.nan, 4]]}, r"height_field\[1\]\[0\]: "),
        (morphs.Cylinder, {"radius": 1, "height": 0}, "height: expected a value greater than 0"),
        (morphs.URDF, {"file": "a.urdf", "scale": (1, 2, 3)}, "scale: expected a number"),
        (morphs.MJCF, {"file": "a.xml", "fixed": True}, "fixed: unknown key"),
    ],
)
def test_a_mistake_in_a_morph_is_explained(kind, values, message):
    with pytest.raises(lt.ConfigError, match=message):
        kind(**values)


def test_a_robot_is_scaled_at_the_same_density():
    path = save(*arm("prismatic", '<limit lower="0" upper="1"/>', inertial() + shape()))
    for kind, file in ((morphs.URDF, path), (morphs.MJCF, FRANKA)):
        small, large = (compile_model(spec_of(kind(file=file, scale=each))) for each in (1, 2))
        np.testing.assert_allclose(large.body.pos, 2 * small.body.pos)
        np.testing.assert_allclose(large.body.mass, 8 * small.body.mass)
        np.testing.assert_allclose(large.joint.range[-1], 2 * small.joint.range[-1])


def test_the_same_urdf_can_be_added_twice():
    scene, path = lt.Scene(), save(*arm())
    robots = [scene.add_entity(morphs.URDF(file=path, fixed=fixed)) for fixed in (True, False)]
    assert [(robot.name, robot.n_dofs) for robot in robots] == [("bot", 1), ("bot_2", 7)]
    assert robots[1].get_link("tip").idx == 4


def test_a_files_format_is_told_by_its_content():
    path = save(*arm(), name="robot.xml")
    assert load_file(path).physics == Physics()
    assert lt.Scene.from_file(path).entities[0].n_dofs == 1
    assert lt.Scene.from_file(path, fixed=False).entities[0].n_dofs == 7
    Path("model.urdf").write_text('<mujoco><option timestep=".25"/></mujoco>')
    assert lt.Scene.from_file("model.urdf").dt == 0.25
    with pytest.raises(lt.ConfigError, match="fixed= is for URDF"):
        lt.Scene.from_file("model.urdf", fixed=True)
