"""A ball to roll through a maze, by tilting its board."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.sparse.csgraph import shortest_path

from lavender_taichi.core.arrays import namespace
from lavender_taichi.env.base import LavenderEnv
from lavender_taichi.env.randomness import Envs, Random
from lavender_taichi.env.task import Array, Named
from lavender_taichi.env.tasks.arm_parts import length
from lavender_taichi.scene import Scene

_PLAN = """
+-+-+-+-+
|   |   |
+ + + + +
| |   | |
+ +-+-+ +
|     | |
+-+ + + +
|   |   |
+-+-+-+-+
""".strip().splitlines()[::-1]  # from above, so the first line is furthest along y
_CELLS, _CELL, _BALL, _TOP = 4, 0.1, 0.015, 0.3  # metres, but for the count of cells in a row
_CENTRES = (np.indices((_CELLS, _CELLS)).reshape(2, -1).T - (_CELLS - 1) / 2) * _CELL
_NEAR, _SLOW, _HOLD_STEPS = 0.025, 0.15, 30
_WOOD, _VIOLET = (0.87, 0.76, 0.58), (0.5, 0.42, 0.85)


class TiltMaze(LavenderEnv):
    """It succeeds once the ball lingers for 0.5 s within 25 mm of the goal cell's centre."""

    takes_tensors = True
    horizon, ends_on_success = 480, True
    view = (0.0, -0.45, 0.85), (0.0, 0.0, _TOP)

    def build_scene(self) -> Scene:
        scene, side = Scene("tilt maze", up="z"), _CELLS * _CELL
        scene.plane(collides_with=[])
        post = scene.cylinder(
            "post", 0.025, _TOP - 0.05, position=(0, 0, (_TOP - 0.05) / 2), mass=0, collides_with=[]
        )
        gimbal = scene.sphere(
            "gimbal", 0.03, position=(0, 0, _TOP - 0.04), mass=0.1, collides_with=[]
        )
        board = scene.box("board", (side, side, 0.02), position=(0, 0, _TOP - 0.01), color=_WOOD)
        for name, parent, child, axis in (
            ("x", post, gimbal, (0, 1, 0)),
            ("y", gimbal, board, (-1, 0, 0)),
        ):
            hinge = scene.revolute(f"tilt {name}", parent, child, anchor=(0, 0, _TOP), axis=axis)
            scene.actuator(f"downhill {name}", hinge, gear=0.2, kp=60, activation_tau=0.05)
        for number, (centre, size) in enumerate(_walls()):
            wall = scene.box(
                f"wall {number}", size, position=centre, mass=0.02, color=_VIOLET, friction=0.1
            )
            scene.fixed(f"wall {number}", board, wall)
        # The mark rides on two slides, which are too heavy for anything but a setter to move.
        carrier = board
        for name, axis, radius in (("mark x", (1, 0, 0), 0.001), ("mark y", (0, 1, 0), _NEAR)):
            mark = scene.cylinder(
                name,
                radius,
                0.002,
                position=(0, 0, _TOP),
                mass=1e-3,
                color=(0.2, 0.75, 0.4),
                collides_with=[],
            )
            scene.prismatic(name, carrier, mark, axis=axis, armature=1e3)
            carrier = mark
        scene.sphere(
            "ball", _BALL, position=(0, 0, _TOP + _BALL), mass=0.03, color=(0.95, 0.6, 0.2)
        )
        return scene

    def setup(self) -> None:
        self.ball, self.board = map(self.sim.scene.get_link, ("ball", "board"))
        self.goal, self.goal_cell = self.remember("goal", 3), self.remember("cell", dtype=np.int32)
        self.target = self.goal[:, :2]
        self.steps_there, self.way_before, self.progress = map(
            self.remember, ("steps there", "way", "progress")
        )
        moves, next_cell = shortest_path(_passages(), return_predecessors=True)
        np.fill_diagonal(next_cell, np.arange(len(_CENTRES)))
        self.moves, self.next_cell, self._centres = map(self.constant, (moves, next_cell, _CENTRES))
        self._one_hot = self.constant(np.eye(len(_CENTRES)), np.float32)

    def start(self, envs: Envs, random: Random) -> None:
        """The goal is at least two moves away."""
        cell = random.integers(len(_CENTRES))
        goal = self.xp.argmax(random.uniform(shape=len(_CENTRES)) * (self.moves[cell] >= 2), axis=1)
        place = self._centres[cell] + random.uniform(-0.02, 0.02, 2)
        self.ball.set_pos(self.column_stack([place, _TOP + _BALL]), envs)
        self._aim(envs, goal)
        self.way_before[envs] = self._way(place, goal)

    def set_goal(self, point: Array) -> None:
        cells = 0 * self.goal_cell + _cell_of(self.constant(point[None, :2]))
        if len(envs := self.which(self.goal_cell != cells)):
            self._aim(envs, cells[envs])

    def measure(self) -> None:
        """The ball's place and velocity are along the board."""
        xp = self.xp
        qpos, qvel = self.sim.scene.get_qpos(), self.sim.scene.get_qvel()
        self.tilt, self.tilt_rate = qpos[:, :2], qvel[:, :2]
        (sin_x, sin_y), (cos_x, cos_y) = xp.sin(self.tilt).T, xp.cos(self.tilt).T
        x, y, z = (qpos[:, 4:7] - self.constant([0, 0, _TOP], np.float32)).T
        level = x * sin_x + z * cos_x
        self.place = self.column_stack([x * cos_x - z * sin_x, y * cos_y - level * sin_y])
        self.lift, self.velocity = y * sin_y + level * cos_y, qvel[:, 4:6]

    def update(self) -> None:
        there = length(self.place - self.target) < _NEAR
        there &= length(self.velocity) < _SLOW
        self.steps_there[:] = (self.steps_there + 1) * there
        way = self._way(self.place, self.goal_cell)
        self.progress[:], self.way_before[:] = self.way_before - way, way

    def observe(self) -> list[Array]:
        in_cell = self.place - self._centres[(cell := _cell_of(self.place))]
        return Named(
            place_in_cell=in_cell,
            velocity=self.velocity,
            tilt=self.tilt,
            tilt_rate=self.tilt_rate,
            cell=self._one_hot[cell],
            goal_cell=self._one_hot[self.goal_cell],
            to_target=self.target - self.place,
        )

    def reward_terms(self) -> dict[str, Array]:
        return {
            "progress": 10 * self.progress,
            "arrival": 3.0 * self.success(),
            "smoothness": -0.002 * self.xp.sum((self.action - self.previous_action) ** 2, axis=1),
            "lost ball": -3.0 * self.failure(),
        }

    def success(self) -> Array:
        return self.steps_there >= _HOLD_STEPS

    def failure(self) -> Array:
        xp = self.xp
        return (self.lift < 0) | (xp.max(xp.abs(self.place), axis=1) > _CELLS * _CELL / 2)

    def _aim(self, envs: Envs, cells: Array) -> None:
        places = self._centres[cells]
        self.goal_cell[envs], self.target[envs], self.goal[envs, 2] = cells, places, _TOP
        for name, coordinates in zip(("mark x", "mark y"), places.T, strict=True):
            self.sim.scene.get_joint(name).set_position(coordinates, envs)

    def _way(self, place: Array, goal: Array) -> Array:
        """The distance to the goal, through the centres of the cells on the shortest path."""
        following = self.next_cell[goal, _cell_of(place)]
        return length(place - self._centres[following]) + _CELL * self.moves[goal, following]


