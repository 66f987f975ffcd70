"""The part of a model that a query moves, and the pairs of geoms that matter to it."""

from dataclasses import dataclass, field, replace

import numpy as np

from lavender_taichi.core.arrays import Array
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import EqualityType, GeomType, JointType
from lavender_taichi.core.transforms import quats_rotate
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.query_fields import Side
from lavender_taichi.model.pairs import PairRuns, Partners
from lavender_taichi.model.tables import EntityRows, Model

_LEAST_CONTACTS = 64


@dataclass(frozen=True)
class Robot:
    """An entity with whatever is attached to it, and what one of its links holds."""

    name: str
    rows: EntityRows = field(compare=False)
    dofs: tuple[int, ...]  # its bodies are checked against each other only across one of these
    held: tuple[int, ...] = ()  # bodies
    holder: int = 0

    def sides(self, model: Model) -> Ints:
        sides = np.where(below(model, self.rows.bodies), Side.ROBOT, Side.SURROUNDINGS)
        sides[below(model, self.held)] = Side.HELD
        return sides.astype(np.int32)


def below(model: Model, roots: range | tuple[int, ...] | Ints) -> Array:
    """For each body, whether it is one of these or descends from one."""
    found = np.isin(np.arange(len(model.body)), roots).tolist()
    for body, parent in enumerate(model.body.parent.tolist()):
        found[body] |= found[parent]
    return np.array(found)


def lineage(model: Model, body: int) -> set[int]:
    """The dofs that move a body."""
    dofs, dof = set(), int(model.body.last_dof[body])
    while dof >= 0:
        dofs.add(dof)
        dof = int(model.dof.parent[dof])
    return dofs


def explored_dofs(model: Model, dofs: Ints, holder: int) -> tuple[int, ...]:
    """Hinges and slides, but for a gripper's: those tied to others, or beyond a holding link."""
    tied, equality = set(), model.equality
    for kind, first, second in zip(equality.type, equality.first, equality.second, strict=True):
        if kind == EqualityType.JOINT:
            tied |= {model.joint.dof_start[joint] for joint in (first, second) if joint >= 0}
        elif kind != EqualityType.TENDON and (one := lineage(model, first)) & (
            other := lineage(model, second)
        ):
            tied |= one ^ other
    if holder:
        beyond = below(model, (holder,))[model.dof.body] & (model.dof.body != holder)
        tied |= set(np.flatnonzero(beyond))
    plain = model.joint.type[model.dof.joint] >= JointType.SLIDE
    return tuple(dof for dof in dofs.tolist() if plain[dof] and dof not in tied)


def model_for_queries(model: Model, robot: Robot, reach: float) -> Model:
    """It has only the robot's pairs, and each reports its distance up to `reach`."""
    sides, dofs = robot.sides(model), set(robot.dofs)
    mover = np.array([max(lineage(model, body) & dofs, default=-1) for body in range(len(sides))])
    mover[sides == Side.HELD] = mover[robot.holder]
    mover[sides == Side.SURROUNDINGS] = -2
    runs, pairs = model.pair_run, np.arange(model.pair_count, dtype=np.int32)
    geoms = np.sort(model.members(pairs)[:2], axis=0)
    a, b = model.geom.body[geoms]
    held, hand = sides == Side.HELD, below(model, (robot.holder,))
    wanted = (mover[a] != mover[b]) & ~(held[a] & hand[b]) & ~(held[b] & hand[a])
    for pair in np.flatnonzero(wanted & (model.body.parent[b] == a) & (sides[a] == sides[b])):
        wanted[pair] = not _turn_past_each_other(model, *geoms[:, pair])
    run = np.repeat(np.arange(len(runs)), runs.count)[wanted]
    rows = runs.start[run] + pairs[wanted] - runs.first_pair[run]
    kept, starts, counts = np.unique(run, return_index=True, return_counts=True)
    kinds, partner = model.pair_kind, model.partner
    # With an eighth as many contacts as pairs, the broadphase has room for every pair.
    contacts = max(_LEAST_CONTACTS, len(rows) // 8)
    return replace(
        model,
        pair_run=PairRuns.of(runs.geom[kept], starts, counts),
        partner=Partners(partner.geom[rows], partner.leads[rows], partner.kind[rows]),
        pair_kind=replace(
            kinds, margin=np.full(len(kinds), reach), restitution=np.full(len(kinds), -1.0)
        ),
        physics=replace(model.physics, look_ahead=False, max_contacts=contacts),
    )


def _turn_past_each_other(model: Model, of_parent: int, of_child: int) -> bool:
    """Whether two meshes lie apart along the one hinge between them, as a base and its turntable.

    Such a gap is often a millimetre, which would be all the clearance that any pose has.
    """
    geom, body, hull, child = model.geom, model.body, model.hull, model.geom.body[of_child]
    joint, both = body.joint_start[child], [of_parent, of_child]
    are_hulls = (geom.type[both] == GeomType.MESH) & (geom.hull[both] >= 0)
    if not are_hulls.all() or body.joint_count[child] != 1:
        return False
    fixed, turning = (
        geom.pos[each]
        + quats_rotate(
            geom.quat[each], model.vertex.pos[hull.vertex_start[row] :][: hull.vertex_count[row]]
        )
        for each, row in zip(both, geom.hull[both], strict=True)
    )
    axis = model.joint.axis[joint]
    one, other = (fixed - body.pos[child]) @ quats_rotate(body.quat[child], axis), turning @ axis
    apart = one.max() < other.min() or other.max() < one.min()
    return bool(apart and model.joint.type[joint] == JointType.HINGE)


def levers(simulation: Simulation, robot: Robot, envs: Ints, bounds: Floats) -> Floats:
    """For each environment and coordinate, the furthest that a unit of it can move any point.

    That holds in every pose between `bounds`, which are the lowest and the highest coordinates.
    """
    model = simulation.model
    columns = {int(qpos): column for column, qpos in enumerate(robot.rows.coordinates)}
    body, joint, geom, sides = model.body, model.joint, model.geom, robot.sides(model)
    extent = np.zeros((len(body), len(envs)))  # about each body's origin, with all that it carries
    radii = simulation.read(Data.geom_radius, envs) + np.linalg.norm(geom.pos, axis=1)
    np.maximum.at(extent, geom.body, radii.T)
    if robot.held:
        pos = simulation.read(Data.body_pos, envs).reshape(len(envs), -1, 3).swapaxes(0, 1)
        held = sides == Side.HELD
        tips = np.linalg.norm(pos[held] - pos[robot.holder], axis=2) + extent[held]
        extent[robot.holder] = np.maximum(extent[robot.holder], tips.max(axis=0))
    found, present = np.zeros(bounds.shape[1:]), simulation.read(Data.qpos, envs)
    offsets, anchors = np.linalg.norm(body.pos, axis=1), np.linalg.norm(joint.pos, axis=1)
    for row in np.flatnonzero(sides == Side.ROBOT)[::-1].tolist():
        first = body.joint_start[row]
        for index in reversed(range(first, first + body.joint_count[row])):
            qpos, slides = int(joint.qpos_start[index]), joint.type[index] == JointType.SLIDE
            if is_own := qpos in columns:
                found[:, columns[qpos]] = 1.0 if slides else extent[row] + anchors[index]
            if slides:
                ends = bounds[:, :, columns[qpos]] if is_own else present[None, :, qpos]
                extent[row] += abs(ends - model.coordinate.qpos0[qpos]).max(axis=0)
            else:
                extent[row] += 2 * anchors[index]
        extent[body.parent[row]] = np.maximum(extent[body.parent[row]], extent[row] + offsets[row])
    return found
