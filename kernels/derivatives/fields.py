"""The fields that only a batch for derivatives has. They follow all others."""

from typing import Any

from lavender_taichi.kernels.data.field import (
    OUTPUT,
    SCRATCH,
    TILE_SCRATCH,
    Field,
    Fields,
    integer,
    real,
)
from lavender_taichi.kernels.data.fields import FIELDS, Data


class Extra(Fields):
    # In the tangent space: a move of the start, which is 0, and the state and sensors at the end.
    nudge = real("dof", OUTPUT)
    outcome = real("outcome", OUTPUT)
    seeded_row = integer(1, OUTPUT)
    block_reference = real("newton_axis", SCRATCH)  # aref
    journal_demand = integer(1, OUTPUT)  # the most room that was wanted
    journal_used = integer(2, TILE_SCRATCH)
    journal_last = integer(2, TILE_SCRATCH)  # where a pass is, and where the notes end

    # Each is as long as all that comes before it in its arena.
    environment_adjoint = real("environment", OUTPUT)
    scratch_adjoint = real("scratch", SCRATCH)
    tile_adjoint = real("tile", TILE_SCRATCH)

    journal_integers = integer("journal", TILE_SCRATCH)
    journal_reals = real("journal", SCRATCH)
    journal_end = real(0, SCRATCH)

    @staticmethod
    def of(d: Data) -> "Extra":
        return Extra(d.tables, d.buffers)


EXTRA: list[Field[Any]] = [each for each in vars(Extra).values() if isinstance(each, Field)]
for _number, _field in enumerate(EXTRA, len(FIELDS)):
    _field.number = _number
ADJOINTS = Extra.environment_adjoint, Extra.scratch_adjoint, Extra.tile_adjoint

# These have no derivative. A search or the solver finds them, or they only say where to start one.
HELD: list[Field[Any]] = [
    *(Data.candidate_margin, Data.found_anchor, Data.contact_anchor, Data.qpos_carry),
    *(Data.geom_velocity, Data.geom_spin_speed),
    *(Data.polytope_point, Data.polytope_witness, Data.polytope_normal, Data.polytope_offset),
    *(Data.axis_in_a, Data.axis_in_b, Data.axis_reach),
    *(Data.last_qacc, Data.hessian, Data.least_pivot, Data.row_expected),
    *(Data.block_excess, Data.block_force, Data.block_excess_gap),
]
