"""Perturbing a body: a damped spring from the point that was grabbed to the pointer."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.viewer.canvas import Canvas, Node
from lavender_taichi.viewer.commands import vector
from lavender_taichi.viewer.controls import Widgets
from lavender_taichi.viewer.frame import Frame

_FREQUENCY = 10.0  # rad/s, of the spring with the mass that the body seems to have
_LONGEST_STRETCH = 10.0  # metres


@dataclass
class _Drag:
    tab: int
    env: Ints
    body: int
    offset: Floats  # where its environment is drawn
    point: Floats  # in the body's frame
    goal: Floats


class Perturbation:
    def __init__(
        self, widgets: Widgets, canvas: Canvas, frame: Callable[[], Frame], dt: float
    ) -> None:
        self._server, self._queue, self._canvas = widgets.server, widgets.queue, canvas
        self._frame, self._simulation = frame, frame().simulation
        self._frequency = min(_FREQUENCY, 0.25 / dt)  # the force is held for a step
        self._drag: _Drag | None = None
        canvas.on_new = self._make_pushable

    @property
    def is_active(self) -> bool:
        if self._drag and self._drag.tab not in self._server.tabs:
            self._drag = None
        return self._drag is not None

    @contextmanager
    def applied(self) -> Iterator[None]:
        """It adds to the user's own external force, which is then put back."""
        if (drag := self._drag) is None:
            yield
            return
        simulation, at = self._simulation, (drag.env, range(drag.body, drag.body + 1))
        own = simulation.read(Data.external_wrench, *at)
        simulation.write(Data.external_wrench, own + np.r_[0, 0, 0, self._force(drag)], *at)
        simulation.write(Data.any_external, [1], drag.env)
        try:
            yield
        finally:
            simulation.write(Data.external_wrench, own, *at)

    def _force(self, drag: _Drag) -> Floats:
        fields = Data.body_pos, Data.body_quat, Data.body_com, Data.body_mass
        pos, quat, com, mass, velocity, spin = (
            self._simulation.read(field, drag.env, range(drag.body, drag.body + 1))[0]
            for field in (*fields, Data.link_velocity, Data.link_spin)
        )
        body = self._simulation.model.body
        if (inverse := body.invweight[drag.body, 0]) > 0 and body.mass[drag.body] > 0:
            mass = min(1 / inverse, body.mass.sum()) * mass / body.mass[drag.body]
        stretch = drag.goal - pos - quats_rotate(quat, drag.point)
        stretch /= max(np.linalg.norm(stretch) / _LONGEST_STRETCH, 1)
        velocity = velocity + np.cross(spin, quats_rotate(quat, com))
        return np.asarray(
            np.nan_to_num(mass * self._frequency * (self._frequency * stretch - 2 * velocity))
        )

    def _make_pushable(self, node: Node, handle: Any) -> None:
        bodies = node.bodies
        if bodies is None or (self._simulation.model.body.last_dof[bodies] < 0).all():
            return

        def receive(tab: int, fields: dict[str, Any]) -> bool:
            start, end = (vector(key, fields[key]) for key in ("start_position", "end_position"))
            index = fields["instance_index"]
            if not (isinstance(index, int) and index >= 0):
                raise ConfigError("a drag must name an instance")
            row, place = divmod(index, len(bodies))
            if fields["phase"] == "start":
                self._queue.put((self, "grab"), lambda: self._grab(tab, row, bodies[place], start))
            goal = None if fields["phase"] == "end" else end
            self._queue.put((self, "move"), lambda: self._move(goal))
            return False

        self._server.on_drag(handle, receive)

    def _grab(self, tab: int, row: int, body: int, point: Floats) -> None:
        frame, self._drag = self._frame(), None
        if row < len(frame.envs) and self._simulation.model.body.last_dof[body] >= 0:
            arm = point - self._canvas.root.position - frame.body_pos[row, body]
            local = quats_rotate(frame.body_quat[row, body] * (1, -1, -1, -1), arm)
            # Were this to move with a view that follows the body, the pointer would run away.
            offset = frame.offsets[row] + self._canvas.root.position
            self._drag = _Drag(tab, frame.envs[[row]], int(body), offset, local, point - offset)

    def _move(self, goal: Floats | None) -> None:
        if goal is None:
            self._drag = None
        elif self._drag:
            self._drag.goal = goal - self._drag.offset
