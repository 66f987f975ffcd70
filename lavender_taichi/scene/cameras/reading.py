"""How cameras read the simulation: as arrays, or as tensors that stay on its GPU."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import namespace
from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.field import Field
from lavender_taichi.kernels.language.trace import Kind


@dataclass(frozen=True, eq=False)
class Reader:
    simulation: Simulation
    envs: Ints
    on_device: bool = False

    def __call__(self, field: Field[Any], rows: range | None = None) -> Any:
        """As (environments, rows, parts), with reals in double precision."""
        simulation, envs = self.simulation, self.envs
        read = simulation.fetch if self.on_device else simulation.read
        is_all = np.array_equal(envs, np.arange(simulation.n_envs))  # a list would be uploaded
        values = read(field, None if is_all else envs, rows)
        values = values.reshape(len(envs), values.shape[1] // field.width, field.width)
        xp = namespace(values)
        return xp.astype(values, xp.float64) if field.kind is Kind.REAL else values
