"""A hand of primitives: four fingers with three servos each, round a palm that faces up."""

import numpy as np

from lavender_taichi.env.tasks.arm_parts import GRAPHITE, LAVENDER, UNFELT, WHITE
from lavender_taichi.scene import Scene

PALM_HEIGHT = 0.2
_PALM_WIDTH = 0.075
_FINGERS = {"thumb": 180, "index": 90, "middle": 0, "ring": -90}  # degrees round the palm
_ROOT = 0.068, PALM_HEIGHT - 0.05  # of each finger: from the middle, and high
_RADIUS, _LOWER, _UPPER = 0.01, 0.05, 0.045
_BEND = 0.35  # of the upper bone, inwards, at a control of 0
_REACH = {"sway": 0.5, "knuckle": 0.3, "joint": 0.6}  # radians at a control of 1
_SERVO = {"kp": 1.0, "kd": 0.1, "force_range": (-0.2, 0.2)}
JOINTS = len(_FINGERS) * len(_REACH)
_UP = np.array([0.0, 0.0, 1.0])


def add_hand(scene: Scene) -> None:
    scene.cylinder(
        "wrist", 0.03, _ROOT[1], position=(0, 0, _ROOT[1] / 2), mass=0, color=GRAPHITE, **UNFELT
    )
    scene.cylinder(
        "carpus", _ROOT[0], 0.016, position=(0, 0, _ROOT[1] - 0.008), mass=0, color=WHITE, **UNFELT
    )
    thickness = PALM_HEIGHT - _ROOT[1]
    scene.box(
        "palm", (_PALM_WIDTH, _PALM_WIDTH, thickness), position=(0, 0, PALM_HEIGHT - thickness / 2),
        mass=0, color=WHITE, friction=0.5,
    )  # fmt: skip
    for name, degrees in _FINGERS.items():
        _add_finger(scene, name, degrees)


def _add_finger(scene: Scene, name: str, degrees: float) -> None:
    outwards = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0])
    curling, slanted = np.cross(outwards, _UP), np.cos(_BEND) * _UP - np.sin(_BEND) * outwards
    root = _ROOT[0] * outwards + _ROOT[1] * _UP
    middle = root + _LOWER * _UP
    ball = scene.sphere(f"{name} base", 0.013, position=root, mass=0.02, color=GRAPHITE, **UNFELT)
    lower = scene.capsule(
        f"{name} lower", _RADIUS, _LOWER + 2 * _RADIUS, position=(root + middle) / 2, mass=0.03,
        color=WHITE,
    )  # fmt: skip
    upper = scene.capsule(
        f"{name} upper", _RADIUS, _UPPER + 2 * _RADIUS, position=middle + _UPPER / 2 * slanted,
        euler=(0, -np.degrees(_BEND), degrees), mass=0.02, color=LAVENDER, friction=1.0,
    )  # fmt: skip
    hinges = (
        (None, ball, root, outwards),
        (ball, lower, root, curling),
        (lower, upper, middle, curling),
    )
    for (kind, reach), (parent, child, anchor, axis) in zip(_REACH.items(), hinges, strict=True):
        joint = scene.revolute(
            f"{name} {kind}", parent, child, anchor=anchor, axis=axis, armature=2e-4
        )
        scene.actuator(joint.name, joint, gear=reach, **_SERVO)
