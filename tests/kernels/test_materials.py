"""Each property of a material, against its closed form."""

import numpy as np
import pytest

import lavender_taichi as lt

G, H = 9.81, 0.005


def stepped_finely(up="z", timestep=H, **rigid):
    return lt.Scene(
        up=up,
        sim_options=lt.options.SimOptions(dt=timestep, substeps=1),
        rigid_options=lt.options.RigidOptions(**rigid),
    )


def first_rebound(scene, body, seconds):
    """The greatest height after the body has first been at its lowest."""
    heights = []
    for _ in range(round(seconds / scene.dt)):
        scene.step()
        heights.append(body.get_pos()[:, 2])
    heights = np.array(heights)
    turned = np.cumsum(np.diff(heights, axis=0) >= 0, axis=0) > 0
    return np.where(turned, heights[1:], -np.inf).max(axis=0), heights.min(axis=0)


@pytest.mark.parametrize("restitution", [0.2, 0.5, 0.8, 1.0])
@pytest.mark.parametrize("floor", ["plane", "box", "heightfield"])
def test_a_ball_bounces_to_the_square_of_its_restitution(restitution, floor):
    scene, drops = stepped_finely(), np.linspace(0.3, 2.0, 32)
    if floor == "plane":
        scene.plane()
    elif floor == "box":
        scene.box("table", (1, 1, 0.02), position=(0, 0, -0.01), mass=0)
    else:
        scene.heightfield("field", np.zeros((4, 4)), size=(2, 2), position=(0.1, 0.03, 0))
    ball = scene.sphere("ball", 0.05, restitution=restitution)
    scene.build(n_envs=len(drops))
    ball.set_pos(np.c_[0 * drops, 0 * drops, drops + 0.05])
    peaks, lowest = first_rebound(scene, ball, 1.35)
    assert peaks - 0.05 == pytest.approx(restitution**2 * drops, rel=0.01)
    assert lowest.min() > 0.05 - 1e-3


@pytest.mark.parametrize("options", [{"cone": "pyramidal"}, {"integrator": "Euler"}])
def test_restitution_holds_under_other_options(options):
    scene = stepped_finely(timestep=0.002, **options)
    scene.plane(restitution=0.6)
    ball = scene.sphere("ball", 0.05, position=(0, 0, 1.05), restitution=0.1)
    scene.build(n_envs=1)
    assert first_rebound(scene, ball, 1.0)[0] - 0.05 == pytest.approx(0.36, rel=0.01)


def test_no_restitution_lands_dead_and_a_bouncing_box_comes_to_rest():
    scene = stepped_finely()
    scene.plane()
    dead = scene.sphere("dead", 0.05, position=(1, 0, 1.0), restitution=0)
    box = scene.box("box", (0.1, 0.1, 0.1), position=(0, 0, 0.55), restitution=0.5)
    scene.build(n_envs=1)
    start = scene.snapshot()
    assert first_rebound(scene, dead, 1.0)[0] == pytest.approx(0.05, abs=2e-4)
    scene.restore(start)
    assert first_rebound(scene, box, 0.6)[0] - 0.05 == pytest.approx(0.125, rel=0.02)
    scene.step(300)
    assert np.abs(scene.get_qvel()).max() < 1e-3


@pytest.mark.parametrize(("friction", "kept"), [(1.0, 5 / 7), (0.05, 1 - 0.05 * 1.7 * 3 / 2)])
def test_an_oblique_bounce_follows_newton_and_coulomb(friction, kept):
    scene = stepped_finely()
    scene.plane()
    ball = scene.sphere("ball", 0.05, position=(0, 0, 0.123), restitution=0.7, friction=friction)
    scene.build()
    scene.set_gravity([0, 0, 0])
    ball.set_vel([2, 0, -3])
    scene.step(20)
    assert ball.get_vel() == pytest.approx([2 * kept, 0, 2.1], abs=0.01)


def test_two_balls_trade_momentum():
    scene = stepped_finely()
    light = scene.sphere("light", 0.05, mass=1, restitution=0.8)
    heavy = scene.sphere("heavy", 0.05, mass=3, position=(0.333, 0, 0))
    scene.build()
    scene.set_gravity([0, 0, 0])
    light.set_vel([4, 0, 0])
    scene.step(30)
    assert [light.get_vel()[0], heavy.get_vel()[0]] == pytest.approx([-1.4, 1.8], abs=0.01)


