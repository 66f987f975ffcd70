"""Makes of any stages the two kernels of their derivative, and starts and turns the journal."""

from collections.abc import Sequence
from dataclasses import replace

from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.kernels.data.stage import Stage
from lavender_taichi.kernels.data.tables import ModelView
from lavender_taichi.kernels.derivatives.fields import ADJOINTS, HELD, Extra
from lavender_taichi.kernels.language import Value, loop, maximum, select
from lavender_taichi.kernels.language.adjoints import LARGEST_FRAME, Backwards, Forwards, Journal
from lavender_taichi.kernels.language.chain_rule import Activity
from lavender_taichi.kernels.language.graph import Block, Graph, Node
from lavender_taichi.kernels.language.memory import Buffer
from lavender_taichi.kernels.language.trace import Kind, current, tracing


def take_notes(m: ModelView, d: Data, stages: Sequence[Stage]) -> None:
    root, shifts = _graph_of(m, d, stages)
    Forwards(Activity(root, shifts), _journal(m, d)).write(root)


def go_back(m: ModelView, d: Data, stages: Sequence[Stage]) -> None:
    root, shifts = _graph_of(m, d, stages)
    Backwards(Activity(root, shifts), _journal(m, d), shifts).write(root)


def clear_adjoints(m: ModelView, d: Data) -> None:
    """Those of scratch need none: a whole pass back leaves them at 0."""
    for slot in loop(m.field_start(Extra.environment_adjoint.number)):
        Extra.of(d).environment_adjoint[slot] = 0.0


def open_journal(m: ModelView, d: Data) -> None:
    extra = Extra.of(d)
    extra.journal_used[0] = extra.journal_used[1] = 0
    extra.journal_last[0] = -1


def close_journal(m: ModelView, d: Data) -> None:
    """If it has overflowed, the passes back do nothing."""
    extra, journal = Extra.of(d), _journal(m, d)
    demand = maximum(journal.used[0], journal.used[1])
    extra.journal_demand[0] = maximum(extra.journal_demand[0], demand)
    journal.last[0] = journal.last[1] = select(demand <= journal.room, journal.last[0], -1)


def _journal(m: ModelView, d: Data) -> Journal:
    extra = Extra.of(d)
    length = m.field_start(Extra.journal_end.number) - m.field_start(Extra.journal_reals.number)
    return Journal(
        extra.journal_integers,
        extra.journal_reals,
        length - LARGEST_FRAME,
        extra.journal_used,
        extra.journal_last,
    )


def _graph_of(m: ModelView, d: Data, stages: Sequence[Stage]) -> tuple[Block, dict[Node, Value]]:
    """Also returns its arrays that have adjoints, each with the number of cells up to those."""
    trace = current()
    graph = Graph(trace.emit.float64, trace.emit.fuses)
    with tracing(graph, trace.lanes):
        view = ModelView(*map(_stand_in, m.buffers))
        data, held = (
            Data(view, {key: _stand_in(buffer) for key, buffer in d.buffers.items()})
            for _ in range(2)
        )
        vars(data).update({field.name: getattr(held, field.name) for field in HELD})
        for stage in stages:
            stage(view, data)
    buffers = {field: data.buffers[field.arena, Kind.REAL] for field in ADJOINTS}
    return graph.root, {b.array: m.field_start(f.number) * b.stride for f, b in buffers.items()}


def _stand_in(buffer: Buffer) -> Buffer:
    origin = buffer.origin
    if isinstance(origin, Value):
        origin = Value(Node("outer", detail=origin), Kind.INT, wide=False)
    return replace(buffer, array=Node("array", (), buffer.kind, buffer.wide, buffer), origin=origin)
