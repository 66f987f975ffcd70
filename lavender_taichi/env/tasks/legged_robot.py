"""What a velocity task needs to know of a robot with any number of legs, found in its file."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Tree
from lavender_taichi.core.columns import Floats, Ints
from lavender_taichi.core.enums import GeomType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.core.validation import suggest
from lavender_taichi.env.tasks.quadruped_legs import BASE_DOFS, chain
from lavender_taichi.env.tasks.quadruped_options import QuadrupedOptions
from lavender_taichi.env.tasks.quadruped_servos import Sizing, motorised, with_servos
from lavender_taichi.env.tasks.robot_file import model_on_floor, robot_alone, standing
from lavender_taichi.model.tables import Model
from lavender_taichi.spec.parts import IDENTITY, EntitySpec

_TRUNK_SHARE = 0.2  # of the robot's mass, from which a joint that carries it is driven
_BENT = 0.965  # the length of a leg that stands, over the most that it can reach
_LEG_LENGTHS = 0.03, 3.0  # metres, of the robots for which the tasks are scaled
_CORNERS = np.array(list(product((-1, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class LeggedRobot:
    """Its base is the scene's first free body. The scene's actuators are its servos."""

    base: str
    joints: tuple[str, ...]  # in the order of the action
    held: dict[str, dict[str, float]]  # the `angle`, `kp` and `kd` of the other motorised joints
    qpos: Floats  # standing on level ground at the origin
    feet: tuple[str, ...]  # links, in pairs from the front, with the left one first
    soles: Floats  # in each foot's frame, the middle of what touches the ground
    normals: Floats  # and the direction that is up
    stance: Floats  # the soles along x and y, in the base's frame
    weight: float  # in newtons
    leg_length: float  # the height of its hips
    strides: Floats  # for each joint, 1 if it swings a leg forwards and 0 otherwise
    mirror: tuple[Ints, Floats] | None  # each joint's counterpart and sign, if all have one

    @property
    def height(self) -> float:
        return float(self.qpos[2])


def prepare_robot(
    options: QuadrupedOptions, leg_count: int, sizing: Sizing, whole: EntitySpec
) -> tuple[EntitySpec, LeggedRobot]:
    entity, keyframes = robot_alone(whole, options.base)
    model, tree = model_on_floor(entity), Tree([entity])
    feet = _find_feet(model, Posture(tree, tree.qpos0), options.feet, leg_count)
    chains = [chain(model, model.body.last_dof[foot]) for foot in feet]
    uses = Counter(dof for dofs in chains for dof in dofs)
    legs = [[dof for dof in dofs if uses[dof] == 1] for dofs in chains]
    if not all(legs):
        names = [model.body.name[foot] for foot in feet]
        raise ModelError(f"feet must each be on a leg of their own, got {names}")
    qpos = standing(model, keyframes, options.pose, lambda: _knees_bent(model, tree, feet, legs))
    posture = Posture(tree, qpos.tolist())
    soles = np.array([_sole(model, posture, foot) for foot in feet])
    qpos[:7] = 0, 0, -soles[:, 2].min(), *IDENTITY
    anchors, axes = _joint_frames(model, posture)
    length = float(np.mean([anchors[leg[0], 2] for leg in legs]) + qpos[2])
    if not (_LEG_LENGTHS[0] <= length <= _LEG_LENGTHS[1] and np.ptp(soles[:, 2]) < 0.1 * length):
        raise ModelError(
            f"it cannot stand in this pose: its feet are {np.round(-soles[:, 2], 3).tolist()} m "
            f"down the base's z axis, and must be level, and {_LEG_LENGTHS[0]} to "
            f"{_LEG_LENGTHS[1]} m below the hips; give pose= or feet="
        )
    able = motorised(model)
    joints = options.joints or tuple(
        name for name, dof in able.items() if dof in uses or _carries_the_trunk(model, dof)
    )
    driven = with_servos(entity, model, qpos, joints, options, sizing)
    dofs = [int(model.joint.dof_start[model.joint.name.index(name)]) for name in joints]
    swinging = [dof for leg in legs for dof in leg if abs(axes[dof, 1]) > 0.7]
    to_foot = posture.rotation[feet].swapaxes(1, 2)
    return driven, LeggedRobot(
        base=model.body.name[1],
        joints=joints,
        held=_held(entity, driven, able.keys() - set(joints)),
        qpos=qpos,
        feet=tuple(model.body.name[foot] for foot in feet),
        soles=_times(to_foot, soles - posture.pos[feet]),
        normals=to_foot[:, :, 2],
        stance=soles[:, :2],
        weight=float(model.body.mass.sum() * -model.physics.gravity[2]),
        leg_length=length,
        strides=np.isin(dofs, swinging).astype(float),
        mirror=_mirror(anchors[dofs] / length, axes[dofs]),
    )


def _find_feet(
    model: Model, posture: Posture, names: Sequence[str] | None, count: int
) -> list[int]:
    body = model.body
    links = sorted({int(row) for row in model.geom.body if body.last_dof[row] >= BASE_DOFS})
    soles = {row: _sole(model, posture, row) for row in links}
    if names is None:
        inner = {dof for row in links for dof in chain(model, body.last_dof[row])[:-1]}
        rising = sorted(links, key=lambda row: soles[row][2])
        ends = {body.last_dof[row]: row for row in rising[::-1] if body.last_dof[row] not in inner}
        feet = [row for row in rising if row in ends.values()][:count]
        if len(feet) < count:
            raise ModelError(
                f"the task needs {count} jointed limbs with shapes that collide, and this robot "
                f"has {len(feet)}"
            )
    else:
        able = {body.name[row]: row for row in links}
        for name in (name for name in names if name not in able):
            raise ModelError(
                f"feet: {name!r} is not a link of a limb with a shape that collides; "
                f"{suggest(name, able)}"
            )
        feet = [able[name] for name in names]
        if len(feet) != count:
            raise ModelError(f"feet must name one link on each of {count} legs, got {list(names)}")
    feet.sort(key=lambda row: -soles[row][0])
    pairs = (feet[start : start + 2] for start in range(0, count, 2))
    return [row for pair in pairs for row in sorted(pair, key=lambda row: -soles[row][1])]


def _sole(model: Model, posture: Posture, link: int) -> Floats:
    """In the world, the middle of the link's lowest points."""
    geom, clouds = model.geom, []
    for row in np.flatnonzero(geom.body == link).tolist():
        radius, points = 0.0, _CORNERS * geom.bounding_box[row]
        if geom.type[row] in (GeomType.SPHERE, GeomType.CAPSULE):
            radius = geom.size[row, 0]
            points = _CORNERS * (geom.bounding_box[row] - radius)
        elif geom.type[row] == GeomType.MESH:
            points = model.mesh_points(row)
        in_link = geom.pos[row] + points @ quat_to_matrix(geom.quat[row]).T
        clouds.append(posture.pos[link] + in_link @ posture.rotation[link].T - (0, 0, radius))
    cloud = np.vstack(clouds)
    lowest = cloud[:, 2].min()
    low = cloud[cloud[:, 2] <= lowest + 0.1 * np.ptp(cloud, axis=0).max()]
    return np.array([*(low.min(axis=0) + low.max(axis=0))[:2] / 2, lowest])


