"""The handle to a robot or a shape in a scene."""

from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.arrays import (
    Array,
    Indices,
    alike,
    at_least,
    like,
    namespace,
    refused,
    resolve_indices,
)
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ConfigError, ModelError, ShapeError
from lavender_taichi.core.locking import synchronized
from lavender_taichi.core.validation import suggest
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Command, Data
from lavender_taichi.kernels.language import HUGE
from lavender_taichi.model.tables import EntityRows
from lavender_taichi.scene.built import measures
from lavender_taichi.scene.built.bounds import bounds
from lavender_taichi.scene.description.numbering import Outline
from lavender_taichi.scene.handles.accessors import of_dofs
from lavender_taichi.scene.handles.parts import Handles, Joint, Link
from lavender_taichi.scene.handles.planning import Planning
from lavender_taichi.scene.selection import Selection


@synchronized
class Entity(Planning):
    """What `Scene.add_entity` returns. Its names and indices are known before the scene is built.

    Each array has a leading dimension of environments if the scene has one, and `*_idx_local`
    picks among the entity's own dofs, coordinates or links. Setting a position clips nothing, and
    stops the entity unless `zero_velocity` is false. A command is in joint units and stays until it
    is replaced. It takes its dofs from the file's actuators until `Scene.set_ctrl`.
    """

    def __init__(self, handles: Handles, host: int | None) -> None:
        """`host` is its place among the imported entities, or None for the builder's own."""
        self._world, self._description = handles.world, handles.description
        self._handles, self._host, self._lock = handles, host, handles.world.lock
        self._listed: dict[Kind, tuple[Outline, tuple[Any, ...]]] = {}

    def __repr__(self) -> str:
        return f"<Entity {self.name!r}: {self.n_links} links, {self.n_dofs} dofs>"

    @property
    def name(self) -> str:
        """It is unique in its scene."""
        return self._description.blueprint.entity_name(self._host)

    @property
    def links(self) -> tuple[Link, ...]:
        """In the order of `links_idx_local`, parents first."""
        return self._parts("link")

    @property
    def joints(self) -> tuple[Joint, ...]:
        """In the order of its dofs and coordinates."""
        return self._parts("joint")

    @property
    def n_links(self) -> int:
        """The length of `links`."""
        return len(self._outline.keys["link"])

    @property
    def n_dofs(self) -> int:
        """Its number of velocities: 1 for a hinge or a slide, 3 for a ball, 6 if free."""
        return self._outline.dof_starts[-1]

    @property
    def n_qs(self) -> int:
        """Its number of coordinates: `n_dofs`, and one more for each quaternion."""
        return self._outline.coordinate_starts[-1]

    def get_link(self, name: str) -> Link:
        """One of `links`, by its name."""
        return cast(Link, self._find("link", name))

    def get_joint(self, name: str) -> Joint:
        """One of `joints`, by its name."""
        return cast(Joint, self._find("joint", name))

    def attach(self, parent: "Entity", link_name: str) -> None:
        """Mount it on a link of `parent`, before `build`. Its morph's pose is then in that frame.

        A free base loses its joint. Each entity keeps its other dofs, its names and its calls.
        """
        if self._world.built:
            raise ConfigError("attach must come before build(); after it, call scene.add_weld")
        if not (isinstance(parent, Entity) and parent._world is self._world):  # noqa: SLF001
            raise ModelError(f"attach: expected an entity of this scene, got {parent!r}")
        if self._host is None:
            raise ModelError("attach: the builder's parts are mounted by joints, such as `fixed`")
        self._description.attach(self._host, parent.get_link(link_name)._entry)  # noqa: SLF001

    def get_links_pos(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_links, 3) the links' origins in the world, in metres."""
        return self._get_links(Data.body_pos, links_idx_local, envs_idx)

    def get_links_quat(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_links, 4) the links' orientations in the world, as wxyz."""
        return self._get_links(Data.body_quat, links_idx_local, envs_idx)

    def get_links_vel(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_links, 3) the velocities of the links' origins, in m/s and world axes."""
        return self._get_links(Data.link_velocity, links_idx_local, envs_idx)

    def get_links_ang(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_links, 3) the links' angular velocities, in rad/s and world axes."""
        return self._get_links(Data.link_spin, links_idx_local, envs_idx)

    def get_qpos(self, qs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_qs,) its joint coordinates: metres, radians and wxyz quaternions."""
        return self._world.get(Data.qpos, envs_idx, self._coordinates(qs_idx_local))

    def set_qpos(
        self,
        qpos: ArrayLike,
        qs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        zero_velocity: bool = True,
    ) -> None:
        """(n_qs,) as `get_qpos`, or only those of `qs_idx_local`."""
        selection, rows = self._world.choose(envs_idx), self._coordinates(qs_idx_local)
        if qs_idx_local is None:
            values = selection.pass_on("qpos", qpos, len(rows))
        else:
            given = selection.pass_on("qpos", qpos, len(rows))
            values = self._world.simulation.fetch(Data.qpos, selection.envs, self._rows.coordinates)
            columns = like(values, np.searchsorted(self._rows.coordinates, rows))
            values[:, columns] = namespace(values).astype(like(values, given), values.dtype)
        self._world.set_qpos(values, selection, self._rows.coordinates)
        self._stop_if(zero_velocity, selection)

    def get_dofs_position(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_dofs,) in metres and radians. A ball or free joint has a rotation vector."""
        local = self._local_dofs(dofs_idx_local)
        if (coordinates := self._plain_coordinates(local)) is not None:
            return self._world.get(Data.qpos, envs_idx, coordinates)
        selection = self._world.select(envs_idx)
        return selection.give(self._dof_positions(self._read_qpos(selection))[:, local])

    def set_dofs_position(
        self,
        position: ArrayLike,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        zero_velocity: bool = True,
    ) -> None:
        """(n_dofs,) as `get_dofs_position`. It moves them at once, and commands nothing."""
        selection, local = self._world.choose(envs_idx), self._local_dofs(dofs_idx_local)
        if (coordinates := self._plain_coordinates(local)) is not None:
            values = selection.pass_on("position", position, len(local))
            self._world.simulation.write(Data.qpos, values, selection.envs, coordinates)
            self._world.simulation.clear_warm_starts(selection.envs)
            self._stop_if(zero_velocity, selection)
            return
        selection = self._world.select(envs_idx)
        values, qpos = selection.take("position", position, len(local)), self._read_qpos(selection)
        positions = self._dof_positions(qpos)
        positions[:, local] = values
        for joint in self.joints:
            dofs, columns = joint.dofs_idx_local, joint.qs_idx_local
            linear = len(dofs) - 3 * (len(dofs) > 1)
            qpos[:, columns[:linear]] = positions[:, dofs[:linear]]
            if np.isin(dofs[linear:], local).any():
                qpos[:, columns[linear:]] = _quats_of(positions[:, dofs[linear:]])
        self._world.set_qpos(qpos, selection, self._rows.coordinates)
        self._stop_if(zero_velocity, selection)

    def get_dofs_velocity(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_dofs,) in m/s and rad/s.

        A free joint's linear velocity is in world axes, and its angular one in the link's.
        """
        return self._world.get(Data.qvel, envs_idx, self._dofs(dofs_idx_local))

    def set_dofs_velocity(
        self, velocity: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        """(n_dofs,) as `get_dofs_velocity`."""
        self._world.set(Data.qvel, "velocity", velocity, envs_idx, self._dofs(dofs_idx_local))

    def get_pos(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """(3,) the position of its first link, in metres."""
        return self._base().get_pos(envs_idx)

    def get_quat(self, envs_idx: Indices = None, *, relative: bool = False) -> Array:
        """(4,) the orientation of its first link, as wxyz."""
        return self._base().get_quat(envs_idx)

    def get_vel(self, envs_idx: Indices = None) -> Array:
        """(3,) the velocity of its first link's origin, in m/s and world axes."""
        return self._base().get_vel(envs_idx)

    def get_ang(self, envs_idx: Indices = None) -> Array:
        """(3,) the angular velocity of its first link, in rad/s and world axes."""
        return self._base().get_ang(envs_idx)

    def set_pos(
        self, pos: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Move the first link. Without a free joint this moves its mount, which a reset keeps."""
        self._base().set_pos(pos, envs_idx, zero_velocity=False)
        self._stop_if(zero_velocity, self._world.choose(envs_idx))

    def set_quat(
        self, quat: ArrayLike, envs_idx: Indices = None, *, zero_velocity: bool = True
    ) -> None:
        """Turn the first link to a wxyz orientation, which is normalised. See `set_pos`."""
        self._base().set_quat(quat, envs_idx, zero_velocity=False)
        self._stop_if(zero_velocity, self._world.choose(envs_idx))

    def control_dofs_position(
        self, position: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        """force = kp (target - position) - kv velocity, within the force range."""
        self._command(Command.POSITION, position, dofs_idx_local, envs_idx)

    def control_dofs_velocity(
        self, velocity: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        """force = kv (target - velocity), within the force range."""
        self._command(Command.VELOCITY, velocity, dofs_idx_local, envs_idx)

    def control_dofs_force(
        self, force: ArrayLike, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        """Apply these forces or torques, in N or N m, within the force range."""
        self._command(Command.FORCE, force, dofs_idx_local, envs_idx)

    def control_dofs_impedance(
        self,
        position: ArrayLike,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        velocity: ArrayLike | None = None,
        force: ArrayLike | None = None,
        kp: ArrayLike | None = None,
        kv: ArrayLike | None = None,
    ) -> None:
        """force + kp (position - q) + kv (velocity - dq/dt), within the force range.

        The gains are those of this command alone, and by default the dofs' own.
        """
        selection, dofs = self._world.choose(envs_idx), self._dofs(dofs_idx_local)
        parts = {"velocity": velocity, "force": force, "kp": kp, "kv": kv}
        law = [
            None
            if given is None
            else at_least(
                0 if name in ("kp", "kv") else -HUGE,
                name,
                selection.pass_on(name, given, len(dofs)),
            )
            for name, given in parts.items()
        ]
        target = selection.pass_on("position", position, len(dofs))
        self._world.command_impedance(target, law, selection, dofs)

    def get_dofs_control_force(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> Array:
        """What commands and actuators applied in the last substep."""
        return self._world.get(Data.control_force, envs_idx, self._dofs(dofs_idx_local))

    get_dofs_kp, set_dofs_kp = of_dofs(Data.kp)
    get_dofs_kv, set_dofs_kv = of_dofs(Data.kv)
    get_dofs_damping, set_dofs_damping = of_dofs(Data.damping)
    get_dofs_armature, set_dofs_armature = of_dofs(Data.armature)
    get_dofs_stiffness, set_dofs_stiffness = of_dofs(Data.stiffness)
    get_dofs_frictionloss, set_dofs_frictionloss = of_dofs(Data.friction_loss, "frictionloss")

    def get_dofs_force_range(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> tuple[Array, Array]:
        """The lower and the upper limits, infinite where there are none."""
        limits = self._world.get(Data.force_range, envs_idx, self._dofs(dofs_idx_local))
        xp = namespace(limits)
        limits = xp.where(abs(limits) >= HUGE, xp.copysign(limits * 0 + np.inf, limits), limits)
        return limits[..., 0::2], limits[..., 1::2]

    def set_dofs_force_range(
        self,
        lower: ArrayLike,
        upper: ArrayLike,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
    ) -> None:
        """The limits on the forces of `control_dofs_*`, in N or N m. They may be infinite.

        Under `set_ctrl` the actuators' own limits hold: see `Actuator.set_strength`.
        """
        selection, dofs = self._world.choose(envs_idx), self._dofs(dofs_idx_local)
        low = selection.pass_on("lower", lower, len(dofs), unbounded=True)
        high = selection.pass_on("upper", upper, len(dofs), unbounded=True)
        low, high = (selection.rows(each + 0) for each in alike(low, high))
        if refused(low, wrong := (low > high) | (low >= HUGE) | (high <= -HUGE)):
            raise ShapeError(
                f"no force lies between a lower limit of {low[wrong][0]:g} and an upper one of "
                f"{high[wrong][0]:g}; give the lower limits first"
            )
        limits = namespace(low).stack([low, high], axis=-1).reshape(selection.count, 2 * len(dofs))
        self._world.simulation.write(Data.force_range, limits, selection.envs, dofs)

    def get_dofs_limit(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> tuple[Array, Array]:
        """The lower and the upper limits of position, infinite where there are none."""
        selection, model = self._world.select(envs_idx), self._world.model
        low, high = model.joint.range[model.dof.joint[self._dofs(dofs_idx_local)]].T
        low, high = (selection.give(selection.rows(each).copy()) for each in (low, high))
        return low, high

    def get_mass_mat(self, envs_idx: Indices = None) -> Array:
        """(n_dofs, n_dofs) the mass matrix in joint space, with the armature."""
        entries = measures.dense_entries(self._world.simulation.plan, self._rows.dofs)
        return self._world.get(Data.mass_matrix, envs_idx, entries, self.n_dofs, self.n_dofs)

    def get_dofs_bias_force(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> Array:
        """The force that would cancel gravity and the Coriolis and centrifugal effects."""
        return self._world.get(Data.bias_force, envs_idx, self._dofs(dofs_idx_local))

    def get_dofs_acceleration(
        self, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> Array:
        """(n_dofs,) in the last substep. It needs `RigidOptions(keep_accelerations=True)`."""
        return self._world.get(self._kept(Data.kept_qacc), envs_idx, self._dofs(dofs_idx_local))

    def get_dofs_force(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_dofs,) the net force in the last substep: the mass matrix times the accelerations."""
        return self._world.get(self._kept(Data.kept_force), envs_idx, self._dofs(dofs_idx_local))

    def get_links_acc(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_links, 3) of the links' origins in the last substep, in m/s² and world axes."""
        return self._get_links(self._kept(Data.kept_link_acceleration), links_idx_local, envs_idx)

    def get_dofs_invweight(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        """(n_dofs,) the inverse inertias in the first pose, which scale soft constraints."""
        return self._world.get(Data.dof_invweight, envs_idx, self._dofs(dofs_idx_local))

    def get_bounds(self, envs_idx: Indices = None) -> Array:
        """(2, 3) the lowest and the highest corner of the box round its shapes that can collide."""
        selection, simulation = self._world.select(envs_idx), self._world.simulation
        if not len(geoms := self._rows.geoms):
            raise ModelError(f"{self.name!r} has no shape that can touch anything in this scene")
        corners = bounds(simulation, geoms, selection.envs)
        return selection.give(corners.astype(simulation.runtime.dtype(Data.body_pos.kind)))

    def get_contacts(
        self, with_entity: "Entity | None" = None, envs_idx: Indices = None
    ) -> dict[str, Array]:
        """The contacts of the last substep, as padded arrays.

        The keys are `valid`, `link_a`, `link_b` (each a `Link.idx`), `position`, `normal` (from a
        to b), `distance` (negative where they overlap), `depth` (its negative) and `force` (on b).
        """
        selection = self._world.choose(envs_idx)
        is_ours = isinstance(with_entity, Entity) and with_entity._world is self._world  # noqa: SLF001
        if not (with_entity is None or is_ours):
            raise ModelError(f"with_entity must be an entity of this scene, got {with_entity!r}")
        other = with_entity._rows if with_entity else None  # noqa: SLF001
        found = measures.contacts(self._world.simulation, selection.envs, self._rows, other)
        return {name: selection.give(values) for name, values in found.items()}

    def get_links_net_contact_force(self, envs_idx: Indices = None) -> Array:
        """(n_links, 3) the sum of the last substep's contact forces, in N and world axes."""
        return self._get_links(Data.link_contact_force, None, envs_idx)

    @property
    def _number(self) -> int:
        return self._description.numbering.number(self._host)

    @property
    def _outline(self) -> Outline:
        return self._description.numbering.outline(self._host)

    @property
    def _rows(self) -> EntityRows:
        return self._world.model.entities[self._number]

    def _dofs(self, dofs_idx_local: Indices) -> Ints:
        return self._pick("dofs_idx_local", dofs_idx_local, self._rows.dofs, "dofs")

    def _pick(self, name: str, local: Indices, rows: range | Ints, what: str) -> Ints:
        if local is None:
            return np.array(rows, np.int32)
        places = resolve_indices(name, local, len(rows), f"{what} in {self.name!r}")
        return places + rows.start if isinstance(rows, range) else rows[places]

    def _get_links(self, field: Field[Any], links_idx_local: Indices, envs_idx: Indices) -> Array:
        bodies = self._pick("links_idx_local", links_idx_local, self._rows.bodies, "links")
        return self._world.get(field, envs_idx, bodies, len(bodies), field.width)

    def _parts(self, kind: Kind) -> tuple[Any, ...]:
        outline, blueprint = self._outline, self._description.blueprint
        if kind not in self._listed or self._listed[kind][0] is not outline:
            entries = (blueprint.within(kind, self._host, key) for key in outline.keys[kind])
            self._listed[kind] = outline, tuple(self._handles.of(each) for each in entries if each)
        return self._listed[kind][1]

    def _find(self, kind: Kind, name: str) -> Any:
        blueprint = self._description.blueprint
        entry = blueprint.within(kind, self._host, name) if isinstance(name, str) else None
        if entry and entry.is_visible:
            return self._handles.of(entry)
        entries = (blueprint.within(kind, self._host, key) for key in self._outline.keys[kind])
        names = [each.name for each in entries if each and each.is_visible]
        advice = suggest(name, names) if names else f"it has no named {kind}s"
        raise ModelError(f"{self.name!r} has no {kind} named {name!r}; {advice} (see its .{kind}s)")

    def _kept(self, field: Field[Any]) -> Field[Any]:
        if not self._world.model.physics.keep_accelerations:
            raise ConfigError("accelerations are kept with RigidOptions(keep_accelerations=True)")
        return field

    def _base(self) -> Link:
        if not self.links:
            raise ModelError(f"{self.name!r} has no links, so it has no pose of its own")
        return self.links[0]

    def _stop_if(self, wanted: bool, selection: Selection) -> None:
        if wanted:
            dofs = self._rows.dofs
            self._world.simulation.write(Data.qvel, np.zeros(len(dofs)), selection.envs, dofs)

    def _plain_coordinates(self, local_dofs: Ints) -> Ints | None:
        """The coordinates of some dofs, if they all belong to hinges and slides."""
        model = self._world.model
        joints = model.dof.joint[self._rows.dofs][local_dofs]
        plain = (model.joint.type[joints] >= JointType.SLIDE).all()
        return model.joint.qpos_start[joints] if plain else None

    def _coordinates(self, qs_idx_local: Indices) -> Ints:
        return self._pick("qs_idx_local", qs_idx_local, self._rows.coordinates, "coordinates")

    def _local_dofs(self, dofs_idx_local: Indices) -> Ints:
        return self._pick("dofs_idx_local", dofs_idx_local, range(self.n_dofs), "dofs")

    def _read_qpos(self, selection: Selection) -> Array:
        return self._world.simulation.read(Data.qpos, selection.envs, self._rows.coordinates)

    def _dof_positions(self, qpos: Array) -> Array:
        positions = np.empty((len(qpos), self.n_dofs), qpos.dtype)
        for joint in self.joints:
            dofs, coordinates = joint.dofs_idx_local, joint.qs_idx_local
            linear = len(dofs) - 3 * (len(dofs) > 1)
            positions[:, dofs[:linear]] = qpos[:, coordinates[:linear]]
            if len(dofs) > 1:
                positions[:, dofs[linear:]] = _rotation_vectors(qpos[:, coordinates[linear:]])
        return positions

    def _command(
        self, command: Command, target: ArrayLike, dofs_idx_local: Indices, envs_idx: Indices
    ) -> None:
        selection, dofs = self._world.choose(envs_idx), self._dofs(dofs_idx_local)
        values = selection.pass_on(command.name.lower(), target, len(dofs))
        self._world.command(command, values, selection, dofs)


def _rotation_vectors(quats: Array) -> Array:
    from scipy.spatial.transform import Rotation

    if not len(quats):
        return quats[:, 1:]
    return np.asarray(Rotation.from_quat(np.roll(quats, -1, axis=1)).as_rotvec())


def _quats_of(rotation_vectors: Array) -> Array:
    from scipy.spatial.transform import Rotation

    if not len(rotation_vectors):
        return np.empty((0, 4))
    return np.roll(Rotation.from_rotvec(rotation_vectors).as_quat(), 1, axis=1)
