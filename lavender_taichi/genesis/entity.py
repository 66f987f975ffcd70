"""An entity under Genesis's names, over the library's own, which is its `native`."""

from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np
import torch

from lavender_taichi import morphs
from lavender_taichi.core.arrays import Indices, as_array, resolve_indices
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.validation import suggest
from lavender_taichi.genesis.arguments import require_default
from lavender_taichi.genesis.motion import Motion
from lavender_taichi.genesis.parameters import Parameters, fitted
from lavender_taichi.genesis.parts import RigidGeom, RigidJoint, RigidLink, per_env
from lavender_taichi.genesis.utils import geom
from lavender_taichi.scene import Entity
from lavender_taichi.scene.internals import internals

_OF_DOFS = "kp kv stiffness armature damping frictionloss velocity".split()  # noqa: SIM905
# The library's own calls, whose arguments and results are Genesis's already.
_ALIKE = {
    *(f"get_dofs_{name}" for name in _OF_DOFS),
    *(f"get_dofs_{name}" for name in ("force", "control_force", "force_range", "invweight")),
    *(f"get_links_{name}" for name in ("quat", "ang", "acc", "net_contact_force")),
    *(f"get_{name}" for name in ("qpos", "pos", "quat", "vel", "ang", "mass_mat")),
    *("n_links", "n_dofs", "n_qs"),
}


class UID(str):
    __slots__ = ()

    def short(self) -> str:
        return self[:7]


def _broadcasting(method: str, value: str) -> Callable[..., None]:
    """A setter of dofs, whose first argument is called `value`."""

    def call(self: "RigidEntity", *args: Any, **named: Any) -> None:
        given = dict(zip((value, "dofs_idx_local", "envs_idx"), args, strict=False), **named)
        values, dofs, envs = (given.pop(key, None) for key in (value, "dofs_idx_local", "envs_idx"))
        given.pop("skip_forward", None)
        if given or len(args) > 3 or (values is None and method != "set_dofs_velocity"):
            raise TypeError(f"{method} takes {value}, dofs_idx_local and envs_idx")
        values = self.for_dofs(value, 0.0 if values is None else values, dofs, envs)
        getattr(self.native, method)(values, dofs, envs)

    return call


