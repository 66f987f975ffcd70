"""Which solver a model gets, and how Newton's method groups its dofs."""

from typing import Any

import numpy as np

from lavender_taichi.core.enums import Solver
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.engine.plan.constraints import runs_of
from lavender_taichi.kernels.data.plan import Chains, Indices, Seats, Trees, Triples
from lavender_taichi.model.tables import Model

# The Hessian of a heap fills in, and then takes the cube of the dofs to factorise.
_MOST_DOFS = {Solver.AUTO: 200, Solver.NEWTON: 1500}


def uses_newton(model: Model, bouncy: bool) -> bool:
    solver, dofs = model.physics.solver, len(model.dof)
    if solver == Solver.PGS or not dofs:
        return False
    obstacles = {
        "a restitution": bouncy,
        "noslip_iterations": model.physics.noslip_iterations > 0,
        f"{dofs:,} dofs, but at most {_MOST_DOFS[solver]:,}": dofs > _MOST_DOFS[solver],
    }
    found = [name for name, present in obstacles.items() if present]
    if found and solver == Solver.NEWTON:
        raise ConfigError(f'solver="newton" cannot take {found[0]}: use solver="auto" or "pgs"')
    return not found


def plan_trees(chain: Chains, triple_of: list[int]) -> Trees:
    starts = np.flatnonzero(chain.depth == 0)
    dofs = runs_of(np.diff(starts, append=len(chain)))
    first = np.array(triple_of or [0] * len(chain))[starts]
    return Trees(
        dof_start=dofs.start,
        dof_count=dofs.count,
        triple_start=first,
        triple_count=np.diff(first, append=max(triple_of, default=-1) + 1),
    )


def plan_triples(chain: Chains, lineages: list[list[int]], newton: bool) -> dict[str, Any]:
    """A dof joins the last triple if its parent is there, so that triples form a tree too."""
    triple_of: list[int] = []
    places: list[int] = []
    ancestors: list[list[int]] = []
    for *above, _ in lineages * newton:
        if above and triple_of[above[-1]] == len(ancestors) - 1 and places[-1] % 3 < 2:
            places.append(places[-1] + 1)
        else:
            places.append(3 * len(ancestors))
            ancestors.append(sorted({triple_of[dof] for dof in above}))
        triple_of.append(len(ancestors) - 1)
    rows, seat = runs_of(np.arange(len(ancestors)) + 1).start, np.array(places, int)
    above_runs = runs_of([len(each) for each in ancestors])
    row_cell, column_cell = 9 * rows[seat // 3] + seat % 3, 3 * seat
    cells = [row_cell[dofs[-1]] + column_cell[dof] for dofs in lineages * newton for dof in dofs]
    return {
        "tree": plan_trees(chain, triple_of),
        "seat": Seats(place=seat, triple=seat // 3, row_cell=row_cell, column_cell=column_cell),
        "triple": Triples(row=rows, ancestor_start=above_runs.start, depth=above_runs.count),
        "triple_ancestor": Indices(index=np.array([t for each in ancestors for t in each])),
        "entry_cell": Indices(index=np.array(cells)),
    }