def _joint_frames(model: Model, posture: Posture) -> tuple[Floats, Floats]:
    """Each dof's anchor and axis, in the world."""
    bodies, dofs = model.dof.body, list(range(len(model.dof)))
    offsets = _times(posture.rotation[bodies], model.joint.pos[model.dof.joint])
    return posture.pos[bodies] + offsets, posture.motion(dofs, np.zeros(3))[:, 3:]


def _knees_bent(model: Model, tree: Tree, feet: list[int], legs: list[list[int]]) -> Floats:
    """The pose as written, within the limits. A straight leg draws its foot up, flat."""
    from scipy.optimize import least_squares

    qpos, scalar = np.array(tree.qpos0), model.dof.joint[BASE_DOFS:]
    columns = model.joint.qpos_start[scalar]
    qpos[columns] = qpos[columns].clip(*model.joint.range[scalar].T)
    written = Posture(tree, qpos.tolist())
    anchors, axes = _joint_frames(model, written)

    def miss(angles: Floats, columns: Ints, foot: int, target: Floats) -> Floats:
        qpos[columns] = angles
        posture = Posture(tree, qpos.tolist())
        turned = posture.rotation[foot] - written.rotation[foot]
        return np.concatenate([posture.pos[foot] - target, 0.3 * turned.ravel()])

    for foot, leg in zip(feet, legs, strict=True):
        dofs = [dof for dof in leg if abs(axes[dof, 1]) > 0.7]
        if len(dofs) != 3:  # a hip, a knee and an ankle
            continue
        hip, knee, ankle = anchors[dofs][:, ::2]
        reach = np.linalg.norm(hip - knee) + np.linalg.norm(knee - ankle)
        if (rise := np.linalg.norm(hip - ankle) - _BENT * reach) > 0:
            joints = model.dof.joint[dofs]
            columns, (low, high) = model.joint.qpos_start[joints], model.joint.range[joints].T
            start = (qpos[columns] + np.sign(axes[dofs, 1]) * (-0.3, 0.6, -0.3)).clip(low, high)
            goal = columns, foot, written.pos[foot] + (0, 0, rise)
            qpos[columns] = least_squares(miss, start, bounds=(low, high), args=goal).x
    return qpos


def _carries_the_trunk(model: Model, dof: int) -> bool:
    carried = [dof in chain(model, last) for last in model.body.last_dof]
    return bool(model.body.mass[carried].sum() > _TRUNK_SHARE * model.body.mass.sum())


def _held(entity: EntitySpec, driven: EntitySpec, names: set[str]) -> dict[str, dict[str, float]]:
    before, after = ([j for b in each.bodies for j in b.joints] for each in (entity, driven))
    return {
        new.name: {
            "angle": new.spring_reference,
            "kp": new.stiffness,
            "kd": new.damping - old.damping,
        }
        for old, new in zip(before, after, strict=True)
        if new.name in names
    }


def _mirror(anchors: Floats, axes: Floats) -> tuple[Ints, Floats] | None:
    """From left to right. An axis of rotation keeps its y, and turns its x and z round."""
    alignment = (axes * (-1, 1, -1)) @ axes.T
    apart = np.linalg.norm(anchors[:, None] * (1, -1, 1) - anchors, axis=2) + 1 - abs(alignment)
    order, rows = apart.argmin(axis=1), np.arange(len(axes))
    if apart[rows, order].max() > 0.05 or (order[order] != rows).any():
        return None
    return order, np.sign(alignment[rows, order])


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("nij,nj->ni", matrices, vectors))
