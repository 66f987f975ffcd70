"""What an entity is made of, and the getters of its links."""

from typing import Any, cast

import numpy as np

from lavender_taichi.builder.declarations import Kind
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.validation import suggest
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.model.tables import EntityRows
from lavender_taichi.scene.description.numbering import Outline
from lavender_taichi.scene.handles.parts import Handles, Joint, Link
from lavender_taichi.scene.selection import Array, Indices, resolve_indices


class EntityParts:
    """Names and indices are known before the scene is built, and follow as parts are attached."""

    def __init__(self, handles: Handles, host: int | None) -> None:
        """`host` is its place among the imported entities, or None for the builder's own."""
        self._world, self._description = handles.world, handles.description
        self._handles, self._host = handles, host
        self._listed: dict[Kind, tuple[Outline, tuple[Any, ...]]] = {}

    @property
    def name(self) -> str:
        return self._description.blueprint.entity_name(self._host)

    @property
    def links(self) -> tuple[Link, ...]:
        return self._parts("link")

    @property
    def joints(self) -> tuple[Joint, ...]:
        return self._parts("joint")

    @property
    def n_links(self) -> int:
        return len(self._outline.keys["link"])

    @property
    def n_dofs(self) -> int:
        return self._outline.dof_starts[-1]

    @property
    def n_qs(self) -> int:
        return self._outline.coordinate_starts[-1]

    def __repr__(self) -> str:
        return f"<Entity {self.name!r}: {self.n_links} links, {self.n_dofs} dofs>"

    def get_link(self, name: str) -> Link:
        return cast(Link, self._find("link", name))

    def get_joint(self, name: str) -> Joint:
        return cast(Joint, self._find("joint", name))

    def get_links_pos(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.body_pos, links_idx_local, envs_idx)

    def get_links_quat(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.body_quat, links_idx_local, envs_idx)

    def get_links_vel(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.link_velocity, links_idx_local, envs_idx)

    def get_links_ang(self, links_idx_local: Indices = None, envs_idx: Indices = None) -> Array:
        return self._get_links(Data.link_spin, links_idx_local, envs_idx)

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
        names = [part.name for part in self._parts(kind) if part._entry.is_visible]
        advice = suggest(name, names) if names else f"it has no named {kind}s"
        raise ModelError(f"{self.name!r} has no {kind} named {name!r}; {advice} (see its .{kind}s)")
