"""Derives from a model the tables that spare kernels work at every step."""

from collections.abc import Sequence

import numpy as np

from lavender_taichi.core.columns import Ints
from lavender_taichi.core.enums import Integrator, JointType
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.engine.plan import delays, pairs, transmissions
from lavender_taichi.engine.plan.broadphase import plan_broadphase
from lavender_taichi.engine.plan.constraints import model_rows, plan_scalar_rows
from lavender_taichi.engine.plan.hulls import plan_cores, plan_vertex_boxes
from lavender_taichi.engine.plan.newton import plan_triples, uses_newton
from lavender_taichi.engine.plan.sleep import plan_sleep
from lavender_taichi.engine.plan.terrain import plan_terrain
from lavender_taichi.kernels.collision.narrowphase.features import CAP_CORNERS
from lavender_taichi.kernels.data.plan import Chains, Indices, Plan, Settings, Topology, Welds
from lavender_taichi.model.pairs import Pairs
from lavender_taichi.model.tables import Model


def make_plan(
    model: Model, loop_budget: int | None = None, welds: Sequence[tuple[int, int]] = ()
) -> Plan:
    topology, lineages = _topology(model), _lineages(model)
    chain = _chains(model, topology, lineages)
    transmission, term = transmissions.plan_transmissions(model)
    couplings, coupling = transmissions.plan_couplings(model, transmission, chain, lineages)
    pairing, family, family_runs = pairs.plan_pairs(model)
    pair, (pair_shift, pair_block) = pairing.pair_kind, pairs.plan_pair_blocks(pairing)
    newton = uses_newton(model, pairs.is_bouncy(pair))
    triples = plan_triples(chain, lineages, newton)
    weld = Welds(*np.reshape(welds, (-1, 2)).T)
    if welds and not (len(pairing.pair_run) or model_rows(model)):
        newton = False  # only PGS leaves the other environments rounding as they did
    rows, row_kind, row_law, row_support = plan_scalar_rows(
        model, transmission, term, lineages, newton, weld
    )
    if pairs.is_bouncy(pair) and model.physics.integrator == Integrator.RK4:
        raise ConfigError(
            "a restitution needs impulses, which RK4 cannot take: use another integrator"
        )
    max_contacts = pairs.max_contacts(model, family)
    widest_block = min(len(model.dof), 2 * (int(chain.depth.max(initial=0)) + 1))
    turns_per_iteration = 4 * (len(row_support) + max_contacts * (widest_block + 8) + len(chain))
    if newton:
        turns_per_iteration += (
            max_contacts * widest_block**2 // 4 + len(triples["triple"]) ** 3 // 6
        )
    heightfield, height, crest = plan_terrain(model)
    vertex_box, hull_boxes = plan_vertex_boxes(model)
    watched = np.flatnonzero(model.dof.rated_speed * (1 - model.dof.limits_speed))
    return Plan(
        loop_budget=loop_budget,
        families_without_triangles=pairs.families_without_triangles(model),
        shapes_on_triangles=pairs.shapes_on_triangles(model),
        settings=_settings(
            model,
            pair,
            pair_shift,
            max_contacts,
            len(triples["triple"]) * newton,
            loop_budget and loop_budget // max(turns_per_iteration, 1) + 1,
        ),
        topology=topology,
        chain=chain,
        entry_dof=Indices(index=np.array([dof for lineage in lineages for dof in lineage])),
        lone_body=Indices(index=np.setdiff1d(_lone_bodies(model, topology), _geared_bodies(model))),
        coupling=coupling,
        couplings=couplings,
        transmission=transmission,
        term=term,
        activation_step=transmissions.activation_steps(model),
        servo=transmissions.plan_servos(model),
        blend=delays.plan_blends(model),
        rated_dof=Indices(index=watched.astype(np.int32)),
        row=rows,
        row_kind=row_kind,
        row_law=row_law,
        row_support=row_support,
        weld=weld,
        **vars(pairing),
        **vars(plan_broadphase(model, pairing, family_runs)),
        pair_block=pair_block,
        pair_law=pairs.plan_pair_laws(model, pair),
        pair_friction=pairs.plan_frictions(model, pair),
        family=family,
        heightfield=heightfield,
        height=height,
        crest=crest,
        vertex_box=vertex_box,
        hull_boxes=hull_boxes,
        geom_list=pairs.plan_facet_lists(model),
        hull_core=plan_cores(model),
        **triples,
        **plan_sleep(model, chain, transmission, rows, row_support),
    )


