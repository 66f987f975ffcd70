"""The compiler's stages, in order."""

import numpy as np

from lavender_taichi.compiler.bodies.fluids import compile_fluid_shapes
from lavender_taichi.compiler.bodies.keyframes import compile_keyframes
from lavender_taichi.compiler.bodies.mobility import Mobility
from lavender_taichi.compiler.bodies.posture import Posture
from lavender_taichi.compiler.bodies.tree import Joint, Tree
from lavender_taichi.compiler.contacts.geoms import HullRows, compile_belts, compile_geoms
from lavender_taichi.compiler.contacts.pairs import compile_pairs
from lavender_taichi.compiler.contacts.partners import Collider
from lavender_taichi.compiler.mechanisms.actuators import compile_actuators
from lavender_taichi.compiler.mechanisms.drive_trains import add_drive_trains
from lavender_taichi.compiler.mechanisms.equalities import compile_equalities
from lavender_taichi.compiler.mechanisms.gains import Gains, control_gains
from lavender_taichi.compiler.mechanisms.holding_gains import with_holding_gains
from lavender_taichi.compiler.mechanisms.tendons import added_masses, compile_tendons, route_tendons
from lavender_taichi.compiler.meshes.bvh import Forest
from lavender_taichi.compiler.rays.scenery import compile_scenery
from lavender_taichi.compiler.rows import TermList, table
from lavender_taichi.compiler.sensors import compile_sensors
from lavender_taichi.compiler.validation import validate
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import JointType
from lavender_taichi.core.errors import ModelError
from lavender_taichi.geometry.fitting import settled
from lavender_taichi.geometry.inertia import weigh_variants
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.geometry.solids import MassProperties
from lavender_taichi.model.tables import (
    Bodies,
    Coordinates,
    Dofs,
    EntityRows,
    Joints,
    Model,
    Physics,
    Sites,
    Variants,
)
from lavender_taichi.spec.parts import EntitySpec, SceneSpec


def compile_model(spec: SceneSpec) -> Model:
    """Raises ModelError for a model that is malformed or unsupported."""
    validate(spec)
    meshes = MeshCache()
    weighed = [settled(add_drive_trains(written), meshes) for written in spec.entities]
    entities = [entity for entity, _ in weighed]
    tree, forest = Tree(entities), Forest()
    masses = [MassProperties.nothing()] * len(tree.bodies)
    for entity, (_, own_masses) in zip(tree.entities, weighed, strict=True):
        for row, mass in zip(entity.bodies, own_masses, strict=True):
            masses[row] = mass
    colliders, pairs = compile_pairs(tree, spec.physics)
    posture, terms, hull_rows = Posture(tree, tree.qpos0), TermList(), HullRows()
    sensing, rays = compile_sensors(
        tree, posture, colliders, masses, meshes, hull_rows, spec.physics
    )
    geoms, (hulls, vertices, edges, faces), (heightfields, heights) = compile_geoms(
        colliders, meshes, hull_rows, forest, spec.physics.full_manifolds
    )
    routes = route_tendons(tree, posture)
    mobility = Mobility(tree, posture, masses, added_masses(routes))
    tendons, segments, wraps, geared = compile_tendons(tree, posture, mobility, routes, terms)
    actuators, activations, devices = compile_actuators(tree, posture, mobility, tendons, terms)
    term_table = terms.table()
    gains = control_gains(tree, mobility, actuators, activations, term_table, spec.physics)
    return Model(
        physics=spec.physics,
        body=_bodies(tree, masses, mobility),
        joint=_joints(tree, mobility),
        coordinate=Coordinates(qpos0=np.array(tree.qpos0), spring=np.array(tree.qpos_spring)),
        dof=with_holding_gains(_dofs(tree, mobility, gains), tree, masses, gains.motor_only),
        site=table(Sites, [vars(site.spec) | vars(site) for site in tree.sites]),
        fluid_shape=compile_fluid_shapes(tree, masses, meshes, spec.physics),
        geom=geoms,
        variant=_variants(tree, meshes, spec.physics),
        belt=compile_belts(colliders),
        heightfield=heightfields,
        height=heights,
        hull=hulls,
        vertex=vertices,
        edge=edges,
        face=faces,
        **vars(pairs),
        term=term_table,
        segment=segments,
        wrap=wraps,
        tendon=tendons,
        tendon_mass=geared,
        equality=compile_equalities(tree, posture),
        actuator=actuators,
        activation=activations,
        **vars(devices),
        resting_ctrl=tuple(tree.resting_ctrl),
        sensing=sensing,
        scenery=compile_scenery(tree, colliders, meshes, forest, rays, sensing.mount),
        collider_count=_count_colliders(entities, colliders),
        keyframes=compile_keyframes(tree),
        entities=tuple(
            EntityRows(
                name=entity.spec.name,
                bodies=_run_if_whole(entity.bodies),
                joints=_run_if_whole(entity.joints),
                coordinates=_run_if_whole(entity.coordinates),
                dofs=_run_if_whole(entity.dofs),
                actuators=entity.actuators,
                geoms=tuple(row for row, geom in enumerate(colliders) if geom.entity is entity),
            )
            for entity in tree.entities
        ),
    )