class RigidEntity(Motion):
    def __init__(self, scene: Any, native: Entity, morph: morphs.Morph, name: str | None) -> None:
        """`morph` is the library's."""
        self.scene, self.native, self.uid = scene, native, UID(uuid4().hex)
        self.world, self.idx = internals(scene.native).world, len(scene.entities)
        self._morph, is_mesh = morph, isinstance(morph, morphs.Mesh)
        file = Path(getattr(morph, "file", ""))
        kind = type(morph).__name__.lower()
        stem = native.name if isinstance(morph, morphs.Robot) else file.stem or kind
        self.name = name or f"{stem}_{self.uid.short()}"
        base = f"{file.name.replace('.', '_') if is_mesh else kind}_baselink"
        self._base_name = "" if isinstance(morph, morphs.Robot) else base
        self.links = [RigidLink(self, link, self._base_name or link.name) for link in native.links]

    def __repr__(self) -> str:
        return f"<RigidEntity {self.name!r}>"

    def __getattr__(self, name: str) -> Any:
        return getattr(self.native, name) if name in _ALIKE else super().__getattr__(name)

    @cached_property
    def joints(self) -> list[RigidJoint]:
        specs = (joint for body in self._bodies for joint in body.joints)
        return [
            RigidJoint(
                self, joint, spec, f"{self._base_name}_joint" if self._base_name else joint.name
            )
            for joint, spec in zip(self.native.joints, specs, strict=True)
        ]

    @property
    def geoms(self) -> list[RigidGeom]:
        """Those that collide. A terrain's has its `height_field` as metadata."""
        heights = getattr(self._morph, "height_field", None)
        metadata = {"height_field": np.array(heights, np.float32)} if heights else {}
        return [
            RigidGeom(link, metadata)
            for link, body in zip(self.links, self._bodies, strict=True)
            for each in body.geoms
            if each.contype or each.conaffinity
        ]

    @cached_property
    def parameters(self) -> Parameters:
        return Parameters(self.world, self.native.links)

    n_joints = property(lambda self: len(self.joints))
    n_geoms = property(lambda self: len(self.geoms))
    base_link = property(lambda self: self.links[0])
    base_joint = property(lambda self: self.joints[0])
    link_start = base_link_idx = property(lambda self: self._start("n_links"))
    dof_start = property(lambda self: self._start("n_dofs"))
    q_start = property(lambda self: self._start("n_qs"))

    def get_link(self, name: str) -> RigidLink:
        return self._find("link", name, self.links)  # type: ignore[no-any-return]

    def get_joint(self, name: str) -> RigidJoint:
        return self._find("joint", name, self.joints)  # type: ignore[no-any-return]

    def attach(self, parent_entity: "RigidEntity", parent_link_name: str | None = None) -> None:
        links = parent_entity.links
        link = parent_entity.get_link(parent_link_name) if parent_link_name else links[-1]
        self.native.attach(parent_entity.native, link.native.name)
        vars(self).pop("joints", None)

    set_dofs_kp = _broadcasting("set_dofs_kp", "kp")
    set_dofs_kv = _broadcasting("set_dofs_kv", "kv")
    set_dofs_stiffness = _broadcasting("set_dofs_stiffness", "stiffness")
    set_dofs_armature = _broadcasting("set_dofs_armature", "armature")
    set_dofs_damping = _broadcasting("set_dofs_damping", "damping")
    set_dofs_frictionloss = _broadcasting("set_dofs_frictionloss", "frictionloss")
    set_dofs_velocity = _broadcasting("set_dofs_velocity", "velocity")
    control_dofs_velocity = _broadcasting("control_dofs_velocity", "velocity")
    control_dofs_force = _broadcasting("control_dofs_force", "force")

    def for_dofs(self, name: str, given: Any, dofs_idx_local: Indices, envs_idx: Indices) -> Any:
        """The library takes whole rows only. A tensor that has them stays where it is."""
        count = len(self._dofs(dofs_idx_local))
        shape = (self.world.select(envs_idx).count, count) if self.world.n_envs else (count,)
        is_whole = getattr(given, "shape", None) in (shape, (count,))
        return given if is_whole else fitted(name, given, *shape)

    def set_dofs_force_range(
        self, lower: Any, upper: Any, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        at = dofs_idx_local, envs_idx
        limits = self.for_dofs("lower", lower, *at), self.for_dofs("upper", upper, *at)
        self.native.set_dofs_force_range(*limits, *at)

    def get_dofs_limit(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Any:
        """Without `envs_idx` they have no batch dimension."""
        limits = self.native.get_dofs_limit(dofs_idx_local, envs_idx)
        return (
            tuple(each[0] for each in limits) if self.world.n_envs and envs_idx is None else limits
        )

    def get_dofs_position(self, dofs_idx_local: Indices = None, envs_idx: Indices = None) -> Any:
        """A ball or a free joint has angles about its own x, y and z."""
        if not len(turns := self._turns(dofs_idx_local)):
            return self.native.get_dofs_position(dofs_idx_local, envs_idx)
        values: Any = self.native.get_dofs_position(None, envs_idx)
        values[..., turns] = geom.quat_to_xyz(geom.rotvec_to_quat(values[..., turns]))
        return values[..., self._dofs(dofs_idx_local)]

    def set_dofs_position(
        self,
        position: Any,
        dofs_idx_local: Indices = None,
        envs_idx: Indices = None,
        *,
        zero_velocity: bool = True,
    ) -> None:
        values, dofs = self._positions(position, dofs_idx_local, envs_idx)
        self.native.set_dofs_position(values, dofs, envs_idx, zero_velocity=zero_velocity)

    def control_dofs_position(
        self, position: Any, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        values, dofs = self._positions(position, dofs_idx_local, envs_idx)
        self.native.control_dofs_position(values, dofs, envs_idx)

    def control_dofs_position_velocity(
        self, position: Any, velocity: Any, dofs_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        values, dofs = self._positions(position, dofs_idx_local, envs_idx)
        velocity = self.for_dofs("velocity", velocity, dofs_idx_local, envs_idx)
        self.native.control_dofs_impedance(values, dofs, envs_idx, velocity=velocity)

    def zero_all_dofs_velocity(self, envs_idx: Indices = None) -> None:
        self.set_dofs_velocity(None, None, envs_idx)

    def set_qpos(self, *args: Any, skip_forward: bool = False, **named: Any) -> None:
        self.native.set_qpos(*args, **named)

    def set_pos(
        self, *args: Any, relative: bool = False, skip_forward: bool = False, **named: Any
    ) -> None:
        require_default("set_pos: relative", relative, False)
        self.native.set_pos(*args, **named)

    def set_quat(
        self, *args: Any, relative: bool = False, skip_forward: bool = False, **named: Any
    ) -> None:
        require_default("set_quat: relative", relative, False)
        self.native.set_quat(*args, **named)

    def get_links_pos(self, *args: Any, ref: str = "link_origin", **named: Any) -> Any:
        require_default("get_links_pos: ref", ref, "link_origin")
        return self.native.get_links_pos(*args, **named)

    def get_links_vel(self, *args: Any, ref: str = "link_origin", **named: Any) -> Any:
        require_default("get_links_vel: ref", ref, "link_origin")
        return self.native.get_links_vel(*args, **named)

    def get_AABB(self, envs_idx: Indices = None, *, allow_fast_approx: bool = False) -> Any:  # noqa: N802
        return self.native.get_bounds(envs_idx)

    def get_contacts(
        self, with_entity: "RigidEntity | None" = None, exclude_self_contact: bool = False
    ) -> dict[str, Any]:
        """Padded, with a `valid_mask`; or without a batch, only those that are valid."""
        found: Any = self.native.get_contacts(with_entity.native if with_entity else None)
        numbers = torch.as_tensor(self.scene.link_numbers, device=found["valid"].device)
        a, b = (numbers[found[key].long().clamp(min=0)] for key in ("link_a", "link_b"))
        valid = found["valid"]
        if exclude_self_contact:
            first, end = self.link_start, self.link_start + self.n_links
            valid &= (torch.minimum(a, b) < first) | (torch.maximum(a, b) >= end)
        contacts = {"link_a": a, "link_b": b, "position": found["position"]}
        contacts |= {"normal": -found["normal"], "penetration": found["depth"]}
        contacts |= {"force_a": -found["force"], "force_b": found["force"]}
        if self.world.n_envs:
            return contacts | {"valid_mask": valid}
        return {key: values[valid] for key, values in contacts.items()}

    def get_mass(self) -> Any:
        """Without the shifts. It is one number unless the environments differ."""
        return per_env(self.parameters.mass.sum(axis=1))

    def set_mass(self, mass: float) -> None:
        masses = self.parameters.mass
        self.set_links_inertial_mass(masses * float(mass) / masses.sum(axis=1, keepdims=True))

    def set_links_inertial_mass(
        self, inertial_mass: Any, links_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self.parameters.change("mass", inertial_mass, links_idx_local, envs_idx)

    def set_mass_shift(
        self, mass_shift: Any, links_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self.parameters.change("mass_shift", mass_shift, links_idx_local, envs_idx)

    def set_COM_shift(  # noqa: N802
        self, com_shift: Any, links_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self.parameters.change("com_shift", com_shift, links_idx_local, envs_idx)

    def set_friction(self, friction: float) -> None:
        self.change_friction("friction", friction, None, None)

    def set_friction_ratio(
        self, friction_ratio: Any, links_idx_local: Indices = None, envs_idx: Indices = None
    ) -> None:
        self.change_friction("friction_ratio", friction_ratio, links_idx_local, envs_idx)

    def change_friction(self, name: str, given: Any, links: Indices, envs_idx: Indices) -> None:
        self.scene.state_frictions()
        self.parameters.change(name, given, links, envs_idx)

    @property
    def _bodies(self) -> Sequence[Any]:
        return internals(self.scene.native).description.spec.entities[self.idx].bodies[1:]

    def _start(self, count: str) -> int:
        return sum(getattr(entity, count) for entity in self.scene.entities[: self.idx])

    def _find(self, kind: str, name: str, parts: Sequence[Any]) -> Any:
        by_name = {part.name: part for part in parts}
        if name not in by_name:
            raise ModelError(f"{self.name!r} has no {kind} {name!r}; {suggest(name, by_name)}")
        return by_name[name]

    def _dofs(self, local: Indices) -> Any:
        wanted = slice(None) if local is None else local
        return resolve_indices("dofs_idx_local", wanted, self.native.n_dofs, "dofs")

    def _turns(self, local: Indices) -> Any:
        """The three angular dofs of each ball or free joint that has one among these."""
        triples = [joint.dofs_idx_local[-3:] for joint in self.joints if joint.n_dofs > 1]
        dofs = set(self._dofs(local).tolist()) if triples else set()
        return np.array([triple for triple in triples if dofs.intersection(triple)])

    def _positions(self, given: Any, local: Indices, envs_idx: Indices) -> tuple[Any, Indices]:
        """With rotation vectors in place of angles, and so for whole triples of dofs."""
        values = self.for_dofs("position", given, local, envs_idx)
        if not len(turns := self._turns(local)):
            return values, local
        whole, dofs = (
            as_array("position", self.get_dofs_position(None, envs_idx)),
            self._dofs(local),
        )
        whole[..., dofs] = as_array("position", values)
        whole[..., turns] = geom.quat_to_rotvec(geom.xyz_to_quat(whole[..., turns]))
        dofs = np.concatenate([dofs, np.setdiff1d(turns, dofs)])
        return whole[..., dofs], dofs
