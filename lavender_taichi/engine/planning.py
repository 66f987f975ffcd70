"""Derives from a model the tables that spare kernels work at every step."""

import numpy as np

from lavender_taichi.engine.constraint_plan import laws, plan_pairs, plan_scalar_rows
from lavender_taichi.enums import GeomType, Integrator, JointType
from lavender_taichi.kernels.plan import (
    Chains,
    Couplings,
    Family,
    Indices,
    Plan,
    Runs,
    Settings,
    Topology,
    Weights,
)
from lavender_taichi.model import Actuators, Ints, Model, Tendons

_MOST_POINTS = {
    Family.PLANE_PRIMITIVE: 4,
    Family.PLANE_MESH: 4,
    Family.ROUND_ROUND: 2,
    Family.ROUND_BOX: 2,
    Family.BOX_BOX: 8,
    Family.CONVEX: 4,
}


def make_plan(model: Model, loop_budget: int | None = None) -> Plan:
    """`loop_budget` is how many loop turns one launch may take, on a device that limits them."""
    topology, lineages = _topology(model), _lineages(model)
    depth = np.array([len(lineage) - 1 for lineage in lineages], np.int32)
    first_dof = model.joint.dof_start[model.dof.joint]
    turning_dof = first_dof + 3 * (model.joint.type[model.dof.joint] == JointType.FREE)
    chain = Chains(
        entry_start=np.cumsum(depth + 1, dtype=np.int32) - depth - 1,
        depth=depth,
        tree_root=topology.tree_root[model.dof.body],
        turns_with_previous=(np.arange(len(model.dof)) > turning_dof).astype(np.int32),
    )
    couplings = _CouplingList(model, chain, lineages)
    tendon_couplings, actuator_couplings = (
        couplings.add(model.tendon),
        couplings.add(model.actuator),
    )
    rows, row_law, row_term, row_support = plan_scalar_rows(model, lineages)
    pair, family = plan_pairs(model)
    invweight = model.body.invweight[model.geom.body, 0]
    max_contacts = _max_contacts(model, family)
    widest_block = min(len(model.dof), 2 * (int(depth.max(initial=0)) + 1))
    turns_per_iteration = 4 * (len(row_support) + max_contacts * (widest_block + 4) + len(depth))
    return Plan(
        settings=_settings(
            model, max_contacts, loop_budget and loop_budget // max(turns_per_iteration, 1) + 1
        ),
        topology=topology,
        chain=chain,
        entry_dof=Indices(index=np.array([dof for lineage in lineages for dof in lineage])),
        lone_body=Indices(index=_lone_bodies(model, topology)),
        coupling=Couplings(entry=np.array(couplings.entries), weight=np.array(couplings.weights)),
        tendon_couplings=tendon_couplings,
        actuator_couplings=actuator_couplings,
        actuator_invweight=_actuator_invweights(model),
        row=rows,
        row_law=row_law,
        row_term=row_term,
        row_support=row_support,
        pair=pair,
        pair_law=laws(
            model, pair.solref, pair.solimp, invweight[pair.geom_a] + invweight[pair.geom_b]
        ),
        family=family,
    )


def _settings(model: Model, max_contacts: int, iterations_per_launch: int | None) -> Settings:
    physics = model.physics
    h, discrete = physics.timestep, physics.integrator == Integrator.DISCRETE
    values = {
        "timestep": h,
        "gravity": physics.gravity,
        "gyroscopic_step": h / 2 if discrete else h,  # half a step keeps energy
        "lookahead": h * discrete,
        "impratio": physics.impratio,
        "coulomb_sliding": physics.coulomb_sliding,
        "tolerance": physics.tolerance,
        "iterations": physics.iterations,
        "iterations_per_launch": min(
            physics.iterations, iterations_per_launch or physics.iterations
        ),
        "max_contacts": max_contacts,
        "polygon_capacity": 2 * model.face.edge_count.max(),
    }
    return Settings(**{name: np.array([value]) for name, value in values.items()})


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


def _lone_bodies(model: Model, topology: Topology) -> Ints:
    free = model.joint.body[model.joint.type == JointType.FREE]
    if model.physics.integrator == Integrator.EULER:
        return np.empty(0, np.int32)
    dofs_below = np.bincount(topology.tree_root[model.dof.body], minlength=len(model.body))
    lone: Ints = free[dofs_below[free] == 6]
    return lone


def _actuator_invweights(model: Model) -> Weights:
    shares = model.term.coefficient**2 * model.dof.invweight[model.term.dof]
    runs = zip(model.actuator.term_start, model.actuator.term_count, strict=True)
    return Weights(weight=np.array([shares[start : start + count].sum() for start, count in runs]))


def _max_contacts(model: Model, family: Runs) -> int:
    possible = sum(int(family.count[kind]) * points for kind, points in _MOST_POINTS.items())
    moving = model.geom.type[model.body.last_dof[model.geom.body] >= 0]
    likely = 16 + int(np.where(moving >= GeomType.BOX, 12, 4).sum())
    return min(possible, model.physics.max_contacts or likely)


class _CouplingList:
    """A transmission with moments c adds a multiple of c c^T to the effective mass.

    Entries between dofs on different branches have no place in a tree's sparse matrix.
    `implicitfast` takes such a transmission explicitly, as MuJoCo does. `discrete` uses a diagonal
    upper bound, which stays stable however stiff the transmission is.
    """

    def __init__(self, model: Model, chain: Chains, lineages: list[list[int]]) -> None:
        self._model, self._chain, self._lineages = model, chain, lineages
        self.entries: list[int] = []
        self.weights: list[float] = []

    def add(self, owners: Tendons | Actuators) -> Runs:
        bounds, term = [len(self.entries)], self._model.term
        for start, count in zip(owners.term_start, owners.term_count, strict=True):
            moments: dict[int, float] = {}
            for row in range(start, start + count):
                moments[term.dof[row]] = moments.get(term.dof[row], 0.0) + term.coefficient[row]
            for (dof, ancestor), weight in self._products(moments).items():
                self.entries.append(self._chain.entry_start[dof] + self._chain.depth[ancestor])
                self.weights.append(weight)
            bounds.append(len(self.entries))
        return Runs(start=np.array(bounds[:-1]), count=np.diff(bounds).astype(np.int32))

    def _products(self, moments: dict[int, float]) -> dict[tuple[int, int], float]:
        integrator = self._model.physics.integrator
        if integrator == Integrator.EULER:
            return {}
        products = {
            (dof, ancestor): moments[dof] * moments[ancestor]
            for dof in moments
            for ancestor in self._lineages[dof]
            if ancestor in moments
        }
        complete = 2 * len(products) == len(moments) * (len(moments) + 1)
        if complete or integrator == Integrator.IMPLICITFAST:
            return products if complete else {}
        reach = sum(map(abs, moments.values()))
        return {(dof, dof): abs(moment) * reach for dof, moment in moments.items()}
