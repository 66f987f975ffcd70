"""What the quadruped tasks need to know of a robot, and the robot that they come with."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.scene import Link, Scene

ACTION_SCALE = 0.6  # radians from the standing pose, at an action of 1
USUAL_HEIGHT = 0.32  # of the robot for which the tasks' lengths and speeds are written

_LAVENDER, _PLUM, _SLATE = (0.62, 0.54, 0.88), (0.36, 0.29, 0.58), (0.17, 0.17, 0.22)
_BONE, _DROP, _FOOT = 0.2, 0.148, 0.024  # a thigh's or shin's length and height; a foot's radius


@dataclass(frozen=True, eq=False)
class QuadrupedBody:
    """Its base is the scene's first free body. The scene's actuators are its servos."""

    base: str
    joints: tuple[str, ...]  # in the order of the action
    qpos: Floats  # standing on level ground at the origin
    feet: tuple[str, ...]  # links: front left, front right, rear left, rear right
    knees: tuple[str, ...]  # the links of the legs' last joints
    soles: Floats  # in each foot's frame, the centre of the ball on which it stands
    sole_radius: float
    nose: float  # how far ahead of the base the legs never come

    @property
    def height(self) -> float:
        return float(self.qpos[2])


def add_own_quadruped(scene: Scene) -> QuadrupedBody:
    """It weighs 12 kg, is authored standing, and touches the ground with its feet alone."""
    height = 2 * _DROP + _FOOT
    trunk = scene.box(
        "trunk", (0.5, 0.17, 0.11), position=(0, 0, height), mass=5.6, color=_LAVENDER,
        collides_with=(),
    )  # fmt: skip
    head = scene.box(
        "head", (0.07, 0.13, 0.06), position=(0.275, 0, height + 0.015), mass=0.2, color=_SLATE,
        collides_with=(),
    )  # fmt: skip
    scene.fixed("neck", trunk, head)
    places = product((("front", 0.19), ("rear", -0.19)), (("left", 0.125), ("right", -0.125)))
    legs = {f"{end} {side}": (x, y, height) for (end, x), (side, y) in places}
    for leg, place in legs.items():
        _add_leg(scene, trunk, leg, np.array(place))
    return QuadrupedBody(
        base="trunk",
        joints=tuple(f"{leg} {joint}" for leg in legs for joint in ("roll", "pitch", "knee")),
        qpos=np.array([0, 0, height, 1, *np.zeros(15)]),
        feet=tuple(f"{leg} foot" for leg in legs),
        knees=tuple(f"{leg} cap" for leg in legs),
        soles=np.zeros((4, 3)),
        sole_radius=_FOOT,
        nose=0.32,
    )


def _add_leg(scene: Scene, trunk: Link, leg: str, top: Floats) -> None:
    lean = np.degrees(np.arccos(_DROP / _BONE))
    knee, toe = top - (np.sqrt(_BONE**2 - _DROP**2), 0, _DROP), top - (0, 0, 2 * _DROP)
    inner = top * (1, 0.55, 1)
    hip = scene.cylinder(
        f"{leg} hip", 0.046, 0.075, position=top * (1, 0.92, 1), euler=(90, 0, 0), mass=0.6,
        color=_SLATE, collides_with=(),
    )  # fmt: skip
    thigh = scene.capsule(
        f"{leg} thigh", 0.024, _BONE + 0.04, position=(top + knee) / 2, euler=(0, lean, 0),
        mass=0.65, color=_PLUM, collides_with=(),
    )  # fmt: skip
    cap = scene.sphere(f"{leg} cap", 0.028, position=knee, mass=0.1, color=_SLATE, collides_with=())
    shin = scene.capsule(
        f"{leg} shin", 0.014, _BONE, position=(knee + toe) / 2, euler=(0, -lean, 0), mass=0.14,
        color=_LAVENDER, collides_with=(),
    )  # fmt: skip
    foot = scene.sphere(
        f"{leg} foot", _FOOT, position=toe, mass=0.06, color=_SLATE, collides_with=("ground",)
    )
    for name, parent, child, anchor, axis, limits in (
        (f"{leg} roll", trunk, hip, inner, (1, 0, 0), (-0.8, 0.8)),
        (f"{leg} pitch", hip, thigh, top, (0, 1, 0), (-1.4, 1.4)),
        (f"{leg} knee", thigh, cap, knee, (0, 1, 0), (-1.2, 1.1)),
    ):
        joint = scene.revolute(
            name, parent, child, anchor=anchor, axis=axis, limits=limits, armature=0.01
        )
        scene.actuator(name, joint, gear=ACTION_SCALE, kp=50, kd=1.2, force_range=(-25, 25))
    scene.fixed(f"{leg} splint", cap, shin)
    scene.fixed(f"{leg} ankle", shin, foot)
