"""The handle to a rigid body: its motion, its parameters, and the forces that users put on it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.compiler.contacts.partners import LEAST_FRICTION
from lavender_taichi.core.arrays import Array, Indices
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.errors import ModelError, ShapeError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.shapes import PRIMITIVES
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built import resizing
from lavender_taichi.scene.handles.handle import Numbered
from lavender_taichi.scene.selection import Selection, at_most, unit_quats

_LEAST_MASS, _MOST_MASS = 1e-12, 1e15
_ROWS, _COLUMNS = (0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)  # of the six moments, in their tensor
_MOMENT_AT = [0, 3, 4, 3, 1, 5, 4, 5, 2]


@synchronized
class Link(Numbered):
    """A rigid body. Its motion is that of its origin, in world coordinates.

    Each array has a leading dimension of environments if the scene has one. `idx` counts from 1,
    since 0 is the world. A reset keeps parameters, and ends external forces.
    """

    @property
    def idx_local(self) -> int:
        """Its place in its entity's `links`."""
        return self._description.numbering.place(self._entry)

    def get_pos(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """(3,) in metres. `relative` is Genesis's, and changes nothing: there is no offset."""
        return self._get(Data.body_pos, envs_idx)

    def get_quat(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """(4,) its orientation, as wxyz."""
        return self._get(Data.body_quat, envs_idx)

    def get_vel(self, envs_idx: Indices = None) -> Array:
        """(3,) the velocity of its origin, in m/s."""
        return self._get(Data.link_velocity, envs_idx)

    def get_ang(self, envs_idx: Indices = None) -> Array:
        """(3,) its angular velocity, in rad/s."""
        return self._get(Data.link_spin, envs_idx)

    def set_color(self, color: ArrayLike | None, envs_idx: Indices = None) -> None:
        """Red, green and blue from 0 to 1, for all of its shapes. None gives back their own."""
        selection = self._world.select(envs_idx)
        values = np.full(3, np.nan) if color is None else selection.take("color", color, 3)
        if ((values < 0) | (values > 1)).any():
            raise ShapeError("color must be red, green and blue from 0 to 1; nothing was changed")
        self._world.visualizer.paint(self.idx, values, selection.indices)

    def get_mass(self, envs_idx: Indices = None) -> Array:
        """In kg."""
        return self._world.get(Data.body_mass, envs_idx, self._row)[..., 0]

    def set_mass(self, mass: ArrayLike, envs_idx: Indices = None) -> None:
        """In kg. The inertia changes in proportion."""
        selection, simulation = self._select_moving(envs_idx), self._world.simulation
        masses = at_most(_MOST_MASS, "mass", selection.column("mass", mass, _LEAST_MASS))
        simulation.write(Data.body_mass, masses, selection.envs, self._row)
        self._set_gyration(
            simulation.read(Data.body_gyration, selection.envs, self._row), selection
        )

    def get_com(self, envs_idx: Indices = None) -> Array:
        """The centre of mass, in the link's frame."""
        return self._world.get(Data.body_com, envs_idx, self._row)

    def set_com(self, com: ArrayLike, envs_idx: Indices = None) -> None:
        """(3,) the centre of mass, in metres in the link's frame. The inertia about it stays."""
        selection, simulation = self._select_moving(envs_idx), self._world.simulation
        centres = at_most(resizing.LONGEST, "com", selection.take("com", com, 3))
        simulation.write(Data.body_com, centres, selection.envs, self._row)
        simulation.reweigh(selection.envs)

    def get_inertia(self, envs_idx: Indices = None) -> Array:
        """The 3 by 3 tensor about the centre of mass, in the link's axes."""
        moments = self._world.get(Data.body_moments, envs_idx, self._row)
        return moments[..., _MOMENT_AT].reshape(*moments.shape[:-1], 3, 3)

    def set_inertia(self, inertia: ArrayLike, envs_idx: Indices = None) -> None:
        """(3, 3) as `get_inertia`, in kg m². It must be that of a real body."""
        selection, simulation = self._select_moving(envs_idx), self._world.simulation
        tensors = _real_inertias(selection.take("inertia", inertia, 3, 3).astype(float))
        masses = simulation.read(Data.body_mass, selection.envs, self._row)
        if not (masses > 0).all():
            raise ModelError(f"the link {self.name!r} has no mass: call set_mass first")
        gyration = tensors[..., _ROWS, _COLUMNS] / masses
        self._set_gyration(at_most(resizing.LONGEST**2, "inertia over mass", gyration), selection)

    def set_friction(
        self, friction: ArrayLike, envs_idx: Indices = None, *, dynamic: ArrayLike | None = None
    ) -> None:
        """It then governs all of the link's contacts. Where both sides are set, the larger does."""
        selection, geoms = self._world.select(envs_idx), self._geoms()
        static = selection.column("friction", friction, 0)
        sliding = static if dynamic is None else selection.column("dynamic", dynamic, 0)
        if (sliding > static).any():
            raise ShapeError(f"the dynamic friction of {self.name!r} cannot be above the static")
        both = np.tile(np.maximum(np.hstack([static, sliding]), LEAST_FRICTION), len(geoms))
        self._world.simulation.write(Data.geom_friction, both, selection.envs, geoms)

    def get_size(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The arguments of `set_size` that its shape has."""
        selection = self._world.select(envs_idx)
        sizes = resizing.read_size(self._world.simulation, self._primitive(), selection)
        return {name: selection.give(values) for name, values in sizes.items()}

    def set_size(
        self,
        size: ArrayLike | None = None,
        envs_idx: Indices = None,
        *,
        radius: ArrayLike | None = None,
        length: ArrayLike | None = None,
    ) -> None:
        """Resize a link that is one primitive: full extents, or a radius and a full length.

        It keeps its mass, and gets the inertia of a uniform solid.
        """
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        given = {"size": size, "radius": radius, "length": length}
        gyration = resizing.resize(simulation, self._primitive(), given, selection)
        if simulation.model.body.last_dof[self.idx] >= 0:
            self._set_gyration(gyration[:, _ROWS, _COLUMNS], selection)

    def get_present(self, envs_idx: Indices = None) -> Array:
        """False where `set_present` has taken it away."""
        absent = self._world.get(Data.body_absent, envs_idx, self._row)
        return absent[..., 0] == 0  # type: ignore[no-any-return]

    def set_present(self, present: ArrayLike, envs_idx: Indices = None) -> None:
        """An absent link, with all that it carries, stands still and is neither felt nor seen."""
        selection, simulation = self._select_root("be absent", envs_idx), self._world.simulation
        flags = selection.column("present", present)
        if not np.isin(flags, (0, 1)).all():
            raise ShapeError(f"present must hold only True and False, got {present!r}")
        bodies = range(self.idx, simulation.plan.topology.subtree_end[self.idx])
        simulation.write(Data.body_absent, np.tile(flags == 0, len(bodies)), selection.envs, bodies)
        absent = simulation.read(Data.body_absent, selection.envs)
        simulation.write(Data.any_absent, absent.max(axis=1, keepdims=True), selection.envs)
        self._stop(selection.indices[flags[:, 0] == 0])

    def set_pos(
        self, pos: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Move a free link; or the mount of one that is not, which a reset keeps."""
        selection = self._select_root("be placed", envs_idx)
        self._world.place(self.idx, Data.base_pos, selection.pass_on("pos", pos, 3), selection)
        if zero_velocity:
            self._stop(selection.envs)

    def set_quat(
        self, quat: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Turn it to a wxyz orientation, which is normalised. See `set_pos`."""
        selection = self._select_root("be turned", envs_idx)
        quats = unit_quats("quat", selection.pass_on("quat", quat, 4))
        self._world.place(self.idx, Data.base_quat, quats, selection)
        if zero_velocity:
            self._stop(selection.envs)

    def set_vel(self, vel: ArrayLike, envs_idx: Indices = None) -> None:
        """(3,) the velocity of a free link's origin, in m/s."""
        selection, dofs = self._world.select(envs_idx), self._free_dofs()[:3]
        values = selection.pass_on("vel", vel, 3)
        self._world.simulation.write(Data.qvel, values, selection.envs, dofs)

    def set_ang(self, ang: ArrayLike, envs_idx: Indices = None) -> None:
        """(3,) the angular velocity of a free link, in rad/s and world axes."""
        selection, dofs = self._world.select(envs_idx), self._free_dofs()[3:]
        spin, simulation = selection.take("ang", ang, 3), self._world.simulation
        w, axis = np.split(simulation.read(Data.body_quat, selection.envs, self._row), [1], axis=1)
        twice = 2 * np.cross(spin, axis)
        simulation.write(Data.qvel, spin + w * twice + np.cross(twice, axis), selection.envs, dofs)

    def set_external_force(
        self,
        force: ArrayLike = (0.0, 0.0, 0.0),
        torque: ArrayLike = (0.0, 0.0, 0.0),
        envs_idx: Indices = None,
    ) -> None:
        """At the centre of mass, in world axes. Both stay until they are replaced."""
        selection, simulation = self._select_moving(envs_idx), self._world.simulation
        parts = selection.take("torque", torque, 3), selection.take("force", force, 3)
        wrench = np.hstack([selection.rows(part) for part in parts])
        simulation.write(Data.external_wrench, wrench, selection.envs, self._row)
        simulation.write(Data.any_external, [1], selection.envs)

    @property
    def _row(self) -> range:
        return range(self.idx, self.idx + 1)

    def _get(self, field: Field[Any], envs_idx: Indices) -> Array:
        row = self.idx
        return self._world.get(field, envs_idx, range(row, row + 1))

    def _select_moving(self, envs_idx: Indices) -> Selection:
        if self._world.model.body.last_dof[self.idx] < 0:
            raise ModelError(f"the link {self.name!r} is static, so no mass or force acts on it")
        return self._world.select(envs_idx)

    def _select_root(self, wish: str, envs_idx: Indices) -> Selection:
        body = self._world.model.body
        if parent := body.parent[self.idx]:
            raise ModelError(
                f"the link {self.name!r} is carried by {body.name[parent]!r}, so it cannot {wish} "
                "by itself: address the root of its tree, or its joints"
            )
        return self._world.select(envs_idx)

    def _free_dofs(self) -> range:
        if (joint := self._world.free_joint(self.idx)) is None:
            raise ModelError(f"the link {self.name!r} is not free: set its joints' velocities")
        first = self._world.model.joint.dof_start[joint]
        return range(first, first + 6)

    def _geoms(self) -> Ints:
        geoms = np.flatnonzero(self._world.model.geom.body == self.idx).astype(np.int32)
        if not len(geoms):
            raise ModelError(
                f"the link {self.name!r} has no shape that can touch anything in this scene, so it "
                "has no size or friction to change; add something for it to touch, such as a plane"
            )
        return geoms

    def _primitive(self) -> int:
        geom, *others = self._geoms()
        if others or self._world.model.geom.type[geom] not in PRIMITIVES:
            raise ModelError(
                f"the link {self.name!r} has no size of its own: it must be one box, sphere, "
                "capsule, cylinder or ellipsoid"
            )
        return int(geom)

    def _set_gyration(self, gyration: Floats, selection: Selection) -> None:
        """From stored numbers alone, so that the result does not depend on earlier values."""
        simulation, at = self._world.simulation, (selection.envs, self._row)
        simulation.write(Data.body_gyration, gyration, *at)
        moments = simulation.read(Data.body_gyration, *at) * simulation.read(Data.body_mass, *at)
        simulation.write(Data.body_moments, moments, *at)
        simulation.reweigh(selection.envs)

    def _stop(self, envs: Ints | None) -> None:
        simulation = self._world.simulation
        body, end = simulation.model.dof.body, simulation.plan.topology.subtree_end[self.idx]
        dofs = range(*np.searchsorted(body, [self.idx, end]))
        simulation.write(Data.qvel, np.zeros(len(dofs)), envs, dofs)
        simulation.clear_warm_starts(envs)


def _real_inertias(tensors: Floats) -> Floats:
    moments = np.linalg.eigvalsh(tensors)
    slack = 1e-5 * np.abs(moments).max(axis=-1)
    if (np.abs(tensors - tensors.swapaxes(-1, -2)).max(axis=(-1, -2)) > slack).any():
        raise ShapeError("inertia must be symmetric; for three moments, give np.diag(moments)")
    low, middle, high = np.moveaxis(moments, -1, 0)
    if ((low <= 0) | (low + middle + slack < high)).any():
        raise ShapeError(
            "no real body has that inertia: its principal moments must be positive, and none may "
            "exceed the sum of the others"
        )
    return tensors
