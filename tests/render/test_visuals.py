"""What a scene looks like, against MuJoCo's placing of geoms and against closed forms."""

import collada
import mujoco
import numpy as np
import pytest
import trimesh
from gl_scenes import mesh_spec
from PIL import Image

from lavender_taichi import morphs
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelWarning
from lavender_taichi.core.shapes import TYPES
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.geometry.solids import weigh_solid
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.loaders.primitives import morph_spec
from lavender_taichi.render.visuals.shapes import primitive_piece
from lavender_taichi.render.visuals.visuals import describe
from lavender_taichi.spec.parts import SceneSpec

WEDGE = "0 0 0  .4 0 0  0 .2 0  0 0 .1  .4 0 .1  0 .2 .1"
RED, BLUE = (255, 0, 0), (0, 0, 255)


def volume(piece):
    return np.linalg.det(piece.vertices[piece.faces]).sum() / 6


def pieces_of(spec):
    visuals = describe(spec)
    return [piece for geom in visuals.shown for piece in visuals.pieces(geom)]


def test_geoms_are_where_mujoco_puts_them(model_file):
    path = model_file(f"""
        <asset><mesh name="wedge" vertex="{WEDGE}" refpos=".1 0 .2" refquat="1 1 0 0"
                     scale="1 2 -1"/></asset>
        <worldbody>
          <geom size=".1" pos="1 2 3" contype="0" conaffinity="0"/>
          <body pos="0 0 1" euler="10 20 30"><freejoint align="true"/>
            <geom type="box" mesh="wedge" pos=".1 .2 0" euler="0 40 0"/>
            <geom type="mesh" mesh="wedge" pos="0 0 .3" euler="50 0 0"/></body>
          <body><freejoint/><geom type="capsule" size=".1" fromto="0 0 0 1 1 0"/></body>
        </worldbody>""")
    spec, theirs = load_mjcf(path), mujoco.MjModel.from_xml_path(str(path))
    visuals, model = describe(spec), compile_model(spec)
    assert [geom.body for geom in visuals.shown] == theirs.geom_bodyid.tolist()
    assert [geom.collider for geom in visuals.shown] == [-1, 0, 1, 2]
    assert model.geom.size[0] == pytest.approx(visuals.shown[1].spec.size)
    for row, geom in enumerate(visuals.shown):
        (piece,) = visuals.pieces(geom)
        points = piece.vertices @ quat_to_matrix(geom.quat).T + geom.pos
        local = (points - theirs.geom_pos[row]) @ quat_to_matrix(theirs.geom_quat[row])
        bounds = np.array([local.min(axis=0), local.max(axis=0)])
        centre, half = theirs.geom_aabb[row].reshape(2, 3)
        np.testing.assert_allclose(bounds, [centre - half, centre + half], atol=1e-6)
        assert volume(piece) > 0


def test_what_is_on_the_world_follows_its_entity(model_file):
    spec, inside = SceneSpec(), '<geom size=".1" pos="1 0 0"/><light pos="1 0 0" dir="1 0 0"/>'
    file = load_mjcf(model_file(f"<worldbody>{inside}</worldbody>"))
    spec.attach(file, pos=(0, 0, 2), quat=(1, 0, 0, 1))
    visuals = describe(spec)
    assert visuals.shown[0].pos == pytest.approx((0, 1, 2))
    assert visuals.lights[0].direction == pytest.approx((0, 1, 0))


@pytest.mark.parametrize("shape", ["sphere", "capsule", "cylinder", "ellipsoid", "box"])
def test_primitives_are_closed_and_face_outwards(shape):
    size = 0.2, 0.3, 0.5
    piece = primitive_piece(TYPES[shape], size, segments=64)
    assert volume(piece) == pytest.approx(weigh_solid(TYPES[shape], size).mass, rel=0.005)
    mesh = trimesh.Trimesh(piece.vertices, piece.faces, process=False)
    assert np.einsum("tci,ti->tc", piece.normals[piece.faces], mesh.face_normals).min() > 0.98


def test_a_heightfield_is_a_closed_solid():
    x, y = np.meshgrid(np.arange(3.0), np.arange(5.0), indexing="ij")
    terrain = morphs.Terrain(height_field=x + 2 * y, horizontal_scale=1, vertical_scale=0.1)
    (piece,) = pieces_of(morph_spec(terrain))
    assert volume(piece) == pytest.approx(2 * 4 * (0.5 + 1))
    assert piece.normals[0] == pytest.approx(np.array([-0.1, -0.2, 1]) / np.sqrt(1.05))


def test_collision_shapes_show_only_where_nothing_else_does(model_file):
    path = model_file("""
        <asset><mesh name="gone" file="gone.stl"/></asset>
        <default><geom size=".1" group="3"/></default>
        <worldbody>
          <body><geom name="hidden"/><geom name="skin" group="2"/>
            <geom name="glass" group="0" rgba="1 0 0 0"/></body>
          <body><geom name="bare"/><geom name="marker" contype="0" conaffinity="0"/></body>
          <body><geom name="stand-in"/>
            <geom name="gone" type="mesh" mesh="gone" group="2" contype="0" conaffinity="0"
                  mass="0"/></body>
        </worldbody>""")
    with pytest.warns(ModelWarning, match="gone"):
        visuals = describe(load_mjcf(path))
    assert [geom.spec.name for geom in visuals.shown] == ["skin", "bare", "stand-in", "gone"]
    assert len({geom.rgba for geom in visuals.shown}) == 3
    with pytest.warns(ModelWarning, match="gone.stl; it is not drawn"):
        assert visuals.pieces(visuals.shown[-1]) == []


