"""Adds the candidates that lie between clusters, by walking their trees of boxes.

A static body's tree is built once, and a geom in it is placed only when something comes near.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from lavender_taichi.core.enums import Status
from lavender_taichi.kernels.collision.bounds import (
    body_frame,
    margin_of,
    may_touch,
    place_geom,
    presence_of,
)
from lavender_taichi.kernels.collision.broadphase import add_candidate, sort_candidates
from lavender_taichi.kernels.collision.neighbours import neighbours
from lavender_taichi.kernels.collision.pairs import pair_between
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.plan import BoxNodes
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.language import (
    Value,
    any_lane,
    break_if,
    repeat,
    select,
    shared_var,
    var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Frame
from lavender_taichi.kernels.maths.boxes import Box

Count = TypeVar("Count", int, Value)


def most_found(max_contacts: Count) -> Count:
    """The candidates that a search may add for one environment."""
    return 8 * max_contacts + 1024


def search_clusters(m: ModelView, d: Data, ahead: bool = False) -> None:
    cluster, watched = m.cluster, d.candidate_count[0]
    room = var(most_found(m.settings.max_contacts))

    def meet(root: Value, geom: Value, box: Box, reached: Value) -> None:
        for node, met in _leaves(m.node, root, d.node_box.__getitem__, box):
            for pair in pair_between(m, geom, m.node.geom[node]):
                a, b = pair.geom_a, pair.geom_b
                margin = margin_of(m, d, a, b, pair.kind, ahead)
                wanted = may_touch(m, d, a, b, margin, select(met & reached, 0.0, 1.0))
                room.set(room - select(wanted, 1, 0))
                add_candidate(d, pair.index, a, b, margin, wanted & (room >= 0))

    for each in cluster.rows(m.moving_cluster.length):
        with when(cluster.rigid_node[each] >= 0):
            whole = _rigid_box(m, cluster.rigid_node[each])
            d.node_box[cluster.node[each]] = whole.carried(body_frame(d, cluster.body[each]))
    for own, other in neighbours(m, d):
        root, other_root, rigid = cluster.node[own], cluster.node[other], cluster.rigid_node[other]
        box = d.node_box[root]
        with when(rigid < 0):
            for node, met in _leaves(m.node, other_root, d.node_box.__getitem__, box):
                meet(root, m.node.geom[node], d.node_box[node], met)
        with when(rigid >= 0):
            frame, presence = (
                body_frame(d, cluster.body[other]),
                presence_of(d, cluster.body[other]),
            )
            local = box.carried(Frame.identity().seen_from(frame))
            inside = box.meets(d.node_box[other_root])
            for node, met in _leaves(m.rigid_node, rigid, partial(_rigid_box, m), local):
                geom = m.rigid_node.geom[node]
                meet(root, geom, place_geom(m, d, geom, frame, presence, ahead), met & inside)
    d.status[0] |= select(room < 0, int(Status.CONTACT_OVERFLOW), 0)
    with when(d.candidate_count[0] > watched):
        sort_candidates(d)


def _leaves(
    nodes: BoxNodes, root: Value, box_of: Callable[[Value], Box], box: Box
) -> Iterator[tuple[Value, Value]]:
    """Those whose boxes meet a box in some lane, each with those lanes."""
    cursor = shared_var(root)
    with repeat():
        node = cursor.get()
        break_if(node == nodes.end[root])
        met = box.meets(box_of(node))
        cursor.set(nodes.end[node])
        with when(any_lane(met)):
            cursor.set(node + 1)
            with when(nodes.geom[node] >= 0):
                yield node, met


def _rigid_box(m: ModelView, node: Value) -> Box:
    return Box(*m.rigid_node.low[node], *m.rigid_node.high[node])
