"""Which of a list of morphs a link is, in each environment."""

from typing import Any

import numpy as np

from lavender_taichi.core.arrays import like, namespace
from lavender_taichi.engine.backends.batch import Envs
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data


def deal_variants(simulation: Simulation) -> None:
    """In turn, so that what an environment gets does not depend on the size of the batch."""
    for body, count in zip(
        *np.unique(simulation.model.variant.body, return_counts=True), strict=True
    ):
        choose(simulation, int(body), np.arange(simulation.n_envs, dtype=np.int32) % count, None)


def choose(simulation: Simulation, body: int, variants: Any, envs: Envs) -> None:
    """In a tensor, NaN stands for a number that was refused."""
    table, at = simulation.model.variant, (envs, range(body, body + 1))
    if body not in table.body:
        return
    xp, refusal = namespace(variants), 0 * variants[:, None]
    numbers = xp.astype(xp.where(xp.isnan(variants), 0, variants), xp.int64)
    rows = int(np.searchsorted(table.body, body)) + numbers
    masses, coms, moments = (
        like(rows, column)[rows] + refusal
        for column in (table.mass[:, None], table.com, table.inertia)
    )
    simulation.write(Data.body_variant, variants[:, None], *at)
    simulation.write(Data.body_mass, masses, *at)
    simulation.write(Data.body_com, coms, *at)
    simulation.write(Data.body_moments, moments, *at)
    simulation.write(Data.body_gyration, moments / masses, *at)
    simulation.reweigh(envs)
    simulation.clear_warm_starts(envs)
