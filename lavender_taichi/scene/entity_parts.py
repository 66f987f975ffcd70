"""What an entity is made of, and the getters of its links."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from lavender_taichi.enums import JointType
from lavender_taichi.errors import ModelError
from lavender_taichi.kernels.fields import Data, Field
from lavender_taichi.model import EntityRows, Ints
from lavender_taichi.scene.parts import Joint, Link
from lavender_taichi.scene.selection import Array, Indices, resolve_indices
from lavender_taichi.scene.world import World
from lavender_taichi.scene_spec import EntitySpec
from lavender_taichi.validation import suggest

Part = TypeVar("Part", Link, Joint)

_SIZES = {JointType.FREE: (6, 7), JointType.BALL: (3, 4)}  # dofs and coordinates; otherwise 1 each


class EntityParts:
    """Names and indices are known before the scene is built."""

    def __init__(self, world: World, spec: EntitySpec, number: int, first_link: int) -> None:
        self._world, self._number, self.name = world, number, spec.name
        self.links = tuple(
            Link(world, body.name, first_link + index, index)
            for index, body in enumerate(spec.bodies[1:])
        )
        self.n_dofs = self.n_qs = 0
        joints = []
        for joint in (joint for body in spec.bodies for joint in body.joints):
            dof_count, coordinate_count = _SIZES.get(joint.type, (1, 1))
            dofs = range(self.n_dofs, self.n_dofs + dof_count)
            coordinates = range(self.n_qs, self.n_qs + coordinate_count)
            joints.append(Joint(joint.name, dofs, coordinates))
            self.n_dofs, self.n_qs = dofs.stop, coordinates.stop
        self.joints, self.n_links = tuple(joints), len(self.links)

    def __repr__(self) -> str:
        return f"<Entity {self.name!r}: {self.n_links} links, {self.n_dofs} dofs>"

    def get_link(self, name: str) -> Link:
        return self._find("link", name, self.links)

    def get_joint(self, name: str) -> Joint:
        return self._find("joint", name, self.joints)

    def get_links_pos(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.body_pos, links_idx_local, envs_idx)

    def get_links_quat(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.body_quat, links_idx_local, envs_idx)

    def get_links_vel(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.link_velocity, links_idx_local, envs_idx)

    def get_links_ang(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.link_spin, links_idx_local, envs_idx)

    @property
    def _rows(self) -> EntityRows:
        return self._world.model.entities[self._number]

    def _dofs(self, dofs_idx_local: Indices) -> Ints:
        return self._pick("dofs_idx_local", dofs_idx_local, self._rows.dofs, "dofs")

    def _pick(self, name: str, local: Indices, rows: range, what: str) -> Ints:
        if local is None:
            return np.array(rows, np.int32)
        return resolve_indices(name, local, len(rows), f"{what} in {self.name!r}") + rows.start

    def _body_of(self, link: Link) -> int:
        if not any(link is own for own in self.links):
            raise ModelError(
                f"expected a link of {self.name!r}, got {link!r}; get one with get_link(name)"
            )
        return link.idx

    def _get_links(self, field: Field[Any], links_idx_local: Indices, envs_idx: Indices) -> Array:
        bodies = self._pick("links_idx_local", links_idx_local, self._rows.bodies, "links")
        return self._world.get(field, envs_idx, bodies, len(bodies), field.width)

    def _find(self, kind: str, name: str, parts: Sequence[Part]) -> Part:
        for part in parts:
            if name and part.name == name:
                return part
        names = [part.name for part in parts if part.name]
        advice = suggest(name, names) if names else f"it has no named {kind}s"
        raise ModelError(f"{self.name!r} has no {kind} named {name!r}; {advice} (see its .{kind}s)")
