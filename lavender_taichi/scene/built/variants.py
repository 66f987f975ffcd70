"""Which of a list of morphs a link is, in each environment."""

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data


def deal_variants(simulation: Simulation) -> None:
    """In turn, so that what an environment gets does not depend on the size of the batch."""
    for body, count in zip(
        *np.unique(simulation.model.variant.body, return_counts=True), strict=True
    ):
        choose(simulation, int(body), np.arange(simulation.n_envs, dtype=np.int32) % count, None)


def choose(simulation: Simulation, body: int, variants: Ints, envs: Ints | None) -> None:
    table, at = simulation.model.variant, (envs, range(body, body + 1))
    if body not in table.body:
        return
    rows = np.searchsorted(table.body, body) + variants
    masses = table.mass[rows, None]
    simulation.write(Data.body_variant, variants[:, None], *at)
    simulation.write(Data.body_mass, masses, *at)
    simulation.write(Data.body_com, table.com[rows], *at)
    simulation.write(Data.body_moments, table.inertia[rows], *at)
    simulation.write(Data.body_gyration, table.inertia[rows] / masses, *at)
    simulation.reweigh(envs)
    simulation.clear_warm_starts(envs)