def _run_if_whole(rows: list[int]) -> range | Ints:
    """A run is quicker to read and write."""
    run = range(rows[0], rows[-1] + 1) if rows else range(0)
    return run if len(run) == len(rows) else np.array(rows, np.int32)


def _count_colliders(entities: list[EntitySpec], in_pairs: list[Collider]) -> int:
    geoms = [geom for entity in entities for body in entity.bodies for geom in body.geoms]
    stated_only = sum(not (each.spec.contype or each.spec.conaffinity) for each in in_pairs)
    return sum(bool(geom.contype or geom.conaffinity) for geom in geoms) + stated_only


def _mass_columns(mass: MassProperties) -> dict[str, object]:
    moments = mass.inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
    return {"mass": mass.mass, "com": mass.com, "inertia": moments}


def _variants(tree: Tree, meshes: MeshCache, physics: Physics) -> Variants:
    rows = [
        {"body": row, **_mass_columns(mass)}
        for row, body in enumerate(tree.bodies)
        for mass in weigh_variants(body.spec, meshes)
    ]
    if rows and (physics.density or physics.viscosity):
        raise ModelError("a fluid cannot act on a list of morphs: use one morph, or no fluid")
    return table(Variants, rows)


def _bodies(tree: Tree, masses: list[MassProperties], mobility: Mobility) -> Bodies:
    rows = [
        {
            **vars(body.spec),
            **vars(body),
            **_mass_columns(mass),
            "joint_start": body.joints.start,
            "joint_count": len(body.joints),
            "invweight": mobility.body_invweight[row],
            "plain_slider": row in mobility.plain_sliders,
        }
        for row, (body, mass) in enumerate(zip(tree.bodies, masses, strict=True))
    ]
    return table(Bodies, rows)


def _joints(tree: Tree, mobility: Mobility) -> Joints:
    rows = [
        {
            **vars(joint.spec),
            **vars(joint),
            "dof_start": joint.dofs.start,
            "stiffness": joint.spec.stiffness
            + joint.spec.stiffness_per_inertia * _inertia(joint, mobility),
            "range": (
                -np.inf if joint.spec.type == JointType.BALL else joint.spec.range[0],
                joint.spec.range[1],
            ),
        }
        for joint in tree.joints
    ]
    return table(Joints, rows)


def _dofs(tree: Tree, mobility: Mobility, gains: Gains) -> Dofs:
    rows = [
        {
            **vars(joint.spec),
            "body": joint.body,
            "joint": index,
            "parent": tree.dof_parent[dof],
            "damping": joint.spec.damping
            + joint.spec.damping_per_inertia * _inertia(joint, mobility),
            "invweight": mobility.dof_invweight[dof],
            "kp": gains.kp[dof],
            "kv": gains.kv[dof],
            "force_range": gains.force_range[dof],
            "held": joint.spec.pd is not None and not gains.driven[dof],
        }
        for index, joint in enumerate(tree.joints)
        for dof in joint.dofs
    ]
    return table(Dofs, rows)


def _inertia(joint: Joint, mobility: Mobility) -> float:
    return float(1 / mobility.dof_invweight[joint.dofs].mean())
