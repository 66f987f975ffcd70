"""Culls the watched pairs: by the boxes around their bodies, then by their own, then by shape.

Whether a pair is near in a lane depends on that lane alone. The others decide only what is skipped.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.bounds import fit_boxes, margin_of, may_touch
from lavender_taichi.kernels.collision.pairs import first_not_below
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import Family, NodePairs
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import HUGE, Value, any_lane, loop, select, shared_var
from lavender_taichi.kernels.maths.algebra import Frame, Vec3


@dataclass(frozen=True)
class Geom:
    index: Value
    type: Value
    frame: Frame
    size: Vec3

    def is_a(self, kind: GeomType) -> Value:
        return self.type == int(kind)


@dataclass(frozen=True)
class Candidate:
    """A pair that may touch in some lane: those where it is `near`."""

    pair: Value
    near: Value
    margin: Value
    a: Geom
    b: Geom


def find_candidates(m: ModelView, d: Data, bouncy: bool = False) -> None:
    """Each pass shortens the list in place, without a branch that a CPU could mispredict."""
    fit_boxes(m, d, bouncy)
    watched, rows = m.watched, d.candidate_pair
    d.gate_open[0] = 1
    for gate in m.gate.rows():
        d.gate_open[gate + 1] = _count(_boxes_meet(d, m.gate, gate))
    admitted, boxed, kept = (shared_var(0) for _ in range(3))
    for row in watched.rows():
        rows[admitted] = row
        admitted.set(admitted + d.gate_open[watched.gate[row]])
    for slot in loop(admitted):
        row = rows[slot]
        near = _boxes_meet(d, watched, row)
        rows[boxed], d.candidate_margin[boxed] = row, select(near, 0.0, -HUGE)
        boxed.set(boxed + _count(near))
    for slot in loop(boxed):
        row = rows[slot]
        a, b = m.node.geom[watched.node_a[row]], m.node.geom[watched.node_b[row]]
        margin = margin_of(m, d, a, b, watched.kind[row], bouncy)
        near = may_touch(m, d, a, b, margin) & (d.candidate_margin[slot] > -HUGE)
        put_candidate(d, kept, watched.pair[row], a, b, select(near, margin, -HUGE))
        kept.set(kept + _count(near))
    d.candidate_count[0], d.found_count[0] = kept, 0


def put_candidate(d: Data, slot: Value, pair: Value, a: Value, b: Value, margin: Value) -> None:
    d.candidate_pair[slot], d.candidate_margin[slot] = pair, margin
    d.candidate_a[slot], d.candidate_b[slot] = a, b


def candidates(m: ModelView, d: Data, family: Family) -> Iterator[Candidate]:
    first, count = m.family.start[int(family)], d.candidate_count[0]
    start = first_not_below(d.candidate_pair, 0, count, first)
    stop = first_not_below(d.candidate_pair, start, count, first + m.family.count[int(family)])
    for slot in loop(start, stop):
        pair, margin = d.candidate_pair[slot], d.candidate_margin[slot]
        a, b = (
            Geom(geom, m.geom.type[geom], d.geom_frame[geom], d.geom_size[geom])
            for geom in (d.candidate_a[slot], d.candidate_b[slot])
        )
        yield Candidate(pair, margin > -HUGE, margin, a, b)


def _boxes_meet(d: Data, pairs: NodePairs, row: Value) -> Value:
    return d.node_box[pairs.node_a[row]].meets(d.node_box[pairs.node_b[row]])


def _count(near: Value) -> Value:
    return select(any_lane(near), 1, 0)
