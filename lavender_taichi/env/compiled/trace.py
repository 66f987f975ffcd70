"""What a step does to the numbers of one environment, and under which masks it need be done."""

from bisect import bisect
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

ALWAYS = -1
EFFECTS = "store", "fill", "run", "pause"  # the nodes that have no value


class Place(NamedTuple):
    """Where one number of every environment lies, in bytes."""

    buffer: int
    offset: int
    tile_stride: int
    lane_stride: int
    dtype: np.dtype[Any]

    @property
    def row(self) -> "Place":
        """The first of the numbers that lie between one environment's and the next one's."""
        return self._replace(offset=self.offset - self.offset % self.lane_stride)

    @property
    def is_strided(self) -> bool:
        return self.lane_stride != self.dtype.itemsize


class Node(NamedTuple):
    """`op` is a ufunc, or const, load, cast, where, take, store, fill, run or pause."""

    op: Any
    dtype: Any
    operands: tuple[int, ...] = ()  # a store's are its value and its mask, if it has one
    detail: Any = None


@dataclass
class Trace:
    """Nodes are known by their numbers. A negative one is a place that has not been loaded yet."""

    lanes: int
    nodes: list[Node] = field(default_factory=list)
    buffers: list[Any] = field(default_factory=list)  # arrays, which the code finds by number
    masks: set[int] = field(default_factory=set)  # flags that most often are set in no lane
    _known: dict[Node, int] = field(default_factory=dict)
    _places: list[Place] = field(default_factory=list)
    _turns: dict[int, tuple[int, ...]] = field(default_factory=dict)  # of the results' stores

    def add(self, op: Any, dtype: Any, operands: Iterable[int] = (), detail: Any = None) -> int:
        """A number that depends on its operands alone."""
        node = Node(op, dtype, tuple(map(self._loaded, operands)), detail)
        if node not in self._known:
            self._known[node] = self.append(node)
        return self._known[node]

    def append(self, node: Node) -> int:
        """What reads or changes memory, and so keeps its turn."""
        self.nodes.append(node._replace(operands=tuple(map(self._loaded, node.operands))))
        return len(self.nodes) - 1

    def pause(self, call: Callable[[], None]) -> None:
        """For Python, once all environments have come this far."""
        self.append(Node("pause", None, (), call))

    def buffer(self, array: Any) -> int:
        if not any(array is each for each in self.buffers):
            self.buffers.append(array)
        return [array is each for each in self.buffers].index(True)

    def unloaded(self, place: Place) -> int:
        """Of a place that nothing but `keep` changes."""
        self._places.append(place)
        return -len(self._places)

    def choice(self, flag: int, chosen: int, other: int, dtype: Any) -> int:
        if other >= 0 and (node := self.nodes[other]).op == "where" and node.operands[0] == flag:
            other = node.operands[2]
        return chosen if chosen == other else self.add("where", dtype, (flag, chosen, other))

    def keep(self, results: list[tuple[Place, int]]) -> None:
        """Store the results, each as early as it can be, and a mask's changes only under it."""
        changed = [(p, self._loaded(n)) for p, n in results if n >= 0 or self._places[~n] != p]
        calls = [n for n, node in enumerate(self.nodes) if node.op in ("run", "pause")]
        last_pause = max(n for n in calls if self.nodes[n].op == "pause")
        calls.append(len(self.nodes))
        for place, last in changed:
            number, own = last, self._known.get(Node("load", place.dtype, (), place), ALWAYS)
            layers: list[tuple[int, ...]] = []
            while (node := self.nodes[number]).op == "where" and node.operands[0] in self.masks:
                layers, number = [node.operands[1::-1], *layers], node.operands[2]
            turn = max(own, number, last_pause if place.is_strided else 0)  # rows are written whole
            if number != own:
                self._turns[self.append(Node("store", place.dtype, (number,), place))] = turn, 0
            for depth, (value, mask) in enumerate(layers):  # together, just before the next call
                turn = calls[bisect(calls, max(turn, value, mask))] - 1
                store = self.append(Node("store", place.dtype, (value, mask), place))
                self._turns[store] = turn, 1 + depth, mask

    def schedule(self) -> list[tuple[int, int]]:
        """The nodes that are needed, in order, each with the mask without which it is not."""
        order = sorted(range(len(self.nodes)), key=lambda n: self._turns.get(n, (n,)))
        guards: dict[int, int] = {}
        for number in reversed(order):
            op, _, operands, _ = self.nodes[number]
            if op in EFFECTS:
                is_masked = len(operands) > (op == "store")
                guards[number] = self._guard_of(operands[-1]) if is_masked else ALWAYS
            if number not in guards:
                continue
            if guards[number] > number or number in self.masks:
                guards[number] = ALWAYS
            needs = [guards[number]] * len(operands)
            if op in ("where", np.bitwise_and) and needs[1] == ALWAYS:
                needs[1] = self._guard_of(operands[0])
            for operand, need in zip(operands, needs, strict=True):
                guards[operand] = need if guards.get(operand, need) == need else ALWAYS
        return [(number, guards[number]) for number in order if number in guards]

    def _guard_of(self, flag: int) -> int:
        if flag in self.masks:
            return flag
        node = self.nodes[flag]
        return self._guard_of(node.operands[0]) if node.op is np.bitwise_and else ALWAYS

    def _loaded(self, number: int) -> int:
        if number >= 0:
            return int(number)
        return self.add("load", self._places[~number].dtype, (), self._places[~number])
