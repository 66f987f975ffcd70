"""The derivatives of a step, as the matrices of a linear system."""

from lavender_taichi.core.arrays import Array
from lavender_taichi.engine.derivatives import linearization
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.built.world import World
from lavender_taichi.scene.selection import Selection


def linearize(world: World, chosen: Selection, substeps: int, sensors: bool) -> tuple[Array, ...]:
    jacobian = linearization.linearize(world.simulation, substeps, [(Data.ctrl, None)], sensors)
    states = 2 * len(world.model.dof) + len(world.model.activation)
    halves = slice(states), slice(states, None)
    return tuple(
        chosen.give(jacobian[chosen.indices, rows, columns])
        for rows in halves[: 1 + sensors]
        for columns in halves
    )
