"""The handle to a rigid body: its motion, its parameters, and the forces that users put on it."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.compiler.contacts.partners import LEAST_FRICTION
from lavender_taichi.compiler.rows import clamped_solimp
from lavender_taichi.core.arrays import (
    Array,
    Indices,
    alike,
    at_most,
    is_tensor,
    like,
    namespace,
    refused,
)
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ModelError, ShapeError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.masks import Mask
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.engine.backends.batch import Envs
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model import abilities
from lavender_taichi.model.abilities import Key
from lavender_taichi.scene.built import resizing, variants
from lavender_taichi.scene.handles.accessors import of_part
from lavender_taichi.scene.handles.handle import Numbered
from lavender_taichi.scene.selection import Selection, unit_quats
from lavender_taichi.spec.parts import GeomSpec, SurfaceSpec, Vector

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

    def get_variant(self, envs_idx: Indices = None) -> Array:
        """Which of its list of morphs it is, from 0."""
        return self._get(Data.body_variant, envs_idx)

    def set_variant(self, variant: ArrayLike, envs_idx: Indices = None) -> None:
        """Make it another of its list of morphs, with that one's shape, mass and inertia."""
        selection, chosen = self._checked(Data.body_variant.key, variant, envs_idx)
        variants.choose(self._world.simulation, self.idx, chosen[:, 0], selection.envs)

    def get_mass(self, envs_idx: Indices = None) -> Array:
        """In kg."""
        return self._get(Data.body_mass, envs_idx)

    def set_mass(self, mass: ArrayLike, envs_idx: Indices = None) -> None:
        """In kg. The inertia changes in proportion."""
        selection, masses = self._checked(Data.body_mass.key, mass, envs_idx)
        self._world.simulation.write(Data.body_mass, masses, selection.envs, self._rows)
        self._weigh(selection)

    get_com, set_com = of_part(Data.body_com)

    def get_inertia(self, envs_idx: Indices = None) -> Array:
        """The 3 by 3 tensor about the centre of mass, in the link's axes."""
        moments = self._get(Data.body_moments, envs_idx)
        return moments[..., like(moments, _MOMENT_AT)].reshape(*moments.shape[:-1], 3, 3)

    def set_inertia(self, inertia: ArrayLike, envs_idx: Indices = None) -> None:
        """(3, 3) as `get_inertia`, in kg m². It must be that of a real body."""
        abilities.moving(self._world.model, self.idx)
        selection, simulation = self._world.choose(envs_idx), self._world.simulation
        moments = _real_moments(selection.pass_on("inertia", inertia, 3, 3))
        stays = is_tensor(moments) or isinstance(selection.envs, Mask)
        get: Any = simulation.fetch if stays else simulation.read
        masses = get(Data.body_mass, selection.envs, self._rows)
        if refused(masses, masses <= 0):
            raise ModelError(f"the link {self.name!r} has no mass: call set_mass first")
        gyration = like(masses, moments) / masses
        self._set_gyration(at_most(abilities.LONGEST**2, "inertia over mass", gyration), selection)

    def get_friction(self, envs_idx: Indices = None, *, dynamic: bool = False) -> Array:
        """The static coefficient, or the `dynamic` one. Until it is set, its first shape's own."""
        selection = self._world.select(envs_idx)
        own = self._of_first_shape(_frictions, selection)
        geoms = abilities.touching(self._world.model, self.idx)
        chosen = self._world.simulation.read(Data.geom_friction, selection.envs, geoms[:1])
        np.copyto(chosen, own, where=chosen[:, :1] < 0)
        return selection.give(chosen[:, int(bool(dynamic))])

    def set_friction(
        self, friction: ArrayLike, envs_idx: Indices = None, *, dynamic: ArrayLike | None = None
    ) -> None:
        """It then governs all of the link's contacts. Where both sides are set, the larger does."""
        selection, static = self._checked(Data.geom_friction.key, friction, envs_idx)
        sliding = static if dynamic is None else selection.column("dynamic", dynamic)
        static, sliding = alike(static, sliding)
        xp, sliding = namespace(static), sliding + 0  # a copy, as a check may change it
        model, known = self._world.model, {"friction": static, "dynamic_friction": sliding}
        abilities.DYNAMIC_FRICTION.check(model, self.idx, known)
        geoms = abilities.touching(model, self.idx)
        both = xp.clip(xp.concat([static, sliding] * len(geoms), axis=1), LEAST_FRICTION, None)
        self._world.set_parameter(Data.geom_friction, both, selection, geoms)

    def get_sol_params(self, envs_idx: Indices = None) -> Array:
        """(7,) as `set_sol_params`. Until they are set, its first shape's `solref` and `solimp`."""
        selection = self._world.select(envs_idx)
        own = self._of_first_shape(lambda geom: (*geom.solref, *geom.solimp), selection)
        chosen = self._world.simulation.read(Data.body_sol_params, selection.envs, self._rows)
        np.copyto(chosen, own, where=chosen[:, :1] == 0)
        return selection.give(chosen)

    def set_sol_params(self, sol_params: ArrayLike, envs_idx: Indices = None) -> None:
        """(7,) the softness of all of its contacts: MuJoCo's `solref`, and then its `solimp`.

        These are a time constant in seconds, a damping ratio, the least and the greatest impedance,
        a width in metres, a midpoint and a power. They are clamped as a file's are: the time
        constant to two substeps or more. Where both sides are set, their mean governs.
        """
        selection, values = self._checked(Data.body_sol_params.key, sol_params, envs_idx)
        physics, xp = self._world.model.physics, namespace(values)
        values = xp.astype(values, xp.float64)
        least = like(values, [2 * physics.timestep * physics.safe_solref, 0.0])
        parts = xp.maximum(values[..., :2], least), clamped_solimp(values[..., 2:])
        values = xp.concat(parts, axis=-1)
        self._world.set_parameter(Data.body_sol_params, values, selection, self._rows)

    def get_size(self, envs_idx: Indices = None) -> dict[str, Array]:
        """The arguments of `set_size` that its shape has."""
        selection = self._world.choose(envs_idx)
        sizes = resizing.read_size(self._world.simulation, self.idx, selection)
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
        selection, simulation = self._world.choose(envs_idx), self._world.simulation
        given = {"size": size, "radius": radius, "length": length}
        gyration = resizing.resize(simulation, self.idx, given, selection)
        if simulation.model.body.last_dof[self.idx] >= 0:
            self._set_gyration(
                gyration[:, like(gyration, _ROWS), like(gyration, _COLUMNS)], selection
            )

    def get_present(self, envs_idx: Indices = None) -> Array:
        """False where `set_present` has taken it away."""
        return self._get(Data.body_absent, envs_idx) == 0  # type: ignore[no-any-return]

    def set_present(self, present: ArrayLike, envs_idx: Indices = None) -> None:
        """An absent link, with all that it carries, stands still and is neither felt nor seen."""
        selection, flags = self._checked(Key("present", needs=abilities.root), present, envs_idx)
        simulation = self._world.simulation
        bodies = range(self.idx, simulation.plan.topology.subtree_end[self.idx])
        gone = namespace(flags).tile(1 - flags, (1, len(bodies)))
        simulation.write(Data.body_absent, gone, selection.envs, bodies)
        xp = namespace(absent := simulation.fetch(Data.body_absent, selection.envs))
        simulation.write(Data.any_absent, xp.max(absent, axis=1, keepdims=True), selection.envs)
        self._stop(selection.where(flags[:, 0] == 0))

    def set_pos(
        self, pos: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Move a free link; or the mount of one that is not, which a reset keeps."""
        selection = self._select(abilities.root, envs_idx)
        self._place(Data.base_pos, selection.pass_on("pos", pos, 3), selection, zero_velocity)

    def set_quat(
        self, quat: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Turn it to a wxyz orientation, which is normalised. See `set_pos`."""
        selection = self._select(abilities.root, envs_idx)
        quats = unit_quats("quat", selection.pass_on("quat", quat, 4))
        self._place(Data.base_quat, quats, selection, zero_velocity)

    def set_vel(self, vel: ArrayLike, envs_idx: Indices = None) -> None:
        """(3,) the velocity of a free link's origin, in m/s."""
        dofs = abilities.free(self._world.model, self.idx)
        self._world.set(Data.qvel, "vel", vel, envs_idx, dofs[:3])

    def set_ang(self, ang: ArrayLike, envs_idx: Indices = None) -> None:
        """(3,) the angular velocity of a free link, in rad/s and world axes."""
        dofs, selection = abilities.free(self._world.model, self.idx), self._world.choose(envs_idx)
        spin, simulation = selection.pass_on("ang", ang, 3), self._world.simulation
        quat = simulation.fetch(Data.body_quat, selection.envs, self._rows)
        inverse = quat * like(quat, [1, -1, -1, -1])
        simulation.write(Data.qvel, quats_rotate(inverse, spin), selection.envs, dofs[3:])

    def set_external_force(
        self,
        force: ArrayLike = (0.0, 0.0, 0.0),
        torque: ArrayLike = (0.0, 0.0, 0.0),
        envs_idx: Indices = None,
    ) -> None:
        """At the centre of mass, in world axes. Both stay until they are replaced."""
        selection, simulation = self._select(abilities.moving, envs_idx), self._world.simulation
        parts = alike(selection.pass_on("torque", torque, 3), selection.pass_on("force", force, 3))
        wrench = namespace(parts[0]).concat(list(map(selection.rows, parts)), axis=1)
        simulation.write(Data.external_wrench, wrench, selection.envs, self._rows)
        simulation.write(Data.any_external, [1], selection.envs)

    def _select(self, needs: Callable[..., object], envs_idx: Indices) -> Selection:
        needs(self._world.model, self.idx, "pose", {})
        return self._world.choose(envs_idx)

    def _place(self, mount: Field[Any], values: Floats, selection: Selection, stop: bool) -> None:
        """By its free joint, or else by its `base_pos` or `base_quat`."""
        simulation, body = self._world.simulation, self.idx
        if (joint := abilities.free_joint(simulation.model, body)) is None:
            simulation.write(mount, values, selection.envs, simulation.plan.topology.base[[body]])
        else:
            first = simulation.model.joint.qpos_start[joint] + 3 * (mount is Data.base_quat)
            simulation.write(Data.qpos, values, selection.envs, range(first, first + mount.width))
        (self._stop if stop else simulation.clear_warm_starts)(selection.envs)

    def _of_first_shape(self, read: Callable[[GeomSpec], Vector], selection: Selection) -> Floats:
        """Of those that can touch anything, in each environment."""
        abilities.touching(self._world.model, self.idx)
        entity = self._description.spec.entities[self._entity_number]
        geoms = entity.bodies[self.idx_local + 1].geoms
        ranked = sorted(geoms, key=lambda geom: not (geom.contype or geom.conaffinity))
        first = {geom.variant: geom for geom in reversed(ranked)}
        chosen = self._world.simulation.read(Data.body_variant, selection.envs, self._rows)
        return np.take([read(first[variant]) for variant in sorted(first)], chosen[:, 0], axis=0)

    def _set_gyration(self, gyration: Floats, selection: Selection) -> None:
        self._world.simulation.write(Data.body_gyration, gyration, selection.envs, self._rows)
        self._weigh(selection)

    def _weigh(self, selection: Selection) -> None:
        """From stored numbers alone, so that the result does not depend on earlier values."""
        simulation, at = self._world.simulation, (selection.envs, self._rows)
        moments = simulation.fetch(Data.body_gyration, *at) * simulation.fetch(Data.body_mass, *at)
        simulation.write(Data.body_moments, moments, *at)
        simulation.reweigh(selection.envs)

    def _stop(self, envs: Envs) -> None:
        simulation = self._world.simulation
        body, end = simulation.model.dof.body, simulation.plan.topology.subtree_end[self.idx]
        dofs = range(*np.searchsorted(body, [self.idx, end]))
        simulation.write(Data.qvel, np.zeros(len(dofs)), envs, dofs)
        simulation.clear_warm_starts(envs)


def _frictions(geom: GeomSpec) -> Vector:
    """The static one and the dynamic one."""
    surface = geom.surface or SurfaceSpec(static_friction=geom.friction[0])
    static = 1.0 if surface.static_friction is None else surface.static_friction
    return static, static if surface.dynamic_friction is None else surface.dynamic_friction


def _real_moments(tensors: Any) -> Any:
    """The six of each. Eigenvalues would make PyTorch wait for its device."""
    xp, rows, columns = namespace(tensors), like(tensors, _ROWS), like(tensors, _COLUMNS)
    tensors = xp.astype(tensors, xp.float64)
    moments = tensors[..., rows, columns]
    slack = 1e-5 * xp.max(abs(moments), axis=-1, keepdims=True)
    if refused(moments, ~(abs(moments - tensors[..., columns, rows]) <= slack)):
        raise ShapeError("inertia must be symmetric; for three moments, give np.diag(moments)")
    half_trace = (xp.sum(moments[..., :3], axis=-1, keepdims=True) + 3 * slack) / 2
    spread = half_trace * like(moments, [1.0, 1, 1, 0, 0, 0]) - moments  # of the mass, in space
    if refused(moments, ~(_is_positive_definite(moments) & _is_positive_definite(spread))):
        raise ShapeError(
            "no real body has that inertia: its principal moments must be positive, and none may "
            "exceed the sum of the others"
        )
    return moments


def _is_positive_definite(moments: Any) -> Any:
    """By the signs of Cholesky's pivots, each multiplied by the earlier ones."""
    xx, yy, zz, xy, xz, yz = (moments[..., k : k + 1] for k in range(6))
    minor = xx * yy - xy * xy
    return (xx > 0) & (minor > 0) & (minor * (xx * zz - xz * xz) > (xx * yz - xy * xz) ** 2)
