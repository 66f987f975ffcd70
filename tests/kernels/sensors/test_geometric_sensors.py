"""Distances, enclosure, rays from cameras and cameras that follow, beside MuJoCo's."""

from itertools import product

import mujoco
import numpy as np
import pytest
from ray_scenes import random_poses, text
from sensor_files import both_readings, built, disagreements, silent

from lavender_taichi.core.transforms import quats_rotate

SHAPES = ["sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh"]
RAY_DATA = "dist dir origin point normal depth"


def crowd(rng, sensors, more=""):
    """Two free bodies of each shape, which touch nothing. Each has a larger site of its shape."""

    def body(shape, name):
        size, mesh = rng.uniform(0.08, 0.25, 3), 'mesh="rock"' * (shape == "mesh")
        pose = f'pos="{text(rng.normal(0, 0.03, 3))}" quat="{text(rng.normal(size=4))}"'
        return (
            f'<body name="{name}"><freejoint/><geom name="{name}" type="{shape}" {mesh} {pose} '
            f'size="{text(size)}"/><site name="{name}" type="{shape}" {mesh} {pose} '
            f'size="{text(2 * size)}"/></body>'
        )

    bodies = "".join(body(shape, f"{shape}{k}") for shape in SHAPES for k in (1, 2))
    elements = "".join(f"""<{each} name='{each.replace('"', "")}'/>""" for each in sensors)
    return (
        '<option ccd_tolerance="1e-10" ccd_iterations="500"><flag contact="disable"/></option>'
        f'<asset><mesh name="rock" vertex="{text(rng.normal(0, 0.12, 60))}"/></asset><worldbody>'
        '<geom name="floor" type="plane" size="9 9 1" pos="0 0 -.3" euler="10 5 0"/>'
        f"{bodies}{more}</worldbody><sensor>{elements}</sensor>"
    )


