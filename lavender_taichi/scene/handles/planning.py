"""An entity's collision queries and paths."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices, as_array, at_least
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.core.validation import describe, require_count, suggest
from lavender_taichi.engine.motion import paths
from lavender_taichi.engine.motion.clearance import gauge_for
from lavender_taichi.engine.motion.robot import Robot, explored_dofs
from lavender_taichi.engine.motion.timing import timed
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.scene.description.description import Description
from lavender_taichi.scene.handles.reaching import Reaching, asked_for
from lavender_taichi.scene.selection import Selection

_MOST_WAYPOINTS = 10**6
_STILL = 1e-2  # by which a goal's free or ball joint may differ from the start's


class Planning(Reaching):
    """Nothing here moves the scene. `with_entity` is carried as `ee_link_name` holds it now."""

    _description: Description

    def in_collision(
        self,
        qpos: ArrayLike | None = None,
        envs_idx: Indices = None,
        *,
        margin: float = 0.0,
        self_collision: bool = True,
        with_entity: "Planning | None" = None,
        ee_link_name: str | None = None,
    ) -> Array:
        """Whether the entity would overlap anything, or be nearer to it than `margin` metres.

        `qpos` is (n_envs, K, n_qs) for K answers in each environment. For one answer it is as for
        `set_qpos`, or None for the present pose.
        """
        _require_number("margin", margin, 0, 1e3)
        selection, robot = self._world.select(envs_idx), self._robot(with_entity, ee_link_name)
        distance, _ = self._nearest(qpos, selection, robot, float(margin), self_collision)
        return selection.give(distance < margin)

    def get_clearance(
        self,
        qpos: ArrayLike | None = None,
        envs_idx: Indices = None,
        *,
        max_distance: float = 1.0,
        self_collision: bool = True,
        with_entity: "Planning | None" = None,
        ee_link_name: str | None = None,
    ) -> tuple[Array, Array]:
        """The least distance in metres, negative in an overlap, and its two links' `idx`.

        `qpos` is as for `in_collision`. Where nothing is nearer they are `max_distance` and -1.
        """
        _require_number("max_distance", max_distance, 0, 1e3)
        selection, robot = self._world.select(envs_idx), self._robot(with_entity, ee_link_name)
        distance, links = self._nearest(qpos, selection, robot, float(max_distance), self_collision)
        return selection.give(self._as_real(distance)), selection.give(links)

    def plan_path(
        self,
        qpos_goal: ArrayLike,
        qpos_start: ArrayLike | None = None,
        *,
        num_waypoints: int | None = None,
        max_velocity: ArrayLike = 1.5,
        max_acceleration: ArrayLike = 4.0,
        margin: float = 0.01,
        dofs_idx_local: Indices = None,
        with_entity: "Planning | None" = None,
        ee_link_name: str | None = None,
        max_nodes: int = 4000,
        max_retry: int = 1,
        timeout: float | None = None,
        resolution: float | None = None,
        smooth_path: bool = True,
        ignore_collision: bool = False,
        start_may_overlap: bool = False,
        planner: str = "RRTConnect",
        seed: int | None = None,
        envs_idx: Indices = None,
        return_valid_mask: bool = False,
        return_duration: bool = False,
    ) -> Any:
        """(n_waypoints, n_qs) a clear path from `qpos_start`, or the present pose, to `qpos_goal`.

        Waypoints are evenly spaced in time: by default one step apart, within the limits, which are
        one number or one for each dof. After the path come, if asked for, whether it was found, and
        the seconds that it takes within the limits. A row that was not found stays at its start.
        """
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        if not len(self._rows.dofs):
            raise ModelError(f"{self._rows.name!r} has no joints of its own to plan a path for")
        if planner != "RRTConnect":
            raise ConfigError(f"the only planner is 'RRTConnect', got {describe(planner)}")
        seed = simulation.runtime.seed if seed is None else seed
        require_count("seed", seed, 0, 2**128)
        require_count("max_nodes", max_nodes, 1, 10**6)
        require_count("max_retry", max_retry, 0, 1000)
        if num_waypoints is not None:
            require_count("num_waypoints", num_waypoints, 2, _MOST_WAYPOINTS)
        _require_number("margin", margin, 0, 1e3)
        for name, given in (("timeout", timeout), ("resolution", resolution)):
            _require_number(name, 1 if given is None else given, 1e-4, np.inf)
        speed = self._limit("max_velocity", max_velocity, selection)
        acceleration = self._limit("max_acceleration", max_acceleration, selection)
        dofs = self._dofs(dofs_idx_local)
        ends = self._ends(qpos_start, qpos_goal, dofs, selection)
        robot = self._robot(with_entity, ee_link_name, dofs)
        effort = paths.Effort(
            float(margin),
            max_nodes,
            max_retry,
            resolution,
            timeout,
            bool(smooth_path),
            not ignore_collision,
            bool(start_may_overlap),
            seed,
        )
        ways, seconds = [start[None] for start in ends[0]], np.zeros(selection.count)
        found, dt = np.zeros(selection.count, bool), self._description.settings.dt
        for row, corners in enumerate(
            paths.plan(simulation, robot, selection.indices, ends, effort)
        ):
            self._world.paths.pop(env := int(selection.indices[row]), None)
            if corners is None:
                continue
            if way := timed(corners, speed[row], acceleration[row], num_waypoints, dt):
                (ways[row], seconds[row]), found[row] = way, True
                if self._world.watchers:
                    self._world.paths[env] = paths.trace(simulation, robot, env, corners, margin)
        count = num_waypoints or max(map(len, ways), default=1)
        path = np.empty((selection.count, count, ends.shape[2]))
        for padded, own in zip(path, ways, strict=True):
            padded[: len(own)], padded[len(own) :] = own, own[-1]
        path, found, seconds = map(
            selection.give, (self._as_real(path), found, self._as_real(seconds))
        )
        return asked_for(path, (found, return_valid_mask), (seconds, return_duration))

    def _robot(self, held: Any, link_name: Any, planned: Ints | None = None) -> Robot:
        model, holder = self._world.model, 0
        bodies: tuple[int, ...] = ()
        if (held is None) != (link_name is None):
            raise ConfigError("a held object needs both with_entity and ee_link_name")
        if held is not None:
            if not (isinstance(held, Planning) and held._world is self._world):  # noqa: SLF001
                raise ModelError(f"with_entity must be an entity of this scene, got {held!r}")
            bodies = tuple(held._rows.bodies)  # noqa: SLF001
            if not bodies or self._carries(bodies[0]) or model.body.last_dof[bodies[0]] < 0:
                raise ModelError(f"{held!r} cannot be carried: it is fixed, or part of the robot")
            holder = self._carried_link(link_name)
        dofs = tuple(self._rows.dofs) if planned is None else explored_dofs(model, planned, holder)
        return Robot(self._rows.name, self._rows, dofs, bodies, holder)

    def _carried_link(self, name: Any) -> int:
        """One of its own, or else of what is attached to it."""
        model = self._world.model
        links: dict[str, int] = {}
        for entity in (*model.entities, self._rows):
            for body in filter(self._carries, entity.bodies):
                plain = model.body.name[body].removeprefix(f"{entity.name}/")
                links |= {plain: body, f"{entity.name}/{plain}": body}
        if not (isinstance(name, str) and name in links):
            advice = suggest(name, links)
            raise ModelError(f"{self._rows.name!r} has no link named {name!r}; {advice}")
        return links[name]

    def _nearest(
        self, qpos: Any, selection: Selection, robot: Robot, reach: float, within: bool
    ) -> tuple[Floats, Ints]:
        given = None if qpos is None else as_array("qpos", qpos)
        sizes = () if given is None else given.shape
        is_many = len(sizes) == 2 + (selection.n_envs > 0)
        poses = self._poses("qpos", given, selection, *sizes[-2:-1] * is_many)
        shape = poses.shape[:-1]
        rows = np.repeat(np.arange(shape[0], dtype=np.int32), np.prod(shape[1:], dtype=int))
        gauge = gauge_for(self._world.simulation, robot, selection.indices, reach)
        distances, links = gauge.nearest(rows, poses.reshape(len(rows), poses.shape[-1]))
        nearest = np.arange(len(rows)), distances.argmin(axis=1) * bool(within)
        return distances[nearest].reshape(shape), links[nearest].reshape(*shape, 2)

    def _poses(self, name: str, given: Any, selection: Selection, *shape: int) -> Floats:
        rows = self._rows.coordinates
        if given is None:
            return self._world.simulation.read(Data.qpos, selection.envs, rows)
        poses = selection.take(name, given, *shape, len(rows))
        self._world.check_qpos(poses, rows)
        return np.broadcast_to(poses, (selection.count, *shape, len(rows)))

    def _ends(self, start: Any, goal: Any, dofs: Ints, selection: Selection) -> Floats:
        """The starts and the goals, which differ only in the hinges and slides among `dofs`."""
        if goal is None:
            raise ConfigError("plan_path needs a qpos_goal")
        named = ("qpos_start", start), ("qpos_goal", goal)
        ends = np.array([self._poses(*each, selection) for each in named], float)
        model, steered = self._world.model, np.zeros(ends.shape[2], bool)
        for joint in np.unique(model.dof.joint[dofs]):
            kind = model.joint.type[joint]
            at = np.searchsorted(self._rows.coordinates, model.joint.qpos_start[joint])
            steered[at] = kind >= JointType.SLIDE
            own = ends[..., at : at + (7 if kind == JointType.FREE else 4)]
            if not steered[at] and (abs(own[1] - own[0]) > _STILL).any():
                raise ConfigError(
                    f"plan_path moves only hinges and slides, but the goal moves the free or ball "
                    f"joint {model.joint.name[joint]!r}; leave it out of dofs_idx_local"
                )
        ends[1] = np.where(steered, ends[1], ends[0])
        return ends

    def _limit(self, name: str, given: Any, selection: Selection) -> Floats:
        """For each environment and coordinate."""
        model, rows = self._world.model, self._rows
        values = as_array(name, given)
        values = np.full(len(rows.dofs), values) if values.ndim == 0 else values
        limits = np.ones((selection.count, len(rows.coordinates)))
        columns = np.searchsorted(
            rows.coordinates, model.joint.qpos_start[model.dof.joint[rows.dofs]]
        )
        limits[:, columns] = at_least(
            1e-3, name, selection.take(name, values, len(rows.dofs), unbounded=True)
        )
        return limits

    def _as_real(self, values: Floats) -> Floats:
        return values.astype(self._world.simulation.runtime.dtype(Kind.REAL))


def _require_number(name: str, given: Any, least: float, most: float) -> None:
    if not (isinstance(given, Real) and least <= float(given) <= most):
        raise ConfigError(
            f"{name} must be a number from {least:g} to {most:g}, got {describe(given)}"
        )