def test_restitution_is_refused_under_runge_kutta():
    scene = stepped_finely(integrator="RK4")
    scene.plane()
    scene.sphere("ball", 0.1, restitution=0.5)
    with pytest.raises(lt.ConfigError, match="RK4"):
        scene.build()


@pytest.mark.parametrize("at_run_time", [False, True])
def test_a_block_breaks_away_at_the_static_coefficient_and_slides_at_the_dynamic(at_run_time):
    scene, shares = stepped_finely(), np.array([0.7, 0.78, 0.82, 0.9])
    scene.plane()
    friction = None if at_run_time else (0.8, 0.5)
    block = scene.box("block", (0.4, 0.4, 0.05), position=(0, 0, 0.025), mass=2, friction=friction)
    scene.build(n_envs=4)
    if at_run_time:
        block.set_friction(0.8, dynamic=0.5)
    scene.step(20)
    block.set_external_force(np.outer(shares, [2 * G, 0, 0]))
    scene.step(60)
    speeds = scene.rollout(np.zeros((100, 0)))["qvel"][..., 0]
    assert np.abs(block.get_pos()[:2, 0]).max() < 1e-4
    gained = np.polyfit(H * np.arange(100), speeds.T, 1)[0]
    assert gained[2:] == pytest.approx((shares[2:] - 0.5) * G, rel=0.01)


@pytest.mark.parametrize(
    ("ground", "block", "expected"), [(None, None, 1), (0.3, None, 0.3), (0.3, 0.6, 0.6), (0, 0, 0)]
)
def test_the_larger_stated_friction_governs(ground, block, expected):
    scene = stepped_finely()
    scene.plane(friction=ground)
    box = scene.box("block", (0.4, 0.4, 0.05), position=(0, 0, 0.025), friction=block)
    scene.build()
    scene.step(10)
    box.set_vel([3, 0, 0])
    scene.step(40)
    assert (3 - box.get_vel()[0]) / 0.2 == pytest.approx(expected * G, rel=0.01, abs=0.01)


def test_a_rolling_ball_is_resisted_by_its_coefficient_times_its_weight():
    scene = stepped_finely()
    scene.plane(friction=(0.8, 0.6, 0.02))
    ball = scene.sphere("ball", 0.1, position=(0, 0, 0.1))
    scene.build()
    ball.set_vel([1, 0, 0])
    ball.set_ang([0, 10, 0])
    scene.step(400)
    assert (1 - ball.get_vel()[0]) / 2 == pytest.approx(0.02 * G * 5 / 7, rel=0.02)


@pytest.mark.parametrize(("stated", "radius"), [(None, 0.01), (0.03, 0.03)])
def test_a_spinning_ball_is_braked_over_its_contact_radius(stated, radius):
    scene = stepped_finely()
    scene.plane()
    ball = scene.sphere(
        "ball", 0.1, position=(0, 0, 0.1), torsional_friction=0.4, contact_radius=stated
    )
    scene.build()
    scene.step(10)
    ball.set_ang([0, 0, 20])
    scene.step(100)
    assert (20 - ball.get_ang()[2]) / 0.5 == pytest.approx(0.4 * radius * G / 0.004, rel=0.02)


def test_compliances_add_and_each_point_sinks_by_its_load():
    scene, masses = stepped_finely(), np.array([0.5, 1, 4])
    scene.plane(compliance=2e-4)
    ball = scene.sphere("ball", 0.1, position=(0, 0, 0.1), compliance=1e-4)
    box = scene.box("box", (0.2, 0.2, 0.2), position=(1, 0, 0.1), mass=2)
    scene.build(n_envs=3)
    ball.set_mass(masses)
    scene.step(400)
    assert 0.1 - ball.get_pos()[:, 2] == pytest.approx(3e-4 * masses * G, rel=0.01)
    assert 0.1 - box.get_pos()[:, 2] == pytest.approx(2e-4 * 2 * G / 4, rel=0.01)


def test_a_bouncing_environment_does_not_depend_on_its_neighbours():
    def run(heights):
        scene = stepped_finely()
        scene.plane(friction=(0.8, 0.5))
        box = scene.box("box", (0.1, 0.2, 0.1), euler=(20, 30, 0), restitution=0.6)
        scene.build(n_envs=len(heights))
        box.set_pos(np.outer(heights, [0, 0, 1]))
        scene.step(200)
        return scene.get_qpos()

    heights = np.linspace(0.2, 1, 19)
    assert np.array_equal(run(heights)[[17, 3]], run(heights[[17, 3]]))
