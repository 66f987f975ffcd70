"""One state of the environments that are shown. No other environment is read."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.transforms import quat_multiply, quats_rotate
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built import measures


@dataclass(frozen=True, eq=False)
class Frame:
    """Each array has a row for each of `envs`, and is read when it is first wanted."""

    simulation: Simulation
    envs: Ints
    offsets: Floats  # where each one's origin is drawn
    colours: Mapping[int, Floats]  # of painted bodies, in every environment; NaN where not
    selected: int = 0  # the row of the one that plots, sliders and targets show

    def read(self, field: Field[Any]) -> Array:
        values = self.simulation.read(field, self.envs)
        return values.reshape(len(values), values.shape[1] // field.width, field.width)

    @cached_property
    def body_pos(self) -> Floats:
        return np.asarray(self.read(Data.body_pos) + self.offsets[:, None])

    @cached_property
    def body_quat(self) -> Floats:
        return self.read(Data.body_quat)

    @cached_property
    def present(self) -> Array:
        return np.asarray(self.read(Data.body_absent)[..., 0] == 0)

    @cached_property
    def variant(self) -> Array:
        return self.read(Data.body_variant)[..., 0]

    def has(self, bodies: Ints, variants: Ints | int) -> Array:
        """Whether each environment has each of some shapes."""
        return np.asarray(self.present[:, bodies] & (self.variant[:, bodies] == variants))

    @cached_property
    def geom_box(self) -> Floats:
        return self.read(Data.geom_box)

    @cached_property
    def paint(self) -> Floats:
        paint = np.full(self.body_pos.shape, np.nan)
        for body, colours in self.colours.items():
            paint[:, body] = colours[self.envs]
        return paint

    @cached_property
    def contacts(self) -> dict[str, Array]:
        """Of all of the environments, in one list."""
        found = measures.contacts(self.simulation, self.envs)
        found["position"] = found["position"] + self.offsets[:, None]
        return {name: values[found["valid"]] for name, values in found.items()}

    def place(self, bodies: Ints, pos: Floats, quat: Floats) -> tuple[Floats, Floats]:
        """The poses of some frames that are given in those of their bodies."""
        outer = self.body_quat[:, bodies]
        return self.body_pos[:, bodies] + quats_rotate(outer, pos), quat_multiply(outer, quat)
