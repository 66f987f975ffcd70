"""Reverse-mode differentiation of a graph: one kernel that takes notes, and one that goes back.

The first does the graph's work, and notes in a journal the partial derivatives and the way that it
took. The second only reads the journal, so it can run many times. Each real of an arena has its
adjoint a fixed number of slots further on.
"""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from lavender_taichi.kernels.language.chain_rule import (
    Activity,
    Factor,
    is_at_hand,
    is_rederived,
    value_of,
)
from lavender_taichi.kernels.language.control import break_if, repeat, when
from lavender_taichi.kernels.language.graph import Block, Node
from lavender_taichi.kernels.language.memory import Array
from lavender_taichi.kernels.language.trace import Kind, current
from lavender_taichi.kernels.language.values import (
    Value,
    apply,
    as_value,
    choose,
    minimum,
    read,
    write,
)
from lavender_taichi.kernels.language.vectors import shared_var

LARGEST_FRAME = 4096


@dataclass(frozen=True)
class Journal:
    """A full one writes on in a margin of `LARGEST_FRAME` past its room, and is then of no use."""

    integers: Array[Value]
    reals: Array[Value]
    room: Value  # of each
    used: Array[Value]  # of each
    last: Array[Value]  # the place of the last kernel's frame, or -1


def _computed(node: Node, operand: Callable[[Node], Value]) -> Value:
    emit = current().emit
    if node.name == "constant":
        return as_value(node.detail, node.kind)
    if node.name == "outer":
        return as_value(node.detail)
    exprs = [_place(each, operand) for each in node.operands]
    match node.name:
        case "copy" | "frozen":
            expr = emit.declare(*exprs)
        case "multiply_add":
            expr = emit.multiply_add(exprs, node.wide)
        case "convert":
            expr = emit.convert(exprs[0], node.kind)
        case "vector":
            expr = emit.vector(exprs, node.kind)
        case "fold":
            expr = emit.fold_lanes(node.detail, exprs[0], current().lanes)
        case name:
            expr = emit.operation(name, *exprs)
    return Value(expr, node.kind, node.wide)


def _place(node: Node, operand: Callable[[Node], Value]) -> Any:
    if node.name == "cell":
        return current().emit.subscript(*(_place(each, operand) for each in node.operands))
    return node.detail.array if node.name == "array" else operand(node).expr


class Forwards:
    def __init__(self, activity: Activity, journal: Journal) -> None:
        self._activity, self._journal = activity, journal
        self._values: dict[Node, Value] = {}
        self._used = [shared_var(journal.used[k]) for k in range(2)]

    def write(self, root: Block) -> None:
        self._block(root, self._journal.last)
        self._journal.used[0], self._journal.used[1] = self._used

    def _value(self, node: Node) -> Value:
        return self._values[node] if node.block else _computed(node, self._value)

    def _block(self, block: Block, link: Array[Value] | None, index: Any = None) -> None:
        """`link` is where its last run is noted. A block with no derivative has none."""
        frame, journal = self._activity.frames[block], self._journal
        integers, reals, factors = journal.integers, journal.reals, dict[Node, list[Factor]]()
        if link is not None:
            sizes = 2 + len(frame.integers), len(frame.reals)
            assert max(sizes) <= LARGEST_FRAME
            here, of_reals = (minimum(used, journal.room) for used in self._used)
            for used, size in zip(self._used, sizes, strict=True):
                used.set(used + size)
            integers, reals = integers.after(here), reals.after(of_reals)
            integers[0], integers[1], link[0] = link[0], of_reals, here
            for node, place in frame.integers.items():
                if node.body:
                    integers[place] = -1
            for factor in frame.reals:
                factors.setdefault(factor[1], []).append(factor)
        for node in block.statements:
            noted = frame.integers.get(node)
            if node.body:
                self._enter(node, node.body, integers.after(noted) if noted else None)
            elif node.name == "assign":
                current().emit.assign(*(_place(each, self._value) for each in node.operands))
            elif node.name == "leave":
                current().emit.leave_loop()
            else:
                value = self._values[node] = (
                    Value(index, Kind.INT, wide=False)
                    if node.name == "index"
                    else _computed(node, self._value)
                )
                if noted:
                    integers[noted] = value
                for factor in factors.get(node, []):
                    reals[frame.reals[factor]] = value_of(factor, value)

    def _enter(self, node: Node, body: Block, link: Array[Value] | None) -> None:
        trace, index = current(), None
        with ExitStack() as stack:
            if node.name != "rest":
                exprs = [self._value(each).expr for each in node.operands]
                index = stack.enter_context(getattr(trace.emit, node.name)(*exprs))
                stack.enter_context(trace.block())
            self._block(body, link, index)