def test_bad_materials_are_warnings(model_file, tmp_path):
    (tmp_path / "bad.png").write_text("no image")
    path = model_file("""
        <asset><texture name="t" type="2d" file="bad.png"/>
          <material name="m" texture="t" specular="shiny" rgba="0 1 0 1"/></asset>
        <worldbody><geom size="1" material="m"/></worldbody>""")
    with pytest.warns(ModelWarning) as caught:
        (piece,) = pieces_of(load_mjcf(path))
    assert ["specular" in str(each.message) for each in caught] == [True, False]
    assert (piece.rgba, piece.image) == ((0, 1, 0, 1), None)


def test_edges_of_a_mesh_stay_sharp_and_curves_become_smooth(tmp_path):
    trimesh.creation.cylinder(1.0, 2.0, sections=32).export(tmp_path / "can.stl")
    (piece,) = pieces_of(mesh_spec(tmp_path / "can.stl"))
    on_cap = np.abs(piece.normals[:, 2]) > 0.5
    np.testing.assert_allclose(np.abs(piece.normals[on_cap, 2]), 1, atol=1e-6)
    np.testing.assert_allclose(piece.normals[~on_cap, :2], piece.vertices[~on_cap, :2], atol=1e-5)


def write_obj(folder):
    (folder / "my parts.mtl").write_text(
        "newmtl plain\nKd 1 0 0\nnewmtl printed\nKd 1 1 1\nmap_Kd C:\\art\\blue.png\n"
    )
    (folder / "two.obj").write_text(
        "mtllib my parts.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nv 0 0 1\nvt 0 0\nvt 1 0\nvt 0 1\n"
        "usemtl plain\nf 1/1 3/2 2/3\nusemtl printed\nf 1/1 2/2 4/3\n"
    )
    return folder / "two.obj"


def write_glb(folder):
    def triangle(third, **material):
        skin = trimesh.visual.TextureVisuals(
            [(0, 0), (1, 0), (0, 1)], trimesh.visual.material.PBRMaterial(**material)
        )
        return trimesh.Trimesh([(0, 0, 0), (1, 0, 0), third], [(0, 1, 2)], visual=skin)

    with Image.open(folder / "blue.png") as blue:
        printed = triangle((0, 0, 1), baseColorTexture=blue.copy())
    trimesh.Scene([triangle((0, 1, 0), baseColorFactor=RED), printed]).export(folder / "two.glb")
    return folder / "two.glb"


def write_dae(folder):
    document, kit = collada.Collada(), collada.material
    document.images.append(image := kit.CImage("blue", "blue.png"))
    surface = kit.Surface("surface", image)
    sampler = kit.Sampler2D("sampler", surface)
    sources = [
        collada.source.FloatSource("xyz", np.eye(4)[:, 1:].ravel(), "XYZ"),
        collada.source.FloatSource("uv", np.eye(3)[:, 1:].ravel(), "ST"),
    ]
    document.geometries.append(shape := collada.geometry.Geometry(document, "g", "g", sources))
    inputs, bound = collada.source.InputList(), []
    inputs.addInput(0, "VERTEX", "#xyz")
    inputs.addInput(1, "TEXCOORD", "#uv", "0")
    for name, needs, diffuse, corners in [
        ("plain", [], (1, 0, 0), [0, 0, 2, 1, 1, 2]),
        ("printed", [surface, sampler], kit.Map(sampler, "uv"), [0, 0, 1, 1, 3, 2]),
    ]:
        document.effects.append(effect := kit.Effect(f"{name}-fx", needs, "phong", diffuse=diffuse))
        document.materials.append(material := kit.Material(name, name, effect))
        shape.primitives.append(shape.createTriangleSet(np.array(corners), inputs, name))
        bound.append(collada.scene.MaterialNode(name, material, []))
    node = collada.scene.Node("node", [collada.scene.GeometryNode(shape, bound)])
    document.scenes.append(collada.scene.Scene("scene", [node]))
    document.scene = document.scenes[0]
    document.write(str(folder / "two.dae"))
    return folder / "two.dae"


@pytest.mark.filterwarnings("error::lavender_taichi.core.errors.ModelWarning")
@pytest.mark.parametrize("write", [write_obj, write_glb, write_dae])
def test_mesh_files_bring_their_materials(tmp_path, write):
    Image.new("RGB", (3, 3), BLUE).save(tmp_path / "blue.png")
    path = write(tmp_path)

    def both(**colour):
        pieces = pieces_of(mesh_spec(path, scale=2, **colour))
        return sorted(pieces, key=lambda piece: piece.image is not None)

    plain, printed = both()
    assert plain.rgba == (1, 0, 0, 1)
    assert (printed.rgba, tuple(printed.image[0, 0])) == ((1, 1, 1, 1), BLUE)
    np.testing.assert_allclose(printed.vertices[:, (0, 2)], 2 * printed.uv)
    assert both(rgba=(0, 1, 0, 1))[0].rgba == (0, 1, 0, 1)


def test_a_lost_texture_leaves_the_mesh(tmp_path):
    with pytest.warns(ModelWarning, match="blue.png"):
        pieces = pieces_of(mesh_spec(write_obj(tmp_path)))
    assert [piece.image for piece in pieces] == [None, None]


def test_negative_indices_count_back_from_their_own_face(tmp_path):
    faces = "f -4 -2 -3\nf -4 -3 -1\nf -4 -1 -2\nf -3 -2 -1\n"
    tetrahedra = (f"usemtl m{x}\nv {x} 0 0\nv {x + 1} 0 0\nv {x} 1 0\nv {x} 0 1\n" for x in (0, 5))
    (file := tmp_path / "two.obj").write_text(faces.join(tetrahedra) + faces)
    pieces = pieces_of(mesh_spec(file))
    assert {x for piece in pieces for x in piece.vertices[piece.faces, 0].flat} == {0, 1, 5, 6}
