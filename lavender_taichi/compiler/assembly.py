"""The compiler's stages, in order."""

import numpy as np

from lavender_taichi.compiler.actuators import compile_actuators
from lavender_taichi.compiler.couplings import TermList, compile_equalities, compile_tendons
from lavender_taichi.compiler.gains import Gains, control_gains
from lavender_taichi.compiler.geoms import compile_geoms
from lavender_taichi.compiler.inertia import MassProperties, weigh_bodies
from lavender_taichi.compiler.keyframes import compile_keyframes
from lavender_taichi.compiler.meshes import MeshCache
from lavender_taichi.compiler.mobility import Mobility
from lavender_taichi.compiler.pairs import compile_pairs
from lavender_taichi.compiler.rows import clamped_solimp, table
from lavender_taichi.compiler.tree import Tree
from lavender_taichi.compiler.validation import validate
from lavender_taichi.model import (
    Activations,
    Bodies,
    Coordinates,
    Dofs,
    EntityRows,
    FluidShapes,
    Heightfields,
    Heights,
    Joints,
    Model,
    Segments,
    Sites,
)
from lavender_taichi.scene_spec import SOLIMP, SOLREF, SceneSpec


def compile_model(spec: SceneSpec) -> Model:
    """Raises ModelError for a model that is malformed or unsupported."""
    validate(spec)
    tree, meshes = Tree(spec.entities), MeshCache()
    colliders, pairs = compile_pairs(tree, spec.physics)
    geoms, (hulls, vertices, edges, faces) = compile_geoms(colliders, meshes)
    masses = [MassProperties.nothing()]
    for entity in spec.entities:
        masses += weigh_bodies(entity, meshes)
    mobility, terms = Mobility(tree, masses), TermList(tree)
    tendons = compile_tendons(tree, mobility, terms)
    actuators = compile_actuators(tree, mobility, terms)
    term_table = terms.table()
    gains = control_gains(tree, mobility, actuators, term_table, spec.physics)
    return Model(
        physics=spec.physics,
        body=_bodies(tree, masses, mobility),
        joint=_joints(tree),
        coordinate=Coordinates(qpos0=np.array(tree.qpos0), spring=np.array(tree.qpos_spring)),
        dof=_dofs(tree, mobility, gains),
        site=table(Sites, []),
        fluid_shape=table(FluidShapes, []),
        heightfield=table(Heightfields, []),
        height=table(Heights, []),
        segment=table(Segments, []),
        activation=table(Activations, []),
        geom=geoms,
        hull=hulls,
        vertex=vertices,
        edge=edges,
        face=faces,
        pair=pairs,
        term=term_table,
        tendon=tendons,
        equality=compile_equalities(tree),
        actuator=actuators,
        keyframes=compile_keyframes(tree),
        entities=tuple(
            EntityRows(
                name=entity.spec.name,
                bodies=entity.bodies,
                joints=entity.joints,
                coordinates=entity.coordinates,
                dofs=entity.dofs,
                actuators=entity.actuators,
                geoms=tuple(row for row, geom in enumerate(colliders) if geom.entity is entity),
            )
            for entity in tree.entities
        ),
    )


def _bodies(tree: Tree, masses: list[MassProperties], mobility: Mobility) -> Bodies:
    rows = [
        {
            "name": body.spec.name,
            "parent": body.parent,
            "pos": body.pos,
            "quat": body.quat,
            "mass": mass.mass,
            "com": mass.com,
            "inertia": mass.inertia[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)],
            "gravity_compensation": body.spec.gravity_compensation,
            "joint_start": body.joints.start,
            "joint_count": len(body.joints),
            "last_dof": body.last_dof,
            "invweight": invweight,
            "mocap": -1,
        }
        for body, mass, invweight in zip(tree.bodies, masses, mobility.body_invweight, strict=True)
    ]
    return table(Bodies, rows)


def _joints(tree: Tree) -> Joints:
    rows = [
        {
            "name": joint.spec.name,
            "type": joint.spec.type,
            "body": joint.body,
            "qpos_start": joint.qpos_start,
            "dof_start": joint.dofs.start,
            "pos": joint.pos,
            "axis": joint.axis,
            "stiffness": joint.spec.stiffness,
            "range": joint.spec.range,
            "margin": joint.spec.margin,
            "solref": joint.spec.solref,
            "solimp": clamped_solimp(joint.spec.solimp),
        }
        for joint in tree.joints
    ]
    return table(Joints, rows)


def _dofs(tree: Tree, mobility: Mobility, gains: Gains) -> Dofs:
    rows = [
        {
            "body": joint.body,
            "joint": index,
            "parent": tree.dof_parent[dof],
            "armature": joint.spec.armature,
            "damping": joint.spec.damping,
            "invweight": mobility.dof_invweight[dof],
            "kp": gains.kp[dof],
            "kv": gains.kv[dof],
            "force_range": gains.force_range[dof],
            "actuation_range": joint.spec.actuation_range,
            "actuated_compensation": 0,
            "friction_loss": joint.spec.friction_loss,
            "friction_solref": SOLREF,
            "friction_solimp": SOLIMP,
        }
        for index, joint in enumerate(tree.joints)
        for dof in joint.dofs
    ]
    return table(Dofs, rows)