def readings(path, rng, spread):
    model = mujoco.MjModel.from_xml_path(str(path))
    data, scene, theirs = mujoco.MjData(model), built(path, 16), []
    poses = random_poses(rng, 16, model.nq // 7, spread)
    for data.qpos in poses:
        mujoco.mj_forward(model, data)
        theirs.append(data.sensordata.copy())
    scene.set_qpos(poses)
    assert silent(model, np.array(theirs)) == []
    return model, scene.get_sensordata(), np.array(theirs)


@pytest.mark.parametrize("seed", range(2))
def test_distances_between_all_shapes(seed, model_file):
    rng = np.random.default_rng(seed)
    pairs = [f'geom1="{a}1" geom2="{b}2" cutoff=".5"' for a, b in product(SHAPES, SHAPES)]
    pairs += [f'geom1="{a}1" geom2="floor" cutoff="9"' for a in SHAPES]
    pairs += [f'site1="{a}1" body2="box2" cutoff="1"' for a in SHAPES]
    pairs += ['geom1="floor" geom2="sphere1"', 'body1="twin" body2="mesh1" cutoff="1"']
    twin = '<body name="twin"><geom size=".1" pos=".3 0 0"/><geom size=".2" pos="0 .3 0"/></body>'
    sensors = [f"{kind} {pair}" for pair in pairs for kind in ("distance", "normal", "fromto")]
    _, ours, theirs = readings(model_file(crowd(rng, sensors, twin)), rng, 0.25)
    gaps, errors = theirs[:, ::10], abs(ours - theirs).reshape(16, -1, 10)
    assert 0.1 < (gaps < 0).mean() < 0.5
    assert (gaps == 0.5).any()
    assert errors[..., 0].max() < 1e-4
    assert errors.max() < 5e-3


def test_how_far_shapes_stand_out_of_sites(model_file, backend, request):
    if backend == "vulkan":
        request.applymarker(pytest.mark.xfail(reason="curved sites read too little on Mesa"))
    rng = np.random.default_rng(0)
    sensors = [
        f'insidesite site="{zone}1" objtype="geom" objname="{shape}2" enclosed="true"'
        for zone, shape in product(SHAPES, SHAPES)
    ]
    for kind, name in (("site", "box2"), ("body", "capsule2"), ("xbody", "stack")):
        sensors.append(f'insidesite site="box1" objtype="{kind}" objname="{name}" enclosed="true"')
    sensors.append('insidesite site="mesh1" objtype="xbody" objname="box2"')
    stack = '<body name="stack"><geom size=".1"/><body pos=".2 0 0"><geom size=".1"/></body></body>'
    _, ours, theirs = readings(model_file(crowd(rng, sensors, stack)), rng, 0.07)
    assert (theirs < 0).any()
    # MuJoCo's search sometimes ends at a lesser peak.
    assert (ours > theirs - 1e-5).all()
    assert (ours < theirs + 1e-4).mean() > 0.9
    np.testing.assert_array_equal(ours[:, -1], theirs[:, -1])


def test_a_box_stands_out_of_a_ball_by_its_furthest_corner(model_file):
    path = model_file(
        '<worldbody><site name="ball" size=".4"/><body><freejoint/>'
        '<geom name="box" type="box" size=".1 .2 .15"/></body></worldbody><sensor>'
        '<insidesite site="ball" objtype="geom" objname="box" enclosed="true"/></sensor>'
    )
    scene, poses = built(path, 16), random_poses(np.random.default_rng(0), 16, 1, 0.1)
    scene.set_qpos(poses)
    corners = np.array(list(product((-1, 1), repeat=3))) * (0.1, 0.2, 0.15)
    reaches = [np.linalg.norm(p[:3] + quats_rotate(p[3:], corners), axis=1).max() for p in poses]
    np.testing.assert_allclose(scene.get_sensordata()[:, 0] + 0.4, reaches, atol=1e-5)


def test_all_that_rays_read_from_sites_and_cameras(model_file):
    rng = np.random.default_rng(0)
    lenses = [
        'fovy="30"',
        'projection="orthographic" fovy=".8"',
        'sensorsize=".02 .01" focal=".04 .03" principal=".008 .004"',
        'mode="targetbody" target="box1" fovy="20"',
    ]
    head = "".join(
        f'<camera name="c{k}" resolution="4 3" pos="0 0 2" euler="3 4 50" {lens}/>'
        for k, lens in enumerate(lenses)
    )
    head += '<site name="eye" pos="0 0 2" euler="175 0 0"/>'
    sensors = [f'rangefinder camera="c{k}" data="{RAY_DATA}"' for k in range(len(lenses))]
    sensors += ['rangefinder camera="c0"', 'rangefinder camera="c0" data="depth"']
    sensors += [f'rangefinder site="{site}" data="{RAY_DATA}"' for site in ("eye", "box1")]
    path = model_file(crowd(rng, sensors, f"<body>{head}</body>"))
    assert disagreements(*readings(path, rng, 0.3)) == {}


def test_sensors_on_cameras_that_follow(model_file):
    modes = ["track", "trackcom", "targetbody", "targetbodycom"]
    cameras = "".join(
        f'<camera name="{mode}" mode="{mode}" {"target=" + repr("mark") if "body" in mode else ""} '
        'pos="0 -1 .5" euler="70 5 0" resolution="32 24"/>'
        for mode in modes
    )
    kinds = "framepos framequat framexaxis framezaxis framelinvel frameangvel framelinacc"
    sensors = "".join(
        f'<camprojection site="s" camera="{mode}"/>'
        f'<framepos objtype="site" objname="s" reftype="camera" refname="{mode}"/>'
        + "".join(f'<{kind} objtype="camera" objname="{mode}"/>' for kind in kinds.split())
        for mode in modes
    )
    path = model_file(f"""<option><flag contact="disable"/></option><worldbody>
      <body name="mark" pos="1 3 0"><joint axis="1 1 0"/><geom size=".1" pos=".3 0 0"/>
        <site name="s" pos=".1 .2 0"/></body>
      <body pos="0 1 1" euler="10 20 30"><joint type="ball"/><geom size=".1" pos=".1 0 0"/>{cameras}
        <body pos=".4 0 0"><joint/><geom size=".2" pos="0 .2 0"/></body></body>
      </worldbody><sensor>{sensors}</sensor>""")
    assert disagreements(*both_readings(path)) == {}


def pressed(asset, sensors, skin=""):
    """A soft ball that rolls against the ground and a turntable with a shape of each kind."""
    fixed = "".join(
        f'<geom type="{shape}" size=".1 .12 .14" pos="{0.17 * np.cos(k * 1.25)} '
        f'{0.17 * np.sin(k * 1.25)} .08" euler="{10 * k} 20 0"/>'
        for k, shape in enumerate(SHAPES[:-1])
    )
    return f"""<default><geom solref=".1 1" condim="1"/></default><asset>{asset}</asset>
      <worldbody><geom type="plane" size="1 1 1"/><body><joint stiffness="9"/>{fixed}</body>
      <body pos="0 0 .07"><freejoint/><geom name="ball" size=".1"/>{skin}
        <geom name="skin" type="mesh" mesh="m" contype="0" conaffinity="0" mass="0"/>
      </body></worldbody><sensor>{sensors}</sensor>"""


def cloud(count, radius):
    points = np.random.default_rng(0).normal(size=(count, 3))
    points *= np.divide(radius, np.linalg.norm(points, axis=1, keepdims=True))
    return f'vertex="{text(points)}"'


@pytest.mark.parametrize(
    "mesh",
    [
        cloud(200, (0.11, 0.12, 0.13)),
        'builtin="wedge" params="9 8 120 70 .2" scale=".11 .12 .13"',
        'builtin="plate" params="7 6" scale=".12 .13 .085"',
    ],
    ids=["vertices", "wedge", "plate"],
)
def test_a_tactile_sensor(mesh, model_file):
    sensors = '<tactile geom="skin" mesh="m"/><tactile geom="ball" mesh="m" cutoff=".01"/>'
    path = model_file(pressed(f'<mesh name="m" {mesh}/>', sensors))
    model, ours, theirs = both_readings(path, steps_between=2)
    assert silent(model, theirs) == []
    assert disagreements(model, ours, theirs) == {}


def test_zones_that_are_meshes(model_file):
    sites = [f'<site name="{k}" type="mesh" mesh="m" pos=".07 0 0" euler="0 {k} 0"/>' for k in "09"]
    sensors = "".join(f'<touch site="{k}"/><contact site="{k}"/>' for k in "09")
    path = model_file(pressed(f'<mesh name="m" {cloud(9, 0.08)}/>', sensors, "".join(sites)))
    model, ours, theirs = both_readings(path, steps_between=5, speed=4)
    assert silent(model, theirs) == []
    assert disagreements(model, ours, theirs, 1e-2) == {}
