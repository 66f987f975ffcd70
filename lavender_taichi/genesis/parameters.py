"""Genesis keeps a link's mass, centre of mass and friction apart from their shifts and ratios."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array, Indices, as_array, resolve_indices
from lavender_taichi.core.errors import ShapeError
from lavender_taichi.scene import Link
from lavender_taichi.scene.built.world import World


def fitted(name: str, given: Any, *shape: int) -> Array:
    """As in Genesis, an input is broadcast."""
    values = as_array(name, given)
    try:
        return np.broadcast_to(values, shape)
    except ValueError:
        raise ShapeError(f"{name} has shape {values.shape}, which does not fit {shape}") from None


class Parameters:
    """Each array has a row for every environment, and a column for each link of one entity."""

    def __init__(self, world: World, links: Sequence[Link]) -> None:
        self._world, self._links, model = world, links, world.model
        self._moves = [model.body.last_dof[link.idx] >= 0 for link in links]
        self._touches = [link.idx in model.geom.body for link in links]
        self.mass = self._read([link.get_mass() for link in links])
        self.com = self._read([link.get_com() for link in links])
        self.friction = np.ones_like(self.mass)
        for place in np.flatnonzero(self._touches).tolist():
            self.friction[:, place] = as_array("friction", links[place].get_friction())
        self.mass_shift, self.com_shift = np.zeros_like(self.mass), np.zeros_like(self.com)
        self.friction_ratio = np.ones_like(self.mass)

    def change(self, name: str, given: Any, links_idx_local: Indices, envs_idx: Indices) -> None:
        """`name` is that of one of the arrays."""
        selection, count = self._world.select(envs_idx), len(self._links)
        wanted = slice(None) if links_idx_local is None else links_idx_local
        places = resolve_indices("links_idx_local", wanted, count, "links")
        new, at = getattr(self, name).copy(), np.ix_(selection.indices, places)
        new[at] = fitted(name, given, *new[at].shape)
        if not np.isfinite(new).all() or (name.startswith("friction") and (new < 0).any()):
            raise ShapeError(f"{name} must be finite, and a friction not negative")
        if name.startswith("mass"):
            total = new + (self.mass_shift if name == "mass" else self.mass)
            before = self.mass + self.mass_shift
            for env, place in np.argwhere((total <= 0) & (total != before) & self._moves)[:1]:
                raise ShapeError(
                    f"{name} would leave {self._links[place].name!r} with {total[env, place]:.3g} "
                    "kg, but a mass must be above 0; nothing was changed"
                )
        setattr(self, name, new)
        for place in places:
            self._write(name, int(place), envs_idx)

    def _write(self, name: str, place: int, envs_idx: Indices) -> None:
        link, selection = self._links[place], self._world.select(envs_idx)
        at = selection.indices if selection.n_envs else 0, place
        if name.startswith("friction"):
            if self._touches[place]:
                link.set_friction(self.friction[at] * self.friction_ratio[at], envs_idx)
        elif not self._moves[place]:
            return
        elif name == "com_shift":
            link.set_com(self.com[at] + self.com_shift[at], envs_idx)
        elif (mass := self.mass[at] + self.mass_shift[at]).all():  # else it is left massless
            inertia = link.get_inertia(envs_idx)
            link.set_mass(mass, envs_idx)
            if name == "mass_shift" and inertia.any():
                link.set_inertia(inertia, envs_idx)

    def _read(self, columns: list[Any]) -> Array:
        rows = [as_array("values", each if self._world.n_envs else each[None]) for each in columns]
        return np.stack(rows, axis=1).astype(float)
