"""Joints that close loops, against the geometry of linkages."""

import numpy as np
import pytest
from linkages import CRANK, GROUND, WEIGHTLESS, coordinate, four_bar, gap, rocker_tip, rod

import lavender_taichi as lt
from lavender_taichi.core.transforms import quat_to_matrix

TURNS = [(1, 0, 0, 0), (0.9, 0.2, -0.3, 0.25)]


@pytest.mark.parametrize("turn", TURNS)
def test_a_driven_four_bar_stays_closed_and_follows_its_geometry(turn):
    scene = lt.Scene(up="y")
    opening = four_bar(scene, turn)
    scene.actuator("motor", "input", mode="velocity", kd=5)
    scene.build()
    scene.set_ctrl([6.0])

    def directions(angle):
        tip = rocker_tip(angle)
        return np.angle([tip - GROUND, tip - CRANK * np.exp(1j * angle)])

    for _ in range(150):
        scene.step()
        rocker, coupler = directions(coordinate(scene, "input")) - directions(0)
        assert np.linalg.norm(opening()) < 3e-4
        assert coordinate(scene, "output") == pytest.approx(rocker, abs=2e-3)
        assert coordinate(scene, "closing") == pytest.approx(rocker - coupler, abs=2e-3)
    assert coordinate(scene, "input") > 2 * np.pi


@pytest.mark.parametrize("turn", TURNS)
def test_a_slider_crank_closed_by_its_slide(turn):
    scene, axes, length = lt.Scene(up="y"), quat_to_matrix(turn), 0.3
    pin, end = axes[:, 0] * CRANK, axes[:, 0] * (CRANK + length)
    crank, link = rod(scene, "crank", (0, 0, 0), pin), rod(scene, "rod", pin, end)
    piston = scene.sphere("piston", 0.02, position=end, mass=3)
    scene.revolute("input", None, crank, anchor=(0, 0, 0), axis=axes[:, 2])
    scene.revolute("big end", crank, link, anchor=pin, axis=axes[:, 2])
    scene.revolute("small end", link, piston, axis=axes[:, 2])
    scene.prismatic("stroke", None, piston, axis=axes[:, 0])
    scene.actuator("motor", "input", mode="velocity", kd=5)
    scene.build()
    scene.set_ctrl([6.0])
    for _ in range(150):
        scene.step()
        angle = coordinate(scene, "input")
        reach = CRANK * np.cos(angle) + np.sqrt(length**2 - (CRANK * np.sin(angle)) ** 2)
        assert np.linalg.norm(piston.get_pos() - axes[:, 0] * reach) < 5e-4
        assert coordinate(scene, "stroke") == pytest.approx(reach - CRANK - length, abs=5e-4)
    assert angle > 2 * np.pi


@pytest.mark.parametrize(("turn", "substeps"), [(TURNS[0], 2), (TURNS[1], 2), (TURNS[1], 5)])
def test_a_falling_four_bar_stays_closed_as_its_crank_whips_round(turn, substeps):
    scene = lt.Scene(up="y", sim_options=lt.options.SimOptions(substeps=substeps))
    opening = four_bar(scene, turn)
    scene.build()
    fastest = 0
    for _ in range(300):
        scene.step()
        fastest = max(fastest, abs(scene.get_qvel()[0]))
        assert np.linalg.norm(opening()) < 1e-3
    assert fastest > 10


def swing(closes, **keys):
    """The angles of a bar on two coaxial hinges, of which the second closes a loop."""
    scene = lt.Scene(up="y")
    bar = rod(scene, "bar", (0, 0, 0), (0.5, 0, 0))
    if closes:
        scene.revolute("first", None, bar, anchor=(0, 0, 0.1))
    scene.revolute("second", None, bar, anchor=(0, 0, 0), **keys)
    scene.build()
    return np.array([scene.step() or coordinate(scene, "second") for _ in range(100)])


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"pd": lt.PD(10, 0.5, 20)},
        {"damping": 0.5},
        {"limits": (-0.4, 1)},
        {"friction_loss": 1.5},
        {"armature": 0.1},
    ],
)
def test_a_closing_joint_acts_as_it_would_in_a_tree(keys):
    wanted = swing(False, **keys)
    assert not keys or abs(wanted - swing(False)).max() > 0.5
    assert abs(swing(True, **keys) - wanted).max() < 0.04


def test_a_closing_joint_can_be_driven():
    scene = lt.Scene(up="y", sim_options=WEIGHTLESS)
    opening = four_bar(scene, pd=lt.PD(30, 2, 20))
    scene.actuator("servo", "closing", kp=200)
    scene.build()
    scene.set_ctrl([0.3])
    scene.step(200)
    assert coordinate(scene, "closing") == pytest.approx(0.3, abs=2e-3)
    assert np.linalg.norm(opening()) < 1e-4
    joints = [joint for body in scene._description.spec.entities[0].bodies for joint in body.joints]
    assert {joint.name: joint.pd for joint in joints if joint.pd} == {"closing": (30, 2)}
    assert list(scene._internals.named("link")) == ["crank", "coupler", "rocker"]


def test_a_weld_can_close_a_loop():
    scene = lt.Scene(up="y")
    left, right = (
        rod(scene, "left", (0, 0, 0), (1, 0, 0)),
        rod(scene, "right", (2, 0, 0), (1, 0, 0)),
    )
    scene.revolute("a", None, left, anchor=(0, 0, 0))
    scene.revolute("b", None, right, anchor=(2, 0, 0))
    scene.fixed("splice", left, right)
    opening = gap(scene, left, right, (1, 0, 0))
    scene.build()
    scene.step(100)
    assert np.linalg.norm(opening()) < 1e-4
    assert abs(left.get_pos()[1]) < 1e-3
