"""The half-edge tables of convex hulls, as collision kernels walk them."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh

from lavender_taichi.compiler import compile_model
from lavender_taichi.compiler.contacts.geoms import hull_tables
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.hulls import CLIMB_ERROR, FLATNESS, convex_polytope, unit_cube
from lavender_taichi.loaders.mjcf import load_mjcf
from lavender_taichi.spec.parts import SceneSpec

TURN = quat_to_matrix((1, 2, 3, 4))
GRID = np.stack(np.meshgrid(*[np.linspace(-1, 1, 6)] * 3), axis=-1).reshape(-1, 3) * (1, 2, 3)


def check_hulls(hull, vertex, edge, face):
    tail = np.repeat(np.arange(len(vertex)), vertex.edge_count)
    assert (vertex.edge_start == np.cumsum(vertex.edge_count) - vertex.edge_count).all()
    assert vertex.edge_count.min() >= 3
    assert (tail[edge.next] == edge.head).all()
    assert (edge.face[edge.next] == edge.face).all()
    assert (edge.face[face.edge] == np.arange(len(face))).all()
    assert (np.bincount(edge.face) == face.edge_count).all()
    assert sorted(zip(tail, edge.head, strict=True)) == sorted(zip(edge.head, tail, strict=True))
    assert len(vertex) - len(edge) // 2 + len(face) == 2 * len(hull)
    sides = vertex.pos[edge.head] - vertex.pos[tail]
    turns = (np.cross(sides, sides[edge.next]) * face.normal[edge.face]).sum(axis=1)
    assert turns.min() > 0, "every face is convex and anticlockwise"
    rng = np.random.default_rng(0)
    for start, count in zip(hull.vertex_start, hull.vertex_count, strict=True):
        points = vertex.pos[start : start + count]
        size = np.linalg.norm(np.ptp(points, axis=0))
        own = (tail >= start) & (tail < start + count)
        normals = face.normal[edge.face[own]]
        heights = (vertex.pos[tail[own]] * normals).sum(axis=1)
        np.testing.assert_allclose(heights, (points @ normals.T).max(axis=0), 0, FLATNESS * size)
        # A climb stops where no neighbour is higher; all such places must be the very top.
        directions = np.vstack([rng.normal(size=(100, 3)), normals[:300], -normals[:100]])
        along = vertex.pos @ directions.T
        highest_neighbour = np.maximum.reduceat(along[edge.head], vertex.edge_start)
        run = slice(start, start + count)
        shortfall = along[run].max(axis=0) - along[run]
        assert shortfall[along[run] >= highest_neighbour[run]].max() <= CLIMB_ERROR * size


def test_hull_zero_is_the_unit_cube_even_in_an_empty_scene():
    model = compile_model(SceneSpec())
    check_hulls(model.hull, model.vertex, model.edge, model.face)
    assert np.abs(model.vertex.pos).tolist() == [[1, 1, 1]] * 8
    assert model.face.edge_count.tolist() == [4] * 6


def test_a_rough_subdivided_box_becomes_six_quads_in_its_own_frame():
    polytope = convex_polytope((GRID @ TURN.T + 1).astype(np.float32).astype(float))
    check_hulls(*hull_tables([unit_cube(), polytope]))
    assert np.bincount(polytope.edges[:, 2]).tolist() == [4] * 6
    np.testing.assert_allclose(np.sort(np.abs(polytope.vertices)), [[1, 2, 3]] * 8, atol=1e-5)
    np.testing.assert_allclose(polytope.centre, 1, atol=1e-5)


def test_a_cylinder_has_two_caps():
    points = trimesh.creation.cylinder(0.02, 0.1, sections=48).vertices @ TURN.T
    polytope = convex_polytope(points.astype(np.float32).astype(float))
    assert sorted(np.bincount(polytope.edges[:, 2])) == [4] * 48 + [48] * 2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("noise", [0, 1e-9, 2e-6, 1e-5, 4e-5, 2e-4, 0.3])
def test_noisy_shapes(noise, seed):
    rng = np.random.default_rng(seed)
    shapes = (GRID, trimesh.creation.cylinder(1, 0.05, sections=40).subdivide().vertices)
    clouds = [(shape + rng.normal(size=shape.shape) * noise) @ TURN.T for shape in shapes]
    polytopes = [convex_polytope(cloud) for cloud in clouds]
    check_hulls(*hull_tables(polytopes))
    directions = TURN @ np.hstack([np.eye(3), rng.normal(size=(3, 200)) / 2])
    for cloud, polytope in zip(clouds, polytopes, strict=True):
        kept = polytope.vertices @ polytope.axes.T + polytope.centre
        np.testing.assert_allclose((kept @ directions).max(0), (cloud @ directions).max(0), 0, 1e-3)


def test_franka_hulls(models_dir):
    spec = load_mjcf(models_dir / "franka_emika_panda" / "scene.xml")
    model = compile_model(replace(spec, physics=replace(spec.physics, full_manifolds=True)))
    check_hulls(model.hull, model.vertex, model.edge, model.face)
    assert len(model.hull) == 13  # the cube and twelve meshes: both fingers share one
    for geom in np.flatnonzero(model.geom.hull > 0):
        hull = model.geom.hull[geom]
        points = model.vertex.pos[model.hull.vertex_start[hull] :][: model.hull.vertex_count[hull]]
        np.testing.assert_allclose(points.max(axis=0), model.geom.bounding_box[geom])
        np.testing.assert_allclose(points.min(axis=0), -model.geom.bounding_box[geom])
        assert np.linalg.norm(points, axis=1).max() == model.geom.bounding_radius[geom]


@pytest.mark.parametrize("thickness", [1e-6, 1e-4])
def test_a_sliver_keeps_its_two_sides(thickness):
    pyramid = [(x, y, 0) for x in (-0.1, 0.1) for y in (-0.1, 0.1)] + [(0, 0, thickness)]
    polytope = convex_polytope(pyramid @ TURN.T)
    check_hulls(*hull_tables([unit_cube(), polytope]))
    assert sorted(np.bincount(polytope.edges[:, 2])) == [3, 3, 3, 3, 4]
    assert np.ptp(polytope.vertices, axis=0).min() == pytest.approx(thickness, rel=1e-6)
