"""In a `Scene`, nothing passes through anything, by its speed or under a load."""

import numpy as np
import pytest

import lavender_taichi as lt

SPEEDS = np.array([1.1, 3.7, 10, 20, 30])


def scene_of(h=0.005, **rigid):
    sim = lt.options.SimOptions(dt=0.01, substeps=round(0.01 / h))
    return lt.Scene(up="z", sim_options=sim, rigid_options=lt.options.RigidOptions(**rigid))


def thrown_at_a_plate(shape, sideways=0.0, **options):
    """The lowest and the last height of its centre over the plate's top."""
    scene = scene_of(**options)
    scene.add_entity(lt.morphs.Box(size=(400, 2, 0.01), pos=(0, 0, -0.005), fixed=True))
    body = scene.add_entity(shape)
    scene.build(n_envs=len(SPEEDS))
    scene.set_qvel(SPEEDS[:, None] * [sideways, 0, -1, 0, 0, 0])
    heights = []
    for _ in range(150):
        scene.step()
        heights.append(body.get_pos()[:, 2])
    return np.min(heights, axis=0), heights[-1]


BALL = lt.morphs.Sphere(radius=0.005, pos=(0, 0, 0.213))
SLAB = lt.morphs.Box(size=(0.1, 0.1, 0.008), pos=(0, 0, 0.064))


@pytest.mark.parametrize("h", [0.01, 0.005, 0.001])
@pytest.mark.parametrize(("shape", "rest"), [(BALL, 0.005), (SLAB, 0.004)], ids=["ball", "slab"])
@pytest.mark.parametrize("sideways", [0, 0.5])
def test_small_things_stay_on_a_thin_plate(shape, rest, h, sideways):
    lowest, last = thrown_at_a_plate(shape, sideways, h=h)
    assert lowest.min() > 0
    assert last == pytest.approx(rest, abs=2e-3 if sideways else 3e-4)  # rolling at 2,000 rad/s


def test_pgs_holds_them_too_and_the_option_lets_them_through():
    assert thrown_at_a_plate(BALL, solver="pgs")[0].min() > 0
    assert thrown_at_a_plate(BALL, look_ahead=False)[1].min() < -1


def test_a_whole_mjcf_file_lets_a_ball_through_unless_it_opts_in(model_file):
    path = model_file("""<worldbody><geom type="box" size="1 1 .005"/>
      <body pos="0 0 .7"><freejoint/><geom size=".005"/></body></worldbody>""")
    heights = []
    for options in (None, lt.options.RigidOptions(look_ahead=True)):
        scene = lt.Scene.from_file(path, rigid_options=options)
        scene.build(n_envs=2)
        scene.step(500)
        heights.append(scene.get_qpos()[0, 2])
    assert heights[0] < -1
    assert heights[1] == pytest.approx(0.01, abs=1e-3)


def test_a_fast_puck_is_not_braked_at_the_seams_of_tiles():
    scene = scene_of()
    for k in range(8):
        scene.box(f"tile{k}", (1, 1, 0.01), position=(k, 0, -0.005), mass=0, friction=0)
    puck = scene.box("puck", (0.05, 0.05, 0.02), position=(0, 0, 0.01), friction=0)
    scene.build(n_envs=3)
    scene.step(5)
    puck.set_vel([[3, 0, 0], [7.3, 0, 0], [13, 0, 0]])
    scene.step(50)
    assert puck.get_vel()[:, 0] == pytest.approx([3, 7.3, 13], rel=1e-3)


def test_a_near_miss_is_not_deflected():
    scene = scene_of()
    scene.box("post", (0.1, 0.1, 0.1), mass=0)
    ball = scene.sphere("ball", 0.005, position=(0.057, 0, 1))
    scene.build(n_envs=len(SPEEDS))
    ball.set_vel(SPEEDS[:, None] * [0, 0, -1])
    scene.step(60)
    assert ball.get_pos()[:, 0] == pytest.approx(0.057, abs=1e-7)


def test_a_light_cube_bears_a_thousand_times_its_mass():
    scene = scene_of()
    scene.plane()
    scene.box("cube", (0.05, 0.05, 0.05), position=(0, 0, 0.025), mass=0.1)
    load = scene.box("load", (0.2, 0.2, 0.2), position=(0, 0, 0.15), mass=100)
    scene.build(n_envs=2)
    scene.step(300)
    assert 0.148 < load.get_pos()[0, 2] < 0.15
    assert abs(load.get_vel()).max() < 1e-3


@pytest.mark.parametrize("menagerie", [False, True])
def test_the_frankas_fingers_stop_at_a_small_box(menagerie, request):
    file = "xml/franka_emika_panda/panda.xml"
    if menagerie:
        file = request.getfixturevalue("models_dir") / "franka_emika_panda/panda.xml"
    scene = lt.Scene(sim_options=lt.options.SimOptions(gravity=(0, 0, 0)))
    arm = scene.add_entity(lt.morphs.MJCF(file=file))
    box = scene.add_entity(lt.morphs.Box(size=(0.02, 0.02, 0.02), pos=(2, 0, 0)))
    scene.build(n_envs=4)
    pose = np.array([0, 0, 0, -1.57079, 0, 1.57079, -0.7853, 0.04, 0.04])
    arm.set_qpos(pose)
    hand = arm.get_link("hand")
    box.set_pos(hand.get_pos() - [0, 0, 0.103])
    box.set_quat(hand.get_quat())
    arm.control_dofs_position(pose[:7], range(7))
    arm.control_dofs_force(-np.outer([10, 20, 30, 40], [1, 1]), [7, 8])
    scene.step(100)
    assert arm.get_qpos()[:, 7:] == pytest.approx(0.01, abs=2e-3)
    assert abs(arm.get_dofs_velocity()[:, 7:]).max() < 1e-2


@pytest.mark.parametrize(("shape", "friction"), [("box", 1), ("box", 0.5), ("sphere", 0.5)])
def test_a_slanting_impact_loses_coulombs_share_and_is_not_thrown_back(shape, friction):
    scene = scene_of()
    scene.plane(friction=friction)
    size = (0.2, 0.2, 0.02) if shape == "box" else 0.01
    body = getattr(scene, shape)("body", size, friction=friction)
    scene.build(n_envs=8)
    body.set_pos(np.outer(np.linspace(0.2, 0.214, 8), [0, 0, 1]))
    body.set_vel([10, 0, -3])
    for _ in range(15):
        scene.step()
        assert body.get_vel()[:, 2].max() < 1
    assert body.get_vel()[:, 0] == pytest.approx(10 - friction * (3 + 9.81 * 0.15), abs=0.3)


def test_a_contact_that_is_only_foreseen_is_not_reported(model_file):
    path = model_file("""<option timestep=".01"/><worldbody><geom type="plane" size="1 1 1"/>
      <body name="ball"><freejoint/><geom size=".01"/></body></worldbody>
      <sensor><contact body1="ball"/></sensor>""")
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(look_ahead=True))
    scene.build(n_envs=2)
    scene.set_qpos([[0, 0, height, 1, 0, 0, 0] for height in (0.16, 0.06)])
    scene.set_qvel([0, 0, -10, 0, 0, 0])
    scene.step()
    assert scene.get_solver_report()["contacts"].tolist() == [1, 1]
    assert scene.get_contacts()["valid"].sum(axis=1).tolist() == [0, 1]
    assert scene.get_sensordata()[:, 0].tolist() == [0, 1]
