"""We load and refuse what MuJoCo does, and warn where we differ."""

import warnings
from pathlib import Path

import mujoco
import numpy as np
import pytest
from mujoco_oracle import assert_matches_mujoco, compiled
from urdf_text import save_mesh

from lavender_taichi.core.errors import ModelError
from lavender_taichi.loaders import load_mjcf

BALL = '<geom size=".1"/>'


def save(inside="", joint="", sections="", body=""):
    path = Path("model.xml").absolute()
    path.write_text(
        f'<mujoco>{sections}<worldbody><body name="b" {body}><joint name="j" {joint}/>{BALL}'
        f"{inside}</body></worldbody></mujoco>"
    )
    return path


def reference(path):
    return mujoco.MjModel.from_xml_path(str(path))


@pytest.mark.parametrize("ends", ["-inf inf", "0 inf", "-Inf 1", "", "10 10", "10 5"])
def test_ranges(ends):
    sections = (
        f'<tendon><fixed range="{ends}"><joint joint="j" coef="1"/></fixed></tendon><actuator>'
        f'<motor joint="j" ctrlrange="{ends}" forcerange="{ends}"/></actuator>'
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        assert_matches_mujoco(save(joint=f'range="{ends}"', sections=sections))
    assert any("sets no limit" in str(each.message) for each in caught) == ends.startswith("10")


def test_blank_numbers_are_inherited():
    sections = '<default><joint range="1 2"/><geom euler="0 30 0" mass="2"/></default>'
    inside = '<geom type="box" size=".1 .2 .3" quat="" mass="" condim="" pos=" "/>'
    assert_matches_mujoco(save(inside, 'range="" armature=""', sections))


def test_the_prefix_of_a_replica_does_nothing():
    inside = f'<replicate count="2" prefix="p"><body name="c">{BALL}</body></replicate>'
    assert_matches_mujoco(save(inside))


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('cutof="1"', "did you mean 'cutoff'"),
        ('reftype="body" refnme="b"', "did you mean 'refname'"),
        ('reftype="body"', "both reftype and refname"),
        ('delay=".01"', "needs nsample"),
        ('cutoff="loud"', "not a finite number"),
        ('cutoff="-1"', "cannot be negative"),
        ('interp="cubik"', "did you mean 'cubic'"),
    ],
)
def test_sensors_that_mujoco_refuses(attributes, message):
    path = save(sections=f'<sensor><framepos objtype="body" objname="b" {attributes}/></sensor>')
    with pytest.raises(ValueError, match="Error"):
        reference(path)
    with pytest.raises(ModelError, match=message):
        load_mjcf(path)


@pytest.mark.parametrize(
    ("setting", "on", "off", "sensor"),
    [
        ("fusestatic", "true", "false", '<framepos objtype="body" objname="b"/>'),
        ("gap", ".1", "0", '<contact body1="b"/>'),
    ],
)
def test_a_setting_that_only_mujocos_sensors_notice_is_warned_of(setting, on, off, sensor):
    def model(value):
        given = f'{setting}="{value}"'
        section = (
            f"<default><geom {given}/></default>" if setting == "gap" else f"<compiler {given}/>"
        )
        near = f'<worldbody><geom size=".1" pos="0 0 .25"/></worldbody><sensor>{sensor}</sensor>'
        return save(f'<body pos="1 0 0">{BALL}</body>', sections=section + near)

    readings = []
    for value in (on, off):
        data = mujoco.MjData(theirs := reference(model(value)))
        mujoco.mj_forward(theirs, data)
        readings.append(data.sensordata[0])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            load_mjcf(model(value))
        assert [f"{setting} is passed over" in str(w.message) for w in caught] == [True][
            : value == on
        ]
    assert readings[0] != readings[1]


@pytest.mark.filterwarnings("ignore:.*negative gravcomp")
@pytest.mark.parametrize("other", [0, 1])
def test_negative_gravcomp_acts_only_beside_a_positive_one(other):
    second = f'<worldbody><body pos="1 0 0" gravcomp="{other}">{BALL}</body></worldbody>'
    path = save(joint='type="slide"', sections=second, body='gravcomp="-1"')
    data = mujoco.MjData(theirs := reference(path))
    mujoco.mj_forward(theirs, data)
    np.testing.assert_allclose(-9.81 * (1 - compiled(path).body.gravity_compensation[2]), data.qacc)


def test_files_that_are_kept_elsewhere_are_found_in_assets():
    save_mesh("store/meshes/cube.stl")
    Path("store/cube.stl").write_text("a shorter end of the path, which is not taken")
    Path("store/part.xml").write_text(
        '<mujoco><asset><mesh file="../../gone/meshes/cube.stl"/></asset></mujoco>'
    )
    path = save('<geom type="mesh" mesh="cube"/>', sections='<include file="part.xml"/>')
    with pytest.raises(ModelError, match="there is no file"):
        load_mjcf(path)
    (mesh,) = [
        geom.mesh for geom in load_mjcf(path, assets="store").entities[0].bodies[1].geoms[1:]
    ]
    assert mesh.path == Path("store/meshes/cube.stl").absolute()
    with pytest.raises(ModelError, match="assets must be folders, but there is none at"):
        load_mjcf(path, assets=["store", "stor"])


def test_attributes_with_no_space_between_them():
    assert_matches_mujoco(save(joint="""axis="0 1 0"damping='2'armature=".1" """))
