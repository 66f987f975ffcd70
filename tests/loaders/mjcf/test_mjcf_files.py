"""Files as people save them, and files that are too large or would never end."""

import subprocess
import sys

import numpy as np
import pytest
import trimesh
from mujoco_oracle import compiled

from lavender_taichi.compiler import compile_model
from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.loaders.xml_tree import MAX_BYTES

MODEL = """<mujoco>
  <!-- a comment -- with dashes -->
  <worldbody><body name="épaule"><joint/><geom size="0.1" mass="2"/></body></worldbody>
</mujoco>"""
CUBE = trimesh.creation.box((1, 2, 3))
CUBE_OBJ = "# pièce\n" + CUBE.export(file_type="obj")
MESH_BODY = '<worldbody><body><freejoint/><geom type="mesh" mesh="m"/></body></worldbody>'


def declared(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n{MODEL}'


SAVED_MODELS = {
    "bom": MODEL.encode("utf-8-sig"),
    "crlf": MODEL.replace("\n", "\r\n").encode(),
    "utf-16": declared("UTF-16").encode("utf-16"),
    "utf-16 without a mark": MODEL.encode("utf-16-be"),
    "utf-16 declared as utf-8": declared("utf-8").encode("utf-16"),
    "utf-8 declared as utf-16": declared("utf-16").encode(),
    "latin-1": declared("ISO-8859-1").encode("latin-1"),
    "undeclared latin-1": MODEL.encode("latin-1"),
    "mac roman": declared("macintosh").encode("mac-roman"),
    "text before the declaration": ("\n<!-- licence -->" + declared("utf-8")).encode(),
    "doctype": ("<!DOCTYPE mujoco>" + MODEL).encode(),
}
SAVED_MESHES = {
    "binary.STL": CUBE.export(file_type="stl"),
    "header says solid.stl": b"solid" + CUBE.export(file_type="stl")[5:],
    "legacy.msh": b"".join(
        np.array(part, kind).tobytes()
        for part, kind in (
            ([8, 8, 8, 12], "<i4"),
            (CUBE.vertices, "<f4"),
            (np.ones((8, 5)), "<f4"),
            (CUBE.faces, "<i4"),
        )
    ),
    "padded.stl": CUBE.export(file_type="stl") + b"\0\0",
    "text.stl": CUBE.export(file_type="stl_ascii").replace("\n", "\r\n").encode("utf-8-sig"),
    "latin-1.OBJ": CUBE_OBJ.encode("latin-1"),
    "utf-16.obj": CUBE_OBJ.replace("\n", "\r\n").encode("utf-16"),
    "tabs.obj": CUBE_OBJ.replace(" ", "\t").encode(),
    "points.obj": CUBE_OBJ.partition("\nf ")[0].encode(),
    "textured quads.obj": (
        CUBE_OBJ.partition("\nf ")[0]
        + "\nmtllib absent.mtl\nvt 0 0\nusemtl a\nf 1/1 2/1 4/1 3/1\nf 5/1 7/1 8/1 6/1\n"
        + "usemtl b\no second\nf 1 5 6 2\nf 3 4 8 7\nf 1 3 7 5\nf -7 -3 -1 -5\n"
    ).encode(),
}


@pytest.mark.parametrize("form", SAVED_MODELS)
def test_saved_model(tmp_path, form):
    path = tmp_path / "model.XML"
    path.write_bytes(SAVED_MODELS[form])
    body = compiled(path).body
    assert (body.name[1], body.mass[1]) == ("épaule", pytest.approx(2))


@pytest.mark.parametrize("name", SAVED_MESHES)
def test_saved_mesh(write, tmp_path, name):
    (tmp_path / name).write_bytes(SAVED_MESHES[name])
    model = compiled(write(f'<asset><mesh name="m" file="{name}"/></asset>{MESH_BODY}'))
    assert model.body.mass[1] == pytest.approx(6000)


@pytest.mark.parametrize(
    ("name", "raw"),
    [
        ("empty.stl", b""),
        ("short.msh", SAVED_MESHES["legacy.msh"][:-4]),
        ("short.stl", CUBE.export(file_type="stl")[:300]),
        ("pointer.obj", b"version https://git-lfs.github.com/spec/v1\nsize 12\n"),
        ("index.obj", b"v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 9\n"),
        ("nan.obj", CUBE_OBJ.replace("-0.50000000", "nan", 1).encode()),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damaged_mesh(write, tmp_path, name, raw):
    (tmp_path / name).write_bytes(raw)
    with pytest.raises(ModelError, match=f'model.xml:2: <mesh name="m">: .*{name}'):
        compiled(write(f'<asset><mesh name="m" file="{name}"/></asset>{MESH_BODY}'))


def test_paths_are_relative_to_the_files_that_name_them(write, tmp_path, monkeypatch):
    write(r'<include file="bras droit\arm.xml"/>', "mes modèles/scene.xml")
    write(f'<include file="assets.xml"/>{MESH_BODY}', "mes modèles/bras droit/arm.xml")
    assets = write(
        r'<compiler meshdir=".\pièces"/><asset><mesh name="m" file="a b\cube.stl"/></asset>',
        "mes modèles/bras droit/assets.xml",
    )
    (assets.parent / "pièces" / "a b").mkdir(parents=True)
    CUBE.export(assets.parent / "pièces" / "a b" / "cube.stl")
    monkeypatch.chdir(tmp_path)
    spec = load_mjcf("mes modèles/scene.xml")
    monkeypatch.chdir(assets.parent)
    assert compile_model(spec).body.mass[1] == pytest.approx(6000)


def test_visual_meshes_are_kept_but_never_read(write, tmp_path):
    path = write(
        """<asset><mesh file="absent.obj"/><material name="red" rgba="1 0 0 1"/></asset>
        <default><geom type="mesh" mesh="absent" contype="0" conaffinity="0" material="red"/>
        </default>
        <worldbody><geom/><body><joint/><inertial pos="0 0 0" mass="1" diaginertia="1 1 1"/>
          <geom rgba="0 1 0 .5"/><body><geom density="0"/></body></body></worldbody>"""
    )
    with pytest.warns(ModelWarning, match=r"model\.xml:2: .*absent\.obj; only pictures") as caught:
        world, arm, _ = load_mjcf(path).entities[0].bodies
    assert len(caught) == 1
    assert (world.geoms[0].rgba, arm.geoms[0].rgba) == ((1, 0, 0, 1), (0, 1, 0, 0.5))
    assert arm.geoms[0].mesh.path == tmp_path / "absent.obj"
    script = (
        "import sys; from lavender_taichi import compiler, loaders;"
        "compiler.compile_model(loaders.load_mjcf(sys.argv[1]));"
        "print(sorted({'trimesh', 'scipy', 'mujoco', 'taichi'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, path], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("geom", "reason"), [('mass="0"', "absent.obj$"), ('contype="0" conaffinity="0"', "its mass")]
)
def test_a_missing_mesh_that_collides_or_weighs_is_an_error(write, geom, reason):
    path = write(
        f"""<asset><mesh file="absent.obj"/></asset><worldbody><body><joint/><geom size="1"/>
        <geom type="mesh" mesh="absent" {geom}/></body></worldbody>"""
    )
    with pytest.raises(ModelError, match=f"model.xml:2: .*no mesh file at .*{reason}"):
        load_mjcf(path)


def test_include_cycle(write):
    write('<include file="./model.xml"/>', "other.xml")
    with pytest.raises(ModelError, match=r"other\.xml:2: <include>: .*can be included once"):
        load_mjcf(write('<include file="other.xml"/>'))


def test_entity_expansion(tmp_path):
    path = tmp_path / "model.xml"
    path.write_text('<!DOCTYPE m [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><mujoco model="&b;"/>')
    with pytest.raises(ModelError, match=r"model\.xml:1: entity and attribute declarations"):
        load_mjcf(path)


def test_oversized_file(tmp_path):
    with (tmp_path / "model.xml").open("wb") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(ModelError, match="at most 64 MiB of XML"):
        load_mjcf(tmp_path / "model.xml")


UNLIKE_BALL = '<body><freejoint/><geom size="1" friction="{}"/></body>'


def chain(length):
    link = '<body pos="0 0 -.1"><joint axis="0 1 0"/><geom size=".04" pos="0 0 -.05" mass="1"/>'
    return link * length + "</body>" * length


@pytest.mark.parametrize(
    ("contents", "limit"),
    [
        ("<site/>" * 200_000, "200,000 elements"),
        ("<body>" * 10_001 + "</body>" * 10_001, "10,000 bodies"),
        ("".join(map(UNLIKE_BALL.format, range(2002))), "2,000,000 pairs"),
        (chain(3001).replace("<geom", '<geom contype="0" conaffinity="0"'), "3,000 dofs"),
    ],
    ids=["elements", "bodies", "pairs", "dofs"],
)
def test_limit(write, contents, limit):
    with pytest.raises(ModelError, match=f"model.xml:2: .*at most {limit}"):
        compiled(write(f"<worldbody>{contents}</worldbody>"))


def test_chain_of_a_thousand_bodies(write):
    model = compiled(write(f"<worldbody>{chain(1000)}</worldbody>"))
    assert model.dof.parent.tolist() == list(range(-1, 999))
    assert model.pair_count == 999 * 998 // 2
    # Far from both ends, every link of a uniform chain is equally easy to move.
    np.testing.assert_allclose(model.body.invweight[400:600] / model.body.invweight[500], 1, 1e-5)
