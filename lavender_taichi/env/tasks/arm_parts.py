"""What the tasks with an arm share: colours, a marker for the goal, and a little geometry."""

from typing import Any

from lavender_taichi.core.arrays import column_stack, namespace
from lavender_taichi.env.task import Array, Task

LAVENDER, WHITE, GRAPHITE = (0.58, 0.5, 0.86), (0.92, 0.92, 0.95), (0.2, 0.21, 0.26)
STEEL, ORANGE, GREEN = (0.68, 0.7, 0.75), (0.96, 0.56, 0.18), (0.25, 0.8, 0.45, 0.6)
UNFELT: dict[str, Any] = {"collides_with": ()}  # the keys of a body that is only seen


class GoalMarker:
    """Keeps the static body "goal" at a task's goal, which a viewer may move at any time."""

    def __init__(self, task: Task, goal: Array) -> None:
        self._body, self._goal = task.sim.scene.get_link("goal"), goal
        self._task, self._shown = task, task.remember("shown goal", 3)

    def follow(self) -> None:
        task = self._task
        if len(moved := task.which(task.xp.any(self._shown != self._goal, axis=1))):
            self._shown[moved] = self._goal[moved]
            self._body.set_pos(self._goal[moved], moved)


def length(vectors: Array) -> Any:
    xp = namespace(vectors)
    return xp.sqrt(xp.sum(vectors * vectors, axis=-1))


def direction(angle: Array) -> Any:
    """Level unit vectors."""
    xp = namespace(angle)
    return column_stack([xp.cos(angle), xp.sin(angle), 0.0])


def turned(vectors: Array, angle: Array) -> Any:
    """About the vertical."""
    xp = namespace(angle)
    (x, y, z), cos, sin = vectors.T, xp.cos(angle), xp.sin(angle)
    return column_stack([cos * x - sin * y, sin * x + cos * y, z])


def upright_quat(heading: Array) -> Any:
    xp = namespace(heading)
    return column_stack([xp.cos(heading / 2), 0.0, 0.0, xp.sin(heading / 2)])


def heading_of(quat: Array) -> Any:
    w, x, y, z = quat.T
    return namespace(quat).atan2(2 * (w * z + x * y), 1 - 2 * (y * y + z * z))


def nearness(distance: Array, scale: float) -> Any:
    """1 at no distance, a quarter at `scale`, and soon 0."""
    return 1 - namespace(distance).tanh(distance / scale)
