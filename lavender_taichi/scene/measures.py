"""Quantities that are worked out from the fields when they are asked for.

Each has a row per environment. Velocities and Jacobians are of a body's origin, in world axes.
"""

import numpy as np

from lavender_taichi.engine.pair_plan import contact_axes
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.fields import Data
from lavender_taichi.model import EntityRows, Ints
from lavender_taichi.scene.selection import Array


def body_pos(simulation: Simulation, envs: Ints | None, bodies: Ints) -> Array:
    return _grouped(simulation.read(Data.body_pos, envs, bodies), 3)


def body_quat(simulation: Simulation, envs: Ints | None, bodies: Ints) -> Array:
    return _grouped(simulation.read(Data.body_quat, envs, bodies), 4)


def body_ang(simulation: Simulation, envs: Ints | None, bodies: Ints) -> Array:
    return _grouped(simulation.read(Data.body_velocity, envs, bodies), 6)[..., :3].copy()


def body_vel(simulation: Simulation, envs: Ints | None, bodies: Ints) -> Array:
    motion = _grouped(simulation.read(Data.body_velocity, envs, bodies), 6)
    return _velocity_at_origins(simulation, envs, bodies, motion)


def jacobian(simulation: Simulation, envs: Ints | None, body: int, dofs: range) -> Array:
    """Of shape (rows, 6, dofs), with the linear part first."""
    chain, last = simulation.plan.chain, simulation.model.body.last_dof[body]
    axes = _grouped(simulation.read(Data.dof_axis, envs, dofs), 6)
    linear = _velocity_at_origins(simulation, envs, np.array([body]), axes)
    lineage = np.empty(0, np.int32)
    if last >= 0:
        lineage = simulation.plan.entry_dof.index[chain.entry_start[last] :][
            : chain.depth[last] + 1
        ]
    columns = np.concatenate([linear, axes[..., :3]], axis=2).swapaxes(1, 2)
    return np.where(np.isin(dofs, lineage), columns, 0)


def mass_matrix(simulation: Simulation, envs: Ints | None, dofs: range) -> Array:
    plan = simulation.plan
    row = np.repeat(np.arange(len(plan.chain)), plan.chain.depth + 1) - dofs.start
    entries = np.flatnonzero((row >= 0) & (row < len(dofs))).astype(np.int32)
    row, column = row[entries], plan.entry_dof.index[entries] - dofs.start
    values = simulation.read(Data.mass_matrix, envs, entries)
    matrix = np.zeros((len(values), len(dofs), len(dofs)), values.dtype)
    matrix[:, row, column] = matrix[:, column, row] = values
    return matrix


def contacts(
    simulation: Simulation, envs: Ints | None, entity: EntityRows, other: EntityRows | None
) -> dict[str, Array]:
    """An entity's contacts, first in each row, and then padding up to the scene's capacity."""
    pair, geom_body = simulation.plan.pair, simulation.model.geom.body
    count = simulation.read(Data.contact_count, envs)
    used = range(int(count.max(initial=0)))
    valid = np.arange(len(used)) < count
    pairs = np.where(valid, simulation.read(Data.contact_pair, envs, used), 0)
    geom_a, geom_b = pair.geom_a[pairs], pair.geom_b[pairs]
    partners = other.geoms if other else range(len(geom_body))
    valid &= (np.isin(geom_a, entity.geoms) & np.isin(geom_b, partners)) | (
        np.isin(geom_b, entity.geoms) & np.isin(geom_a, partners)
    )
    axes = contact_axes(pair)
    wrenches = simulation.read(Data.contact_wrench, envs, range(len(used) * axes))
    found = {
        "valid": valid,
        "link_a": geom_body[geom_a],
        "link_b": geom_body[geom_b],
        "position": _grouped(simulation.read(Data.contact_pos, envs, used), 3),
        "normal": _grouped(simulation.read(Data.contact_normal, envs, used), 3),
        "distance": simulation.read(Data.contact_distance, envs, used),
        "force": _grouped(wrenches, axes)[..., :3],
    }
    rows, ranks = np.nonzero(valid)[0], (np.cumsum(valid, axis=1) - 1)[valid]
    capacity, padded = int(simulation.plan.settings.max_contacts[0]), {}
    for name, values in found.items():
        blank = -1 if name.startswith("link") else 0
        padded[name] = np.full((len(valid), capacity, *values.shape[2:]), blank, values.dtype)
        padded[name][rows, ranks] = values[valid]
    return padded


def net_contact_force(simulation: Simulation, envs: Ints | None, entity: EntityRows) -> Array:
    found = contacts(simulation, envs, entity, None)
    valid, force = found["valid"], found["force"]
    net = np.zeros((len(valid), len(simulation.model.body), 3), force.dtype)
    rows = np.nonzero(valid)[0]
    np.add.at(net, (rows, found["link_b"][valid]), force[valid])
    np.subtract.at(net, (rows, found["link_a"][valid]), force[valid])
    return net[:, entity.bodies]


def _velocity_at_origins(
    simulation: Simulation, envs: Ints | None, bodies: Ints, motion: Array
) -> Array:
    """Kernels keep motions about the origin of each tree's first moving body."""
    roots = simulation.plan.topology.tree_root[bodies]
    arm = body_pos(simulation, envs, bodies) - body_pos(simulation, envs, roots)
    velocity: Array = motion[..., 3:] + np.cross(motion[..., :3], arm)
    return velocity


def _grouped(values: Array, width: int) -> Array:
    return values.reshape(len(values), values.shape[1] // width, width)
