"""Culls the watched pairs: by the boxes around their bodies, then by their own, then by shape.

Whether a pair is near in a lane depends on that lane alone. The others decide only what is skipped.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

from lavender_taichi.core.enums import GeomType
from lavender_taichi.kernels.collision.bounds import fit_boxes, margin_of, may_touch
from lavender_taichi.kernels.collision.pairs import first_not_below
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import WITH_TRIANGLES, Family, NodePairs
from lavender_taichi.kernels.data.tables import ModelView, span
from lavender_taichi.kernels.language import (
    HUGE,
    Value,
    any_lane,
    break_if,
    loop,
    maximum,
    repeat,
    select,
    shared_var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame, Vec3


@dataclass(frozen=True)
class Geom:
    index: Value
    type: Value
    frame: Frame
    size: Vec3

    @staticmethod
    def of(m: ModelView, d: Data, geom: Value) -> "Geom":
        return Geom(geom, m.geom.type[geom], d.geom_frame[geom], d.geom_size[geom])

    def is_a(self, kind: GeomType) -> Value:
        return self.type == int(kind)


@dataclass(frozen=True)
class Candidate:
    """A pair that may touch in some lane: those where it is `near`."""

    slot: Value
    pair: Value
    near: Value
    margin: Value
    a: Geom
    b: Geom


def find_candidates(m: ModelView, d: Data, ahead: bool = False) -> None:
    fit_boxes(m, d, ahead)
    watched, d.candidate_count[0], d.found_count[0] = m.watched, 0, 0
    for gate in m.gate.rows():
        with when((gate == 0) | any_lane(_gap(d, m.gate, gate) <= 0.0)):
            for row in span(m.gate.start[gate], m.gate.count[gate]):
                gap = _gap(d, watched, row)
                with when(any_lane(gap <= 0.0)):
                    a, b = m.node.geom[watched.node_a[row]], m.node.geom[watched.node_b[row]]
                    margin = margin_of(m, d, a, b, watched.kind[row], ahead)
                    near = may_touch(m, d, a, b, margin, gap)
                    add_candidate(d, watched.pair[row], a, b, margin, near)
    sort_candidates(d)


def add_candidate(d: Data, pair: Value, a: Value, b: Value, margin: Value, near: Value) -> None:
    with when(any_lane(near)):
        slot = d.candidate_count[0]
        d.candidate_pair[slot], d.candidate_margin[slot] = pair, select(near, margin, -HUGE)
        d.candidate_a[slot], d.candidate_b[slot], d.candidate_count[0] = a, b, slot + 1


def sort_candidates(d: Data) -> None:
    """Shell's sort, by their pairs."""
    columns = d.candidate_pair, d.candidate_a, d.candidate_b, d.candidate_margin
    count = d.candidate_count[0]
    stride = shared_var(count)
    with repeat():
        break_if(stride <= 1)
        stride.set(((3 * stride) >> 3) | 1)
        for slot in loop(stride, count):
            held, place = [column[slot] for column in columns], shared_var(slot)
            with repeat():
                break_if(place < stride)
                break_if(d.candidate_pair[place - stride] < held[0])
                for column in columns:
                    column[place] = column[place - stride]
                place.set(place - stride)
            with when(place != slot):
                for column, value in zip(columns, held, strict=True):
                    column[place] = value


def candidates(
    m: ModelView, d: Data, *families: Family, triangles: bool = False
) -> Iterator[Candidate]:
    """Of families that follow each other. Stored states know a mesh's `triangles` by the pairs of
    its hull, so they are in the same families."""
    first, last, count = int(families[0]), int(families[-1]), d.candidate_count[0]
    end = m.family.start[last] + m.family.count[last]
    start = first_not_below(d.candidate_pair, 0, count, m.family.start[first])
    for slot in loop(start, first_not_below(d.candidate_pair, start, count, end)):
        geoms = d.candidate_a[slot], d.candidate_b[slot]
        with ExitStack() as stack:
            if families[0] in WITH_TRIANGLES:
                root = maximum(*(m.geom.root[geom] for geom in geoms))
                stack.enter_context(when(root >= 0 if triangles else root < 0))
            pair, margin = d.candidate_pair[slot], d.candidate_margin[slot]
            a, b = (Geom.of(m, d, geom) for geom in geoms)
            yield Candidate(slot, pair, margin > -HUGE, margin, a, b)


def _gap(d: Data, pairs: NodePairs, row: Value) -> Value:
    return d.node_box[pairs.node_a[row]].gap(d.node_box[pairs.node_b[row]])
