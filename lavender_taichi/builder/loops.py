"""Closes the loops that a tree of bodies cannot hold, with constraints."""

from dataclasses import replace

import numpy as np

from lavender_taichi.builder.catalog import carrier_key
from lavender_taichi.builder.declarations import Joint, Revolute
from lavender_taichi.builder.draft import Draft
from lavender_taichi.builder.joints import Edge, jointed
from lavender_taichi.core.columns import Floats
from lavender_taichi.core.transforms import normalized, z_axis_to_quat
from lavender_taichi.geometry.fitting import settled
from lavender_taichi.geometry.meshes import MeshCache
from lavender_taichi.spec.parts import (
    FIRM_SOLIMP,
    FIRM_SOLREF,
    ORIGIN,
    BodyEqualitySpec,
    BodySpec,
    EntitySpec,
    InertialSpec,
    InertiaRules,
    Vector,
    vector,
)

# A joint that closes a loop moves a carrier, which is welded to its child. The solver needs that
# dof to have inertia, so its armature is at least this share of the lighter body's inertia.
LOOP_SHARE = 0.01
# A row is as soft as what it moves is light, so the carrier's are harder by that share.
LOOP_SOLIMP: Vector = (0.9999, 0.9999, *FIRM_SOLIMP[2:])
# Each substep opens a moving loop a little. This damping ratio shuts it again in one substep, where
# the time constant is two of them; critical damping would leave four times the gap.
LOOP_SOLREF: Vector = (FIRM_SOLREF[0], 0.5)
CARRIER_SHARE = 1e-5  # of that inertia, for the carrier itself, as a moving body needs some
FALLBACK_INERTIA = 1e-2  # between links that have no mass of their own


def close(draft: Draft, edge: Edge) -> tuple[BodyEqualitySpec, float]:
    """The weld, and how many times heavier the joint is than it would be without it."""
    joint, parent, child = edge
    weld = BodyEqualitySpec(
        source=joint.source,
        body_a=child,
        body_b=parent,
        weld=True,
        anchor_a=ORIGIN,
        solref=LOOP_SOLREF,
        solimp=LOOP_SOLIMP,
    )
    if not isinstance(joint, Joint):
        return weld, 1.0
    anchor = vector(joint.anchor or draft.poses[child][0])
    felt = [_inertia_about(draft, name, joint, anchor) for name in (parent, child) if name]
    inertia = min((each for each in felt if each > 0), default=FALLBACK_INERTIA)
    armature, own = max(joint.armature, LOOP_SHARE * inertia), CARRIER_SHARE * inertia
    carrier = BodySpec(
        name=carrier_key(joint.name),
        source=joint.source,
        pos=anchor,
        quat=vector(z_axis_to_quat(joint.axis)),  # so that one row of the weld turns it
        inertial=InertialSpec(source=joint.source, mass=own, inertia=(own,) * 3),
        inertia_rules=InertiaRules(),
        may_be_simple=False,
    )
    (spec,) = jointed(carrier, joint, anchor, 1).joints
    spec = replace(spec, armature=armature, solimp=LOOP_SOLIMP, friction_solimp=LOOP_SOLIMP)
    draft.add_body(parent, replace(carrier, joints=(spec,)))
    weld = replace(weld, body_b=carrier.name, anchor_a=None, anchor_b=ORIGIN)
    return weld, (inertia + joint.armature) / armature


def _inertia_about(draft: Draft, name: str, joint: Joint, anchor: Vector) -> float:
    """Of one body alone, as the joint feels it."""
    alone = EntitySpec(bodies=(BodySpec(), replace(draft.bodies[name], parent=0, joints=())))
    mass = settled(alone, MeshCache())[1][0].placed(*draft.poses[name])
    if not isinstance(joint, Revolute):
        return mass.mass
    axis: Floats = normalized(joint.axis)
    arm = np.cross(axis, mass.com - anchor)
    return float(axis @ mass.inertia @ axis + mass.mass * arm @ arm)
