"""Which statements of a graph carry a derivative, and what a pass backwards needs of them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from lavender_taichi.kernels.language.graph import Block, Node
from lavender_taichi.kernels.language.trace import Kind
from lavender_taichi.kernels.language.values import Value, choose, maximum, minimum

_FINITE = 1e35


def _itself(x: Value) -> Value:
    """Finite, so that what a mask has discarded adds 0 to an adjoint, and never NaN."""
    return minimum(maximum(x, -_FINITE), _FINITE)


def _inverse(x: Value) -> Value:
    return _itself(choose(x == 0.0, 0.0, 1.0 / x))


def _where(mask: Value) -> Value:
    return choose(mask, 1.0, 0.0)


Factor = tuple[Callable[[Value], Value], Node]
# An operand, and the derivative by it as a product. A `select` has instead its mask, and the value
# of that for which it takes the operand.
Partial = tuple[Node, float, list[Factor]]


def partials(node: Node) -> list[Partial]:
    if node.kind is not Kind.REAL:
        return []
    match node.name, node.operands:
        case ("add" | "sub", (a, b)):
            return [(a, 1, []), (b, 1 if node.name == "add" else -1, [])]
        case ("mul" | "multiply_add", (a, b, *summand)):
            return [(a, 1, [(_itself, b)]), (b, 1, [(_itself, a)]), *((c, 1, []) for c in summand)]
        case ("div", (a, b)):
            return [(a, 1, [(_inverse, b)]), (b, -1, [(_inverse, b), (_itself, node)])]
        case ("sqrt", (a,)):
            return [(a, 0.5, [(_inverse, node)])]
        case ("select", (mask, a, b)):
            return [(a, 1, [(_where, mask)]), (b, 0, [(_where, mask)])]
        case ("copy" | "vector", (a, *_)):
            return [(a, 1, [])]
        case ("floor" | "convert" | "frozen", _):
            return []
    raise TypeError(f"the operation {node.name} has no derivative")


@lru_cache(maxsize=2**14)
def is_rederived(node: Node) -> bool:
    """Whether it follows from the model and from indices, and so need not be noted."""
    if node.assigned or node.name in ("index", "fold"):
        return False
    if node.name in ("constant", "outer"):
        return True
    if node.name == "copy":
        array = node.operands[0].owner
        return array.name == "array" and array.detail.read_only
    return (node.kind is not Kind.REAL or node.name == "vector") and all(
        is_rederived(each) or (each.kind is Kind.INT and not each.wide and not each.assigned)
        for each in node.operands
    )


def is_at_hand(factor: Factor) -> bool:
    return is_rederived(factor[1])


def value_of(factor: Factor, value: Value) -> Value:
    """The model's own numbers are finite."""
    return value if factor[0] is _itself and is_at_hand(factor) else factor[0](value)


@dataclass
class Frame:
    """What each run of a block notes, and where.

    Its integers start with the place of the run before, and that of its reals. For a statement
    with a body they hold the place of the body's last run, or -1.
    """

    integers: dict[Node, int] = field(default_factory=dict)
    reals: dict[Factor, int] = field(default_factory=dict)

    def add_integer(self, node: Node) -> None:
        self.integers.setdefault(node, 2 + len(self.integers))


class Activity:
    """A node is active if it depends on an array that has adjoints, and one depends on it."""

    def __init__(self, root: Block, arrays: Iterable[Node]) -> None:
        arrays = list(arrays)
        flows = [flow for node in root.walk() for flow in _flows(node)]
        flows = [(a, b) for a, b in flows if b.name != "array" or b in arrays]
        self.nodes = _reached(arrays, flows) & _reached(arrays, [(b, a) for a, b in flows])
        self.frames: dict[Block, Frame] = defaultdict(Frame)
        self.shared: set[Node] = set()  # those whose adjoints gather from other blocks
        self.statements: dict[Block, list[Node]] = {}
        self._plan(root)

    def partials(self, node: Node) -> list[Partial]:
        """An assignment's is that of the value which it stores."""
        found = [(node.operands[1], 1.0, [])] if node.name == "assign" else partials(node)
        return [each for each in found if each[0].owner in self.nodes]

    def _plan(self, block: Block) -> bool:
        active = self.statements[block] = []
        for node in block.statements:
            if node.body and self._plan(node.body):
                self.frames[block].add_integer(node)
                active.append(node)
            elif (node.operands[0].owner if node.name == "assign" else node) in self.nodes:
                self._plan_statement(node)
                active.append(node)
        return bool(active)

    def _plan_statement(self, node: Node) -> None:
        if node.name == "vector":
            raise TypeError("a value that a whole tile shares cannot have a derivative")
        target: list[Partial] = [(node.operands[0], 1.0, [])] if node.name == "assign" else []
        for operand, _, factors in [*target, *self.partials(node)]:
            owner = operand.owner
            if owner.block is not node.block or owner.assigned or owner is not operand:
                self.shared.add(owner)
            for index in operand.indices:
                self._need(index)
            for factor in factors:
                if is_at_hand(factor):
                    self._need(factor[1])
                else:
                    reals = self._frame_of(factor[1]).reals
                    reals.setdefault(factor, len(reals))

    def _need(self, node: Node) -> None:
        if not is_rederived(node):
            self._frame_of(node).add_integer(node)
            return
        for operand in node.operands:
            for each in operand.indices or [operand]:
                self._need(each)

    def _frame_of(self, node: Node) -> Frame:
        assert node.block is not None
        assert not node.assigned
        return self.frames[node.block]


def _flows(node: Node) -> Iterator[tuple[Node, Node]]:
    if node.name == "assign":
        yield node.operands[1], node.operands[0].owner
    for operand, _, _ in partials(node):
        yield operand.owner, node


def _reached(starts: list[Node], flows: list[tuple[Node, Node]]) -> set[Node]:
    following = defaultdict(list)
    for source, target in flows:
        following[source].append(target)
    found, waiting = set(starts), starts.copy()
    while waiting:
        new = set(following[waiting.pop()]) - found
        found |= new
        waiting += new
    return found
