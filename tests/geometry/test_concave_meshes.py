"""Meshes that are not convex: their pieces, their parts, and the warning of a lost hollow."""

import sys
import warnings

import numpy as np
import pytest
import trimesh
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model
from lavender_taichi.morphs import MJCF, Mesh, Plane
from lavender_taichi.scene.description.sources import load_file, spec_of

ANGLES = np.linspace(0, np.pi / 2, 9)
MUG = [(0, 0), (0.04, 0), (0.04, 0.1), (0.037, 0.1), (0.037, 0.003), (0, 0.003)]
OUTLINES = {
    "mug": MUG,
    "inside-out mug": MUG[::-1],
    "open bowl": 0.1 * np.c_[np.sin(ANGLES), -np.cos(ANGLES)],
    "dimpled drum": [(0, 0), (0.04, 0), (0.04, 0.1), (0.03, 0.1), (0, 0.09)],
}


@pytest.fixture
def revolved(tmp_path):
    def save(name):
        trimesh.creation.revolve(np.array(OUTLINES[name]), sections=12).export(tmp_path / "a.obj")
        return tmp_path / "a.obj"

    return save


def warnings_of(spec):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        whole = spec_of(Plane())
        whole.entities += spec.entities
        compile_model(whole)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("name", ["mug", "inside-out mug", "open bowl"])
def test_a_lost_hollow_warns_once_with_the_remedy(name, revolved):
    (message,) = warnings_of(spec_of(Mesh(file=revolved(name))))
    assert "a.obj has a deep hollow" in message
    assert "decompose=True" in message
    assert not warnings_of(spec_of(Mesh(file=revolved(name), convexify=True)))


def test_shallow_hollows_and_whole_mjcf_files_do_not_warn(revolved, model_file):
    assert not warnings_of(spec_of(Mesh(file=revolved("dimpled drum"))))
    assert not warnings_of(spec_of(MJCF(file=FRANKA)))
    mugs = (f'<mesh name="m{k}" file="{revolved("mug")}" scale="1 1 {k}"/>' for k in (1, 2))
    geoms = '<geom type="mesh" mesh="m1"/><geom type="mesh" mesh="m2"/>'
    path = model_file(
        f"<asset>{''.join(mugs)}</asset><worldbody><body><freejoint/>{geoms}</body></worldbody>"
    )
    assert not warnings_of(load_file(path))
    (message,) = warnings_of(spec_of(MJCF(file=path)))
    assert "(as do 1 more)" in message


@pytest.mark.parametrize("kind", ["obj", "stl"])
def test_convex_pieces_that_share_corners_are_taken_as_they_are(kind, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "coacd", None)
    turns = np.arange(70) * 2 * np.pi / 70
    ring = np.array(
        [[(r * np.cos(a), r * np.sin(a), z) for r in (1, 2) for z in (0, 1)] for a in turns]
    )
    wedges = [trimesh.convex.convex_hull(np.r_[ring[k - 1], ring[k]]) for k in range(70)]
    trimesh.util.concatenate(wedges).export(tmp_path / f"ring.{kind}")
    spec = spec_of(Mesh(file=tmp_path / f"ring.{kind}", decompose=True))
    parts = [geom.mesh.vertices for geom in spec.entities[0].bodies[1].geoms if geom.contype]
    assert [len(part) for part in parts] == [3 * 8] * 70
    assert compile_model(spec).body.mass[1] == pytest.approx(70e3 * wedges[0].volume, rel=1e-5)


def test_a_tolerance_in_metres_decides_whether_a_notch_is_kept(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    outline = [(0, 0), (1, 0), (1, 0.5), (0.5, 0.4), (0, 0.5)]
    caps = np.array([(3, 4, 0), (3, 0, 1), (3, 1, 2)])
    trimesh.creation.extrude_triangulation(outline, caps, 0.5).export(tmp_path / "notch.obj")
    counts = []
    for tolerance in (0.6, 0.06):
        morph = Mesh(
            file=tmp_path / "notch.obj", scale=2, decompose=True, decompose_tolerance=tolerance
        )
        counts.append(sum(geom.contype for geom in spec_of(morph).entities[0].bodies[1].geoms))
    assert counts[0] == 1 < counts[1]
    assert "Splitting notch" in capsys.readouterr().err
    with pytest.raises(lt.LavenderError, match="without decompose"):
        Mesh(file="a.obj", decompose_tolerance=0.01)