def _settings(
    model: Model,
    pair: Pairs,
    pair_shift: int,
    max_contacts: int,
    triples: int,
    iterations_per_launch: int | None,
) -> Settings:
    physics = model.physics
    h, discrete = physics.timestep, physics.integrator == Integrator.DISCRETE
    explicit = {Integrator.RK4: True, Integrator.EULER: not physics.euler_damping}
    moving_geoms = int((model.body.last_dof[model.geom.body] >= 0).sum())
    given = "timestep density viscosity wind impratio coulomb_sliding multiccd tolerance iterations"
    values = {name: getattr(physics, name) for name in given.split()} | {
        "damping_step": 0 if explicit.get(physics.integrator) else h,
        "gyroscopic_step": h / 2 if discrete else h,  # half a step keeps energy
        "newton": triples > 0,
        "in_plain_mass": physics.integrator not in (Integrator.DISCRETE, Integrator.RK4),
        "triple_pairs": triples * (triples + 1) // 2,
        "lookahead": h * discrete,
        "noslip_iterations": physics.noslip_iterations,
        "iterations_per_launch": iterations_per_launch
        or max(physics.iterations, physics.noslip_iterations),
        "contact_band": pairs.contact_band(model),
        "contact_axes": pairs.contact_axes(pair),
        "look_ahead": physics.look_ahead and physics.integrator != Integrator.RK4,
        "drifting": len(model.belt) > 0,
        "bouncy": pairs.is_bouncy(pair),
        "pair_shift": pair_shift,
        "max_contacts": max_contacts,
        "controls": len(model.resting_ctrl),
        "staged": physics.integrator == Integrator.RK4,
        "longest_delay": delays.longest_delay(model),
        "axis_slots": max(256, 1 << (4 * moving_geoms).bit_length()),
        "polygon_capacity": 2 * model.face.edge_count.max(initial=CAP_CORNERS),
    }
    return Settings(**{name: np.array([value]) for name, value in values.items()})


def _chains(model: Model, topology: Topology, lineages: list[list[int]]) -> Chains:
    depth = np.array([len(lineage) - 1 for lineage in lineages], np.int32)
    dofs, kind = np.arange(len(depth)), model.joint.type[model.dof.joint]
    rotation = model.joint.dof_start[model.dof.joint] + 3 * (kind == JointType.FREE)
    turning = (kind <= JointType.BALL) & (dofs >= rotation)
    return Chains(
        entry_start=np.cumsum(depth + 1, dtype=np.int32) - depth - 1,
        depth=depth,
        tree_root=topology.tree_root[model.dof.body],
        tree=np.cumsum(depth == 0) - 1,
        first_turning=np.where(turning, rotation, dofs),
        last_turning=np.where(turning, rotation + 2, dofs),
        skewed=_skewed_dofs(model, topology),
    )


def _topology(model: Model) -> Topology:
    body, count = model.body, len(model.body)
    subtree_end, tree_root = (
        np.arange(1, count + 1, dtype=np.int32),
        np.arange(count, dtype=np.int32),
    )
    for child in range(count - 1, 0, -1):
        subtree_end[body.parent[child]] = max(subtree_end[body.parent[child]], subtree_end[child])
    for child in range(1, count):
        if body.last_dof[body.parent[child]] >= 0:
            tree_root[child] = tree_root[body.parent[child]]
    is_base = (body.parent == 0) & (np.arange(count) > 0)
    dof_count = np.bincount(model.dof.body, minlength=count).astype(np.int32)
    return Topology(
        subtree_end=subtree_end,
        tree_root=tree_root,
        base=np.where(is_base, np.cumsum(is_base) - 1, -1),
        dof_start=np.cumsum(dof_count, dtype=np.int32) - dof_count,
        dof_count=dof_count,
    )


def _lineages(model: Model) -> list[list[int]]:
    """For each dof: its ancestors, root first, and then itself."""
    lineages: list[list[int]] = []
    for dof, parent in enumerate(model.dof.parent.tolist()):
        lineages.append([*(lineages[parent] if parent >= 0 else ()), dof])
    return lineages


def _skewed_dofs(model: Model, topology: Topology) -> Ints:
    """All under `implicit`. Else those of lone bodies, if a fluid's lift or a tendon acts."""
    if model.physics.integrator == Integrator.IMPLICIT:
        return np.ones(len(model.dof), np.int32)
    lone = _lone_bodies(model, topology)
    coupled = model.fluid_shape.ellipsoid.any() or np.isin(lone, _geared_bodies(model)).any()
    coupled &= model.physics.integrator == Integrator.IMPLICITFAST
    return (np.isin(model.dof.body, lone) & coupled).astype(np.int32)


def _geared_bodies(model: Model) -> Ints:
    """Those whose dofs a tendon adds inertia to, so that they do not spin as rigid bodies do."""
    return model.dof.body[model.term.dof[model.tendon_mass.first]]


def _lone_bodies(model: Model, topology: Topology) -> Ints:
    free = model.joint.body[model.joint.type == JointType.FREE]
    if model.physics.integrator not in (Integrator.DISCRETE, Integrator.IMPLICITFAST):
        return np.empty(0, np.int32)
    dofs_below = np.bincount(topology.tree_root[model.dof.body], minlength=len(model.body))
    lone: Ints = free[dofs_below[free] == 6]
    return lone
