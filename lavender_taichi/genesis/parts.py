"""Links, joints and geoms."""

from typing import Any

import numpy as np

from lavender_taichi import scene as ours
from lavender_taichi.core.arrays import Array
from lavender_taichi.genesis.arguments import Partial
from lavender_taichi.genesis.constants import JOINT_TYPE
from lavender_taichi.spec.parts import JointSpec

_TYPES = {"HINGE": "REVOLUTE", "SLIDE": "PRISMATIC", "BALL": "SPHERICAL", "FREE": "FREE"}


class RigidGeom(Partial):
    def __init__(self, link: "RigidLink", metadata: dict[str, Any]) -> None:
        self.link, self.metadata = link, metadata


class RigidLink(Partial):
    """`idx` counts from 0 over all entities, in the order in which they were added."""

    def __init__(self, entity: Any, native: ours.Link, name: str) -> None:
        self.entity, self.native, self.name = entity, native, name
        self.get_pos, self.get_quat = native.get_pos, native.get_quat
        self.get_vel, self.get_ang = native.get_vel, native.get_ang

    def __repr__(self) -> str:
        return f"<RigidLink {self.name!r}>"

    @property
    def idx_local(self) -> int:
        return self.native.idx_local

    @property
    def idx(self) -> int:
        return int(self.entity.link_start + self.idx_local)

    @property
    def is_fixed(self) -> bool:
        return bool(self.entity.world.model.body.last_dof[self.native.idx] < 0)

    def get_mass(self) -> Any:
        """Without its shift. It is one number unless the environments differ."""
        return per_env(self.entity.parameters.mass[:, self.idx_local])

    def set_mass(self, mass: Any) -> None:
        self.entity.set_links_inertial_mass(np.asarray(mass)[..., None], [self.idx_local])

    def set_friction(self, friction: float) -> None:
        self.entity.change_friction("friction", friction, [self.idx_local], None)


class RigidJoint(Partial):
    def __init__(self, entity: Any, native: ours.Joint, spec: JointSpec, name: str) -> None:
        self.entity, self.name, self.type = entity, name, JOINT_TYPE[_TYPES[spec.type.name]]
        self.dofs_idx_local, self.qs_idx_local = native.dofs_idx_local, native.qs_idx_local
        self.n_dofs, self.n_qs = len(self.dofs_idx_local), len(self.qs_idx_local)
        self.dofs_limit = np.tile(spec.range, (self.n_dofs, 1))

    def __repr__(self) -> str:
        return f"<RigidJoint {self.name!r}>"

    @property
    def dof_start(self) -> int:
        return self.dofs_idx[0]

    @property
    def dofs_idx(self) -> list[int]:
        return [self.entity.dof_start + dof for dof in self.dofs_idx_local]

    @property
    def qs_idx(self) -> list[int]:
        return [self.entity.q_start + place for place in self.qs_idx_local]


def per_env(values: Array) -> Any:
    return float(values[0]) if (values == values[0]).all() else values.copy()