class Backwards:
    """`shifts` lead from each array's cells to their adjoints."""

    def __init__(self, activity: Activity, journal: Journal, shifts: Mapping[Node, Value]) -> None:
        self._activity, self._journal, self._shifts = activity, journal, shifts
        self._frames: dict[Block | None, tuple[Array[Value], Array[Value]]] = {}
        self._variables: dict[Node, Any] = {}
        self._sums: dict[Node, Value] = {}

    def write(self, root: Block) -> None:
        with when((frame := self._journal.last[0]) >= 0):
            self._journal.last[0] = self._block(root, frame)

    def _block(self, block: Block, frame: Value) -> Value:
        """Returns the frame of the run before."""
        activity, integers = self._activity, self._journal.integers.after(frame)
        self._frames[block] = integers, self._journal.reals.after(integers[1])
        for node in activity.statements[block]:
            if node in activity.shared:
                emit, zero = current().emit, as_value(0.0).expr
                self._variables[node] = (
                    emit.vector([zero] * current().lanes, Kind.REAL)
                    if node.wide
                    else emit.declare(zero)
                )
        for node in reversed(activity.statements[block]):
            if node.body:
                self._enter(node, node.body, integers[activity.frames[block].integers[node]])
            else:
                self._statement(node)
        return integers[0]

    def _enter(self, node: Node, body: Block, last: Value) -> None:
        if node.name in ("branch", "rest"):
            with when(last >= 0):
                self._block(body, last)
            return
        frame = shared_var(last)
        with repeat():
            break_if(frame < 0)
            frame.set(self._block(body, frame.get()))

    def _statement(self, node: Node) -> None:
        result = node.operands[0] if node.name == "assign" else node
        if result.owner not in self._activity.shared:
            adjoint = self._sums.pop(node)
        else:
            adjoint = read(self._adjoint_of(result), Kind.REAL, result.wide)
            if result is not node:
                write(self._adjoint_of(result), Kind.REAL, result.wide, 0.0)
        for operand, scale, factors in self._activity.partials(node):
            terms = [adjoint, *map(self._factor, factors), *[as_value(float(scale))] * (scale != 1)]
            if node.name == "select":  # as a product, one overflow would stay in scratch for good
                sides = (adjoint, 0.0) if scale else (0.0, adjoint)
                terms = [choose(terms[1] > 0.0, *sides)]
            if operand.owner in self._activity.shared:
                before = read(self._adjoint_of(operand), Kind.REAL, operand.wide)
                write(self._adjoint_of(operand), Kind.REAL, operand.wide, _added(before, terms))
            else:
                self._sums[operand] = _added(self._sums.get(operand), terms)

    def _adjoint_of(self, node: Node) -> Any:
        if node.name != "cell":
            return self._variables[node]
        emit, (container, index) = current().emit, node.operands
        if container.name != "array":
            return emit.subscript(self._adjoint_of(container), self._value(index).expr)
        shifted = self._value(index) + self._shifts[container]
        return emit.subscript(container.detail.array, shifted.expr)

    def _value(self, node: Node) -> Value:
        def recall() -> Value:
            if is_rederived(node):
                return _computed(node, self._value)
            assert node.block is not None
            return self._frames[node.block][0][self._activity.frames[node.block].integers[node]]

        return current().once(node, recall)

    def _factor(self, factor: Factor) -> Value:
        def recall() -> Value:
            node = factor[1]
            if is_at_hand(factor):
                return value_of(factor, self._value(node))
            assert node.block is not None
            noted = self._frames[node.block][1][self._activity.frames[node.block].reals[factor]]
            if noted.wide and not node.wide:
                return read(
                    current().emit.subscript(noted.expr, as_value(0).expr), Kind.REAL, False
                )
            return noted

        return current().once(factor, recall)


def _added(total: Value | None, terms: list[Value]) -> Value:
    """`total` plus the product of the terms."""
    product, *others = terms
    fuses = total is not None and bool(others) and current().emit.fuses
    for term in others[: len(others) - fuses]:
        product = apply("mul", Kind.REAL, product, term)
    if total is None:
        return product
    if fuses:
        return apply("multiply_add", Kind.REAL, product, others[-1], total)
    return apply("add", Kind.REAL, total, product)
