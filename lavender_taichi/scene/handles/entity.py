"""The handle to a robot or a shape in a scene."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.core.errors import ConfigError, ModelError
from lavender_taichi.engine import inverse_kinematics
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built import measures
from lavender_taichi.scene.handles.entity_control import EntityControl
from lavender_taichi.scene.handles.entity_state import EntityState
from lavender_taichi.scene.handles.parts import Link
from lavender_taichi.scene.selection import Array, Indices, unit_quats

_MOST_TRIES = 10_000


class Entity(EntityState, EntityControl):
    """What `Scene.add_entity` returns."""

    def get_jacobian(self, link: Link, envs_idx: Indices = None) -> Array:
        """(6, n_dofs): the velocity of the link's origin, then its angular one, in world axes."""
        self._world.simulation.write(Data.asked_link, [self._body_of(link)])
        columns = self._world.get(Data.link_jacobian, envs_idx, self._rows.dofs, self.n_dofs, 6)
        return columns.swapaxes(-1, -2)

    def get_mass_mat(self, envs_idx: Indices = None) -> Array:
        entries = measures.dense_entries(self._world.simulation.plan, self._rows.dofs)
        return self._world.get(Data.mass_matrix, envs_idx, entries, self.n_dofs, self.n_dofs)

    def get_dofs_bias_force(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> Array:
        """The force that would cancel gravity and the Coriolis and centrifugal effects."""
        return self._world.get(Data.bias_force, envs_idx, self._dofs(dofs_idx_local))

    def get_contacts(
        self, with_entity: "Entity | None" = None, envs_idx: Indices = None
    ) -> dict[str, Array]:
        """The contacts of the last substep, as padded arrays.

        The keys are `valid`, `link_a`, `link_b` (each a `Link.idx`), `position`, `normal` (from a
        to b), `distance` (negative where they overlap), `depth` (its negative) and `force` (on b).
        """
        selection = self._world.select(envs_idx)
        if with_entity is not None and getattr(with_entity, "_world", None) is not self._world:
            raise ModelError(f"with_entity must be an entity of this scene, got {with_entity!r}")
        other = with_entity._rows if with_entity else None
        found = measures.contacts(self._world.simulation, selection.envs, self._rows, other)
        return {name: selection.give(values) for name, values in found.items()}

    def get_links_net_contact_force(self, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.link_contact_force, None, envs_idx)

    def inverse_kinematics(
        self,
        link: Link,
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
    ) -> Any:
        """All of the entity's coordinates that put a link at a position, an orientation or both.

        It moves nothing, and prefers the solution nearest to `init_qpos` (the present pose by
        default). Rows that fail start again, up to `max_samples` times in all, and in the end give
        their best effort. After the coordinates come, if asked for, what is left to the target
        (metres, then a rotation vector), and whether that is within the tolerances.
        """
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        if pos is None and quat is None:
            raise ConfigError("inverse_kinematics needs a target: give pos, quat or both")
        for name, tolerance in (("pos_tol", pos_tol), ("rot_tol", rot_tol)):
            if not (isinstance(tolerance, Real) and 1e-15 <= tolerance < np.inf):
                raise ConfigError(f"{name} must be a finite number above 0, got {tolerance!r}")
        for name, count in (("max_samples", max_samples), ("max_solver_iters", max_solver_iters)):
            if not (isinstance(count, Integral) and 1 <= count <= _MOST_TRIES):
                raise ConfigError(f"{name} must be from 1 to {_MOST_TRIES}, got {count!r}")
        start, coordinates = simulation.read(Data.qpos, selection.envs), self._rows.coordinates
        if init_qpos is not None:
            start[:, coordinates] = selection.take("init_qpos", init_qpos, self.n_qs)
        request = inverse_kinematics.Request(
            envs=selection.indices,
            body=self._body_of(link),
            pos=None if pos is None else selection.take("pos", pos, 3),
            quat=None if quat is None else unit_quats("quat", selection.take("quat", quat, 4)),
            start=start,
            dofs=self._dofs(dofs_idx_local),
            respect_limits=bool(respect_joint_limit),
            tolerances=(pos_tol, rot_tol),
            attempts=max_samples,
            iterations=max_solver_iters,
        )
        qpos, error, success = inverse_kinematics.solve(simulation, request)
        wanted = [
            qpos[:, coordinates],
            *[error] * bool(return_error),
            *[success] * bool(return_success),
        ]
        results = tuple(selection.give(values) for values in wanted)
        return results if len(results) > 1 else results[0]
