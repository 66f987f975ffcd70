"""A kernel's statements as data, so that they can be written again, forwards or backwards."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from lavender_taichi.kernels.language.trace import Kind, current
from lavender_taichi.kernels.language.values import Value


@dataclass(eq=False)
class Node:
    """A statement and its result, or a place: an `array`, or a `cell` of an array or a vector."""

    name: str
    operands: tuple[Node, ...] = ()
    kind: Kind = Kind.INT
    wide: bool = False
    detail: Any = None
    block: Block | None = None  # the one that it is a statement of
    body: Block | None = None
    assigned: bool = False  # whether it is a variable

    @property
    def owner(self) -> Node:
        """The array or the vector that a cell is in."""
        return self.operands[0].owner if self.name == "cell" else self

    @property
    def indices(self) -> list[Node]:
        return [*self.operands[0].indices, self.operands[1]] if self.name == "cell" else []


@dataclass(eq=False)
class Block:
    """It runs to its end. So what follows a `break_if` is a block of its own, a `rest`."""

    statements: list[Node] = field(default_factory=list)
    may_leave: bool = False

    def walk(self) -> Iterator[Node]:
        for node in self.statements:
            yield node
            if node.body:
                yield from node.body.walk()


class Graph:
    """Stands in for an `Emitter`."""

    def __init__(self, float64: bool, fuses: bool) -> None:
        self.float64, self.fuses = float64, fuses
        self.root = self._block = Block()

    def constant(self, number: float, kind: Kind) -> Node:
        return Node("constant", kind=kind, detail=number)

    def operation(self, name: str, *operands: Node) -> Node:
        kind = Kind.MASK if name.startswith("cmp_") else operands[-1].kind
        return self._add(Node(name, operands, kind, operands[-1].wide))

    def multiply_add(self, operands: Sequence[Node], wide: bool) -> Node:
        return self.operation("multiply_add", *operands)

    def convert(self, value: Node, kind: Kind) -> Node:
        return self._add(Node("convert", (value,), kind))

    def vector(self, parts: Sequence[Node], kind: Kind) -> Node:
        return self._add(Node("vector", tuple(parts), kind, wide=True))

    def subscript(self, container: Node, index: Node) -> Node:
        wide = container.wide and container.name == "array"
        return Node("cell", (container, index), container.kind, wide)

    def fold_lanes(self, name: str, vector: Node, lanes: int) -> Node:
        return self._add(Node("fold", (vector,), detail=name))

    def declare(self, value: Node) -> Node:
        return self.operation("copy", value)

    def assign(self, target: Node, value: Node) -> None:
        target.owner.assigned = True
        self._add(Node("assign", (target, value)))

    @contextmanager
    def branch(self, condition: Node) -> Iterator[None]:
        with self._inside("branch", condition) as body:
            yield
        if body.may_leave:
            self._block.may_leave, rest = True, Block()
            self._add(Node("rest", body=rest))
            self._block = rest

    @contextmanager
    def counted_loop(self, start: Node, stop: Node) -> Iterator[Node]:
        with self._inside("counted_loop", start, stop):
            yield self._add(Node("index"))

    @contextmanager
    def endless_loop(self) -> Iterator[None]:
        with self._inside("endless_loop"):
            yield

    def leave_loop(self) -> None:
        self._block.may_leave = True
        self._add(Node("leave"))

    @contextmanager
    def _inside(self, name: str, *operands: Node) -> Iterator[Block]:
        outer, body = self._block, Block()
        self._add(Node(name, operands, body=body))
        self._block = body
        yield body
        self._block = outer

    def _add(self, node: Node) -> Node:
        node.block = self._block
        self._block.statements.append(node)
        return node


def differentiating() -> bool:
    """Whether the kernel being traced is one for derivatives."""
    return isinstance(current().emit, Graph)


def frozen_value(value: Value) -> Value:
    """The same number, with no derivative."""
    value = value.get()
    return Value(current().emit.operation("frozen", value.expr), value.kind, value.wide)
