"""Mesh files of each format, and concave meshes in convex parts."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest
import trimesh
from urdf_text import CUBE, inertial, joint, link, save, save_mesh, shape

from lavender_taichi import morphs
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.extras import install_command
from lavender_taichi.geometry.mesh_files import read_mesh_file
from lavender_taichi.loaders.urdf import load_urdf
from lavender_taichi.scene.description.sources import spec_of
from lavender_taichi.spec.parts import MeshSpec

# A pyramid of base 100 and height 300, mirrored and moved by nested nodes, in centimetres.
COLLADA = """<?xml version="1.0" encoding="utf-8"?>
<COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<asset><created>yesterday</created><unit name="cm" meter="0.01"/><up_axis>Y_UP</up_axis></asset>
<library_materials><material id="m"><instance_effect url="#absent"/></material></library_materials>
<library_geometries><geometry id="g"><mesh>
  <source id="p"><float_array id="a" count="18">0 0 0 100 0 0 100 100 0 0 100 0 0 0 300 9e9 0 0
    </float_array><technique_common><accessor source="#a" count="6" stride="3">
    <param name="X" type="float"/><param name="Y" type="float"/><param name="Z" type="float"/>
  </accessor></technique_common></source>
  <vertices id="v"><input semantic="POSITION" source="#p"/></vertices>
  <polylist count="5" material="m"><input semantic="VERTEX" source="#v" offset="0"/>
    <vcount>4 3 3 3 3</vcount><p>0 3 2 1 0 1 4 1 2 4 2 3 4 3 0 4</p></polylist>
</mesh></geometry></library_geometries>
<library_visual_scenes><visual_scene id="s"><node id="pièce"><translate>0 0 50</translate>
  <node><scale>-2 1 1</scale><instance_geometry url="#g"><bind_material><technique_common>
    <instance_material symbol="m" target="#gone"/></technique_common></bind_material>
  </instance_geometry></node>
