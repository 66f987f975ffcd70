"""A URDF and its meshes are found and read wherever and however they were saved."""

from pathlib import Path

import pytest
from urdf_text import arm, body_named, inertial, link, save, save_mesh, shape

from lavender_taichi.core.errors import ModelError, ModelWarning
from lavender_taichi.loaders.urdf import load_urdf


def found(address, name="ws/src/bot/urdf/robot.urdf", **options):
    spec = load_urdf(save(link("a", shape(f'<mesh filename="{address}"/>')), name=name), **options)
    return body_named(spec, "a").geoms[0].mesh.path.resolve()


def declare(folder, package):
    Path(folder, "package.xml").write_text(f"<package><name> {package} </name></package>")


@pytest.mark.parametrize(
    ("address", "place"),
    [
        ("a.stl", "ws/src/bot/urdf/a.stl"),
        (r"..\pièces détachées\a.STL", "ws/src/bot/pièces détachées/a.stl"),
        ("meshes/a.stl", "ws/src/bot/meshes/a.stl"),
        ("file://{here}/my%20parts/a.stl", "my parts/a.stl"),
        ("package://bot/meshes/a.stl", "ws/src/bot/meshes/a.stl"),
        ("model://bot/meshes/a.stl", "ws/src/bot/meshes/a.stl"),
        ("file://$(find bot)/meshes/a.stl", "ws/src/bot/meshes/a.stl"),
        ("package://hand/meshes/a.stl", "ws/src/hand/meshes/a.stl"),
        ("package://meshes/a.stl", "ws/src/bot/urdf/meshes/a.stl"),
        ("package:///a.stl", "ws/src/bot/urdf/a.stl"),
        ("package://a.stl", "ws/src/bot/urdf/a.stl"),
        ("package://renamed/meshes/a.stl", "ws/src/bot/meshes/a.stl"),
    ],
)
def test_a_mesh_is_found_from_the_files_surroundings(tmp_path, address, place):
    mesh = save_mesh(place)
    assert found(address.format(here=tmp_path)) == mesh


def test_a_package_is_known_by_its_manifest_and_never_taken_for_another():
    own, other = save_mesh("ws/src/bot/base.stl"), save_mesh("ws/src/hand-main/base.stl")
    declare(own.parent, "arm")
    with pytest.raises(ModelError, match="set package_root"):
        found("package://hand/base.stl")
    declare(other.parent, "hand")
    assert (found("package://arm/base.stl"), found("package://hand/base.stl")) == (own, other)


@pytest.mark.parametrize("root", ["share", "share/bot"])
def test_a_package_root_comes_first(root):
    save_mesh("ws/src/bot/a.stl")
    mesh = save_mesh("share/bot/a.stl")
    assert found("package://bot/a.stl", package_root=root) == mesh


def test_a_package_root_must_exist():
    with pytest.raises(ModelError, match=r"package_root must be a folder.*nowhere"):
        found("a.stl", package_root="nowhere")


def test_a_missing_visual_mesh_is_a_warning():
    path = save(*arm(tip=inertial() + shape('<mesh filename="gone.dae"/>', "visual")))
    with pytest.warns(ModelWarning, match=r"urdf:3: .*gone\.dae; this visual is left out"):
        assert body_named(load_urdf(path), "tip").geoms == ()


@pytest.mark.parametrize(
    ("start", "encoding", "end"),
    [
        ("", "utf-8-sig", ""),
        ('<?xml version="1.0" encoding="UTF-8"?>', "utf-16", ""),
        ('<?xml version="1.0" encoding="ISO-8859-1"?>', "latin-1", ""),
        ('\n<!-- a -- b -->\n<?xml version="1.0"?>', "utf-8", "\0"),
    ],
)
def test_a_file_is_read_as_its_editor_saved_it(start, encoding, end):
    save_mesh("mes pièces/épaule.stl")
    text = link("épaule gauche", shape('<mesh filename="épaule.stl"/>'))
    clean = save(text, name="mes pièces/bras.urdf")
    saved = clean.with_name("BRAS 2.URDF")
    saved.write_bytes(
        (start + clean.read_text("utf-8").replace("\n", "\r\n") + end).encode(encoding)
    )
    assert load_urdf(saved) == load_urdf(clean)