def _cell_of(place: Array) -> Array:
    xp, cells = namespace(place), place / _CELL + _CELLS / 2
    x, y = xp.astype(xp.clip(xp.where(xp.isnan(cells), 0, cells), 0, _CELLS - 1), xp.int64).T
    return x * _CELLS + y


def _passages() -> Array:
    """1 between two cells that the ball can roll between."""
    cells = np.indices((_CELLS, _CELLS)).reshape(2, -1).T
    return np.array(
        [
            [
                abs(a - b).sum() == 1 and _PLAN[a[1] + b[1] + 1][a[0] + b[0] + 1] == " "
                for b in cells
            ]
            for a in cells
        ],
        float,
    )


def _walls() -> Iterator[tuple[tuple[float, ...], tuple[float, ...]]]:
    """The centre and the size of each straight run."""
    columns = ["".join(column) for column in zip(*_PLAN, strict=True)]
    for lines, order in ((_PLAN, 1), (columns, -1)):
        for across, line in enumerate(lines):
            for run in re.finditer(r"\+([-|]\+)+", line):
                centre = (
                    (np.array([(run.start() + run.end() - 1) / 2, across]) - _CELLS) * _CELL / 2
                )
                size = (len(run[0]) // 2 * _CELL + 0.01, 0.01)
                yield (*centre[::order], _TOP + 0.02), (*size[::order], 0.04)