</node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#s"/></scene></COLLADA>"""


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LAVENDER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def read(name):
    return trimesh.Trimesh(*read_mesh_file(MeshSpec(), Path(name)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_collada_is_in_metres_with_its_nodes_applied_and_its_up_axis_ignored(encoding):
    Path("part.DAE").write_bytes(COLLADA.encode(encoding))
    mesh = read("part.DAE")
    np.testing.assert_allclose(mesh.bounds, [[-2, 0, 0.5], [0, 1, 3.5]], atol=1e-6)
    assert mesh.volume == pytest.approx(2)


def test_glb_has_its_nodes_applied():
    scene = trimesh.Scene()
    for shift in (0, 1):
        scene.add_geometry(
            CUBE, transform=trimesh.transformations.translation_matrix((0, shift, 0))
        )
    Path("pair.GLB").write_bytes(scene.export(file_type="glb"))
    np.testing.assert_allclose(read("pair.GLB").bounds, [[-0.1] * 3, [0.1, 1.1, 0.1]], 1e-6)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.dae", COLLADA[:900], "cannot be read as DAE"),
        ("a.dae", COLLADA.replace('url="#g"', 'url="#h"'), "cannot be read as DAE"),
        ("a.dae", '<!DOCTYPE a [<!ENTITY b "c">]><a/>', "entity declarations are not allowed"),
        ("a.glb", "{}", "does not start as a binary glTF file"),
        ("a.stl", "version https://git-lfs.github.com/spec/v1", "git lfs pull"),
        ("a.step", "ISO-10303-21;", "convert it to OBJ, STL, DAE or GLB"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nv 1 1 0\nf 1 2 4 3", "flat.*use a box or a plane"),
    ],
    ids=lambda value: value[:24],
)
def test_a_collision_mesh_that_cannot_be_used_is_named_with_its_line(name, content, message):
    Path(name).write_text(content, encoding="utf-8")
    with pytest.raises(ModelError, match=f"urdf:2: <mesh>: .*{message}"):
        load_urdf(save(link("a", shape(f'<mesh filename="{name}"/>'))))


def bracket():
    """An L of three cubes of side 0.1, with the fourth, at +x +y, missing."""
    outline = [(1, 1), (1, 2), (0, 2), (0, 0), (2, 0), (2, 1)]
    vertices = [(x, y, z) for z in (0, 1) for x, y in outline]
    caps = [face for i in range(1, 5) for face in ((0, i + 1, i), (6, i + 6, i + 7))]
    sides = [(i, (i + 1) % 6) for i in range(6)]
    walls = [face for i, j in sides for face in ((i, j, j + 6), (i, j + 6, i + 6))]
    return trimesh.Trimesh(np.multiply(vertices, 0.1), caps + walls)


def two_cubes():
    return CUBE.copy().apply_translation((-0.3, 0, 0)) + CUBE.copy().apply_translation((0.3, 0, 0))


def colliding_hulls(spec):
    geoms = [geom for geom in spec.entities[0].bodies[1].geoms if geom.contype]
    return [trimesh.Trimesh(np.reshape(geom.mesh.vertices, (-1, 3))).convex_hull for geom in geoms]


def test_parts_are_kept_on_disk_and_come_out_the_same_if_they_are_lost(cache, monkeypatch):
    morph = morphs.Mesh(file=save_mesh("bracket.stl", bracket()), decompose=True)
    spec = spec_of(morph)
    (kept,) = cache.glob("coacd*/*.bin")
    kept.write_bytes(kept.read_bytes()[:100])
    assert spec_of(morph) == spec
    monkeypatch.delattr("coacd.run_coacd")
    assert spec_of(morph) == spec


def test_a_concave_mesh_is_split_and_weighs_what_it_encloses():
    morph = morphs.Mesh(file=save_mesh("bracket.stl", bracket()), decompose=True)
    spec = spec_of(morph)
    assert sum(hull.volume for hull in colliding_hulls(spec)) == pytest.approx(0.003, rel=0.03)
    body = compile_model(spec).body
    assert (body.mass[1], *body.com[1]) == pytest.approx((3, 0.25 / 3, 0.25 / 3, 0.05))
    np.testing.assert_allclose(body.inertia[1, :3], 1000 * np.diag(bracket().moment_inertia), 1e-6)


def test_without_coacd_convex_pieces_are_kept_and_the_rest_gets_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "coacd", None)
    inside_out = two_cubes()
    inside_out.invert()
    spec = spec_of(morphs.Mesh(file=save_mesh("two.stl", inside_out), decompose=True))
    assert [hull.volume for hull in colliding_hulls(spec)] == pytest.approx([0.008, 0.008])
    assert compile_model(spec).body.mass[1] == pytest.approx(16)
    with pytest.raises(ModelError, match=re.escape(install_command("decompose"))):
        spec_of(morphs.Mesh(file=save_mesh("bracket.stl", bracket()), decompose=True))


def test_a_link_within_the_hull_of_another_collides_with_its_parts():
    save_mesh("two.stl", two_cubes())
    path = save(
        link("fork", inertial() + shape('<mesh filename="two.stl"/>')),
        link("arm"),
        link("hand", inertial() + shape()),
        *(joint(*ends, xyz="0 0 0") for ends in (("fork", "arm"), ("arm", "hand"))),
    )
    whole, split = (compile_model(spec_of(morphs.URDF(file=path, decompose=on))) for on in (0, 1))
    assert (len(whole.pair), len(split.pair)) == (0, 2)


def test_an_mjcf_keeps_its_masses_and_explicit_pairs():
    save_mesh("two.stl", two_cubes())
    Path("a.xml").write_text(
        """<mujoco><asset><mesh file="two.stl"/></asset><worldbody>
        <geom name="floor" type="plane" size="1 1 1"/>
        <body><freejoint/>
        <geom name="two" type="mesh" mesh="two" contype="0" conaffinity="0"/>
        </body></worldbody>
        <contact><pair geom1="floor" geom2="two" condim="1"/></contact></mujoco>"""
    )
    whole, split = (
        compile_model(spec_of(morphs.MJCF(file="a.xml", decompose=on))) for on in (0, 1)
    )
    assert (whole.pair.condim.tolist(), split.pair.condim.tolist()) == ([1], [1, 1])
    np.testing.assert_array_equal(split.body.inertia, whole.body.inertia)
