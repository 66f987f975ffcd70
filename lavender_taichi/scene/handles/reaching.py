"""An entity's Jacobians and inverse kinematics."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.arrays import Array, Indices, as_array, like, namespace
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ConfigError, ModelError, ShapeError
from lavender_taichi.core.transforms import quat_inverse, quat_multiply, quats_rotate
from lavender_taichi.engine.motion.clearance import gauge_for
from lavender_taichi.engine.motion.inverse_kinematics import Request, Target, solve
from lavender_taichi.engine.motion.robot import Robot, explored_dofs
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.query_fields import MOST_TARGETS
from lavender_taichi.model.tables import EntityRows
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.handles.parts import Link, Site
from lavender_taichi.scene.selection import Selection, unit_quats

_MOST_TRIES = 10_000
_ALL = (True, True, True)


class Reaching(ABC):
    """A `link` may be a site, and may belong to an entity that is attached to this one."""

    _world: World

    @property
    @abstractmethod
    def _rows(self) -> EntityRows: ...

    @abstractmethod
    def _dofs(self, dofs_idx_local: Indices) -> Ints: ...

    def get_jacobian(
        self, link: Link | Site, envs_idx: Indices = None, *, local_point: ArrayLike | None = None
    ) -> Array:
        """(6, n_dofs): the velocity of a point, then the angular one, in world axes.

        The point is the origin of the link or the site, or `local_point` in its frame.
        """
        selection, dofs = self._world.choose(envs_idx), self._rows.dofs
        body, point, _ = self._frame(link, local_point, selection)
        self._world.simulation.write(Data.asked_link, [body])
        self._world.simulation.write(Data.asked_point, point, selection.envs)
        return self._world.get(Data.link_jacobian, envs_idx, dofs, len(dofs), 6).swapaxes(-1, -2)

    def inverse_kinematics(
        self,
        link: Link | Site,
        pos: ArrayLike | None = None,
        quat: ArrayLike | None = None,
        init_qpos: ArrayLike | None = None,
        dofs_idx_local: Indices = None,
        respect_joint_limit: bool = True,
        pos_tol: float = 5e-4,
        rot_tol: float = 5e-3,
        return_error: bool = False,
        envs_idx: Indices = None,
        *,
        return_success: bool = False,
        max_samples: int = 50,
        max_solver_iters: int = 60,
        local_point: ArrayLike | None = None,
        pos_mask: Sequence[bool] = _ALL,
        rot_mask: Sequence[bool] = _ALL,
        avoid_collision: bool = False,
    ) -> Any:
        """All of the entity's coordinates that put a link at a position, an orientation or both.

        It moves nothing, and prefers the solution nearest to `init_qpos` (the present pose by
        default). Rows that fail start again, up to `max_samples` times in all, and in the end give
        their best effort. After the coordinates come, if asked for, what is left to the target
        (metres, then a rotation vector), and whether that is within the tolerances.

        `pos` is that of `local_point`, along the world's axes in `pos_mask`. A `rot_mask` of one
        axis aligns only that axis of the link. With `avoid_collision`, a pose that collides fails.
        """
        found = self.inverse_kinematics_multilink(
            [link],
            [pos],
            [quat],
            init_qpos,
            dofs_idx_local,
            respect_joint_limit,
            pos_tol,
            rot_tol,
            True,
            envs_idx,
            return_success=True,
            max_samples=max_samples,
            max_solver_iters=max_solver_iters,
            local_points=[local_point],
            pos_mask=pos_mask,
            rot_mask=rot_mask,
            avoid_collision=avoid_collision,
        )
        return asked_for(found[0], (found[1][..., 0, :], return_error), (found[2], return_success))

    def inverse_kinematics_multilink(
        self,
        links: Sequence[Link | Site],
        poss: Sequence[ArrayLike | None] | None = None,
        quats: Sequence[ArrayLike | None] | None = None,
        init_qpos: ArrayLike | None = None,
        dofs_idx_local: Indices = None,
        respect_joint_limit: bool = True,
        pos_tol: float = 5e-4,
        rot_tol: float = 5e-3,
        return_error: bool = False,
        envs_idx: Indices = None,
        *,
        return_success: bool = False,
        max_samples: int = 50,
        max_solver_iters: int = 60,
        local_points: Sequence[ArrayLike | None] | None = None,
        pos_mask: Sequence[bool] = _ALL,
        rot_mask: Sequence[bool] = _ALL,
        avoid_collision: bool = False,
    ) -> Any:
        """As `inverse_kinematics`, for several links at once. The error is (n_links, 6).

        `poss`, `quats` and `local_points` have an entry for each link, which may be None.
        """
        world, is_direct = self._world, np.array_equal(max_samples, 1) and not avoid_collision
        selection = (world.choose if is_direct else world.select)(envs_idx)
        simulation = world.simulation
        if not (isinstance(links, Sequence) and 1 <= len(links) <= MOST_TARGETS):
            raise ConfigError(f"links must be a list of 1 to {MOST_TARGETS} links, got {links!r}")
        for name, tolerance in (("pos_tol", pos_tol), ("rot_tol", rot_tol)):
            if not (isinstance(tolerance, Real) and 1e-15 <= tolerance < np.inf):
                raise ConfigError(f"{name} must be a finite number above 0, got {tolerance!r}")
        for name, count in (("max_samples", max_samples), ("max_solver_iters", max_solver_iters)):
            if not (isinstance(count, Integral) and 1 <= count <= _MOST_TRIES):
                raise ConfigError(f"{name} must be from 1 to {_MOST_TRIES}, got {count!r}")
        lists = {"poss": poss, "quats": quats, "local_points": local_points}
        entries = zip(links, *(_one_each(*each, len(links)) for each in lists.items()), strict=True)
        masks = _mask("pos_mask", pos_mask), _mask("rot_mask", rot_mask)
        targets = [self._target(selection, masks, *entry) for entry in entries]
        start = (simulation.fetch if is_direct else simulation.read)(Data.qpos, selection.envs)
        coordinates = like(start, np.asarray(self._rows.coordinates, np.int32))
        if init_qpos is not None:
            take = selection.pass_on if is_direct else selection.take
            given = like(start, take("init_qpos", init_qpos, len(coordinates)))
            start[:, coordinates] = namespace(start).astype(given, start.dtype)
        if avoid_collision:
            robot = Robot(
                self._rows.name, self._rows, explored_dofs(simulation.model, self._dofs(None), 0)
            )
            gauge = gauge_for(simulation, robot, selection.indices, 0.0)

        def collides(rows: Ints, qpos: Floats) -> Array:
            return np.asarray((gauge.distances(rows, qpos[:, coordinates]) < 0).any(axis=1))

        request = Request(
            envs=selection.envs if is_direct else selection.indices,
            targets=targets,
            start=start,
            dofs=self._dofs(dofs_idx_local),
            respect_limits=bool(respect_joint_limit),
            tolerances=(pos_tol, rot_tol),
            attempts=max_samples,
            iterations=max_solver_iters,
            collides=collides if avoid_collision else None,
        )
        qpos, error, success = solve(simulation, request)
        qpos, error, success = map(selection.give, (qpos[:, coordinates], error, success))
        return asked_for(qpos, (error, return_error), (success, return_success))

    def _target(
        self,
        selection: Selection,
        masks: tuple[Floats, Floats],
        link: Any,
        pos: Any,
        quat: Any,
        local_point: Any,
    ) -> Target:
        (body, point, turn), (pos_mask, rot_mask) = self._frame(link, local_point, selection), masks
        if rot_mask.sum() == 2:
            raise ConfigError(
                "rot_mask must have one axis, or all three: two aligned axes fix the third"
            )
        if pos is not None:
            pos = selection.pass_on("pos", pos, 3)
        if quat is not None:
            quat = unit_quats("quat", selection.pass_on("quat", quat, 4))
            quat = quat_multiply(quat, quat_inverse(turn)) if rot_mask.any() else None
        if (pos is None or not pos_mask.any()) and quat is None:
            raise ConfigError(
                "inverse_kinematics needs a target: give pos, quat or both, not all masked"
            )
        axis = quats_rotate(turn, rot_mask * (rot_mask.sum() == 1))
        return Target(body, point, axis, pos, quat, pos_mask)

    def _frame(
        self, link: Any, local_point: Any, selection: Selection
    ) -> tuple[int, Floats, Floats]:
        """A body, and in its frame the point and the axes that are meant."""
        model, body, pos, quat = self._world.model, 0, np.zeros(3), np.eye(4)[0]
        if isinstance(link, Link | Site) and link._world is self._world:  # noqa: SLF001
            body = link.idx
            if isinstance(link, Site):
                body, pos, quat = (
                    int(model.site.body[body]),
                    model.site.pos[body],
                    model.site.quat[body],
                )
        if not self._carries(body):
            raise ModelError(
                f"expected a link of {self._rows.name!r} or a site on one, got {link!r}; get one "
                "with get_link(name)"
            )
        if local_point is not None:
            arm = quats_rotate(quat, selection.pass_on("local_point", local_point, 3))
            pos = like(arm, pos) + arm
        return body, pos, quat

    def _carries(self, body: int) -> bool:
        while body and body not in self._rows.bodies:
            body = int(self._world.model.body.parent[body])
        return body > 0


def asked_for(result: Array, *extras: tuple[Array, bool]) -> Any:
    """The result alone, or a tuple of it and those extras that are wanted."""
    wanted = [extra for extra, is_wanted in extras if is_wanted]
    return (result, *wanted) if wanted else result


def _one_each(name: str, given: Any, count: int) -> list[Any]:
    if given is None:
        return [None] * count
    if not (hasattr(given, "__len__") and len(given) == count):
        raise ShapeError(f"{name} must have an entry for each of the {count} links")
    return list(given)


def _mask(name: str, given: Any) -> Floats:
    mask = as_array(name, given)
    if mask.shape != (3,) or not ((mask == 0) | (mask == 1)).all():
        raise ConfigError(f"{name} must be three booleans, for x, y and z, got {given!r}")
    return mask.astype(float)
