"""Scenes of the kinds that people simulate, generated as MJCF so that every engine can read them.

Each starts from its first keyframe, and its servos stray at random from that keyframe's controls.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from engines import FRANKA
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter

from lavender_taichi.core.paths import find_model_file

FLOOR = '<geom type="plane" size="10 10 1"/>'
_STANDING, _SPRAWLING = (0.0, 0.8, -1.6), (0.5, 1.3, -2.5)  # a leg's three joints


def text(numbers: ArrayLike) -> str:
    return " ".join(f"{number:.5g}" for number in np.ravel(numbers))


def scene(world: str, ctrl: Sequence[float], qpos: str = "", more: str = "") -> str:
    """A servo drives every hinge."""
    joints = ElementTree.fromstring(f"<w>{world}</w>").iter("joint")
    servos = "".join(f'<position joint="{each.get("name")}" inheritrange="1"/>' for each in joints)
    start = f'qpos="{qpos}"' * bool(qpos)
    return f"""<mujoco><compiler angle="radian"/><option integrator="implicitfast"/>{more}
      <worldbody>{world}</worldbody><actuator>{servos}</actuator>
      <keyframe><key {start} ctrl="{text(ctrl)}"/></keyframe></mujoco>"""


def rounded_hull(name: str, half: Sequence[float], centre: Sequence[float] = (0, 0, 0)) -> str:
    """A mesh of 200 vertices between a box and an ellipsoid, like a machined part."""
    points = np.random.default_rng(0).normal(size=(200, 3))
    points /= np.linalg.norm(points, 4, axis=1, keepdims=True)
    return f'<mesh name="{name}" vertex="{text(points * half + centre)}"/>'


def quadruped(name: str, meshes: bool) -> str:
    """12 kg, and as large as a dog."""
    trunk, hip, thigh, shank, foot = (
        [f'type="mesh" mesh="{part}"' for part in ("trunk", "hip", "thigh", "shank", "foot")]
        if meshes
        else [
            'type="box" size=".17 .05 .055"',
            'type="cylinder" size=".042 .02" zaxis="0 1 0"',
            'type="capsule" size=".018" fromto="0 0 0 0 0 -.2"',
            'type="capsule" size=".011" fromto="0 0 0 0 0 -.19"',
            'size=".023"',
        ]
    )
    legs = "".join(
        f"""<body pos="{0.22 * x} {0.07 * y} 0"><geom {hip} mass=".6"/>
          <joint name="{name}{x}{y}a" axis="{y} 0 0" range="-.8 .8"/>
          <body pos="0 {0.06 * y} 0"><geom {thigh} mass=".8"/>
            <joint name="{name}{x}{y}b" axis="0 1 0" range="-.7 2.5"/>
            <body pos="0 0 -.21"><geom {shank} mass=".15"/><geom {foot} pos="0 0 -.21" mass=".05"/>
              <joint name="{name}{x}{y}c" axis="0 1 0" range="-2.7 -.6"/>
        </body></body></body>"""
        for x, y in product((1, -1), repeat=2)
    )
    return f'<body><freejoint/><geom {trunk} mass="5.6"/>{legs}</body>'


def quadrupeds(
    ground: str = FLOOR, assets: str = "", count: int = 1, meshes: bool = False, lying: bool = False
) -> str:
    if meshes:
        assets += rounded_hull("trunk", (0.17, 0.05, 0.055)) + rounded_hull("foot", [0.023] * 3)
        assets += rounded_hull("hip", (0.04, 0.02, 0.04))
        assets += rounded_hull("thigh", (0.022, 0.016, 0.115), (0, 0, -0.1))
        assets += rounded_hull("shank", (0.012, 0.01, 0.1), (0, 0, -0.1))
    robots = "".join(quadruped(f"dog{k}_", meshes) for k in range(count))
    qpos = text([(0.1 * k, 0.3 * k, 0.34, 1, 0, 0, 0, *_STANDING * 4) for k in range(count)])
    more = f"""<asset>{assets}</asset><default><joint armature=".01" damping="1"/>
      <position kp="{3 if lying else 60}" forcerange="-30 30"/></default>"""
    return scene(ground + robots, (_SPRAWLING if lying else _STANDING) * 4 * count, qpos, more)


def on_terrain(cell: float, meshes: bool = False, lying: bool = False) -> str:
    """Bumps of about 0.2 m across, and 8 cm from the lowest to the highest, on 4 by 4 metres."""
    side = round(4 / cell) + 1
    heights = gaussian_filter(np.random.default_rng(0).normal(size=(side, side)), 0.06 / cell)
    field = f"""<hfield name="land" nrow="{side}" ncol="{side}" size="2 2 .08 .1"
      elevation="{text(heights)}"/>"""
    ground = '<geom type="hfield" hfield="land" pos="0 0 -.04"/>'
    return quadrupeds(ground, field, meshes=meshes, lying=lying)


def room(side: int = 25) -> str:
    """A grid of furniture. Under the robot are tiles of several heights, alike at any `side`."""
    rng, tiles, geoms = np.random.default_rng(0), np.random.default_rng(1), FLOOR
    for k, (x, y) in enumerate(product(0.4 * (np.arange(side) - side // 2), repeat=2)):
        if max(abs(x), abs(y)) < 1:
            height = tiles.uniform(0.005, 0.02)
            geoms += f'<geom type="box" pos="{x} {y} 0" size=".19 .19 {height}"/>'
        else:
            shape, size = ("box", "cylinder", "capsule")[k % 3], text(rng.uniform(0.05, 0.18, 3))
            geoms += f'<geom type="{shape}" pos="{x} {y} {rng.uniform(0.1, 1)}" size="{size}"/>'
    return quadrupeds(geoms)


def hand() -> str:
    """Five fingers of four joints, with mesh tips, knead an egg that lies in the palm."""
    bone = '<geom type="capsule" size=".009" fromto="0 0 0 .03 0 0"/>'
    bend = 'axis="0 -1 0" range="0 1.6"'
    fingers = "".join(
        f"""<body pos="{0.055 * np.cos(angle)} {0.055 * np.sin(angle)} 0" euler="0 0 {angle}">{bone}
          <joint name="{k}a" axis="0 0 1" range="-.3 .3"/><joint name="{k}b" {bend}/>
          <body pos=".035 0 0">{bone}<joint name="{k}c" {bend}/>
            <body pos=".035 0 0"><geom type="mesh" mesh="tip"/><joint name="{k}d" {bend}/>
        </body></body></body>"""
        for k, angle in enumerate((-1.2, -0.4, 0.4, 1.2, 3.1))
    )
    world = f"""{FLOOR}<body pos="0 0 .3"><geom type="box" size=".035 .035 .008"/>{fingers}</body>
      <body pos="0 0 .34"><freejoint/><geom type="ellipsoid" size=".04 .032 .03"/></body>"""
    more = f"""<asset>{rounded_hull("tip", (0.017, 0.009, 0.008), (0.015, 0, 0))}</asset><default>
      <joint armature=".0002" damping=".03"/><position kp=".6"/></default>"""
    return scene(world, (0, 1.1, 1.1, 1) * 5, more=more)


def clutter() -> str:
    """The Franka's hand comes down among twelve parts in a bin."""
    robot, rng = ElementTree.parse(find_model_file(FRANKA)).getroot(), np.random.default_rng(0)
    shapes = ['type="box" size=".03 .02 .02"', 'type="mesh" mesh="part"']
    shapes += ['type="cylinder" size=".025 .02"', 'type="capsule" size=".018 .02"']
    world, poses = FLOOR, []
    for x, y in (0, 1), (0, -1), (1, 0), (-1, 0):
        size = text([0.01 if x else 0.17, 0.01 if y else 0.17, 0.04])
        world += f'<geom type="box" pos="{0.5 + 0.16 * x} {0.16 * y} .04" size="{size}"/>'
    for k, place in enumerate(product((0.43, 0.5, 0.57), (-0.04, 0.04), (0.04, 0.12))):
        world += f"<body><freejoint/><geom {shapes[k % 4]}/></body>"
        poses.append([*place, 1, *rng.normal(0, 0.1, 3)])
    (key,) = robot.iter("key")
    key.set("qpos", f"{key.get('qpos')} {text(np.array(poses))}")
    key.set("ctrl", "0 .42 0 -2.25 0 2.7 .79 0")
    part = rounded_hull("part", (0.03, 0.022, 0.018))
    additions = f"<mujoco><asset>{part}</asset><worldbody>{world}</worldbody></mujoco>"
    robot.extend(ElementTree.fromstring(additions))
    return ElementTree.tostring(robot, encoding="unicode")


@dataclass(frozen=True)
class Workload:
    mjcf: Callable[[], str]
    tolerance: float  # metres by which engines may differ in the final mean height of free bodies

    def write(self, path: Path) -> Path:
        path.write_text(self.mjcf())
        return path


WORKLOADS = {
    "quadruped": Workload(quadrupeds, 0.001),
    "terrain": Workload(partial(on_terrain, 0.1), 0.002),
    "fine_terrain": Workload(partial(on_terrain, 0.02), 0.004),
    "meshes": Workload(partial(quadrupeds, meshes=True, lying=True), 0.001),
    "meshes_on_terrain": Workload(partial(on_terrain, 0.1, meshes=True, lying=True), 0.002),
    "three_robots": Workload(partial(quadrupeds, count=3), 0.002),
    "hand": Workload(hand, 0.002),
    "clutter": Workload(clutter, 0.002),
    "room": Workload(room, 0.002),
}
