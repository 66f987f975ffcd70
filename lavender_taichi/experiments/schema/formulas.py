"""Arithmetic on arrays with a row per environment. Python parses it, and never runs it."""

import ast
import math
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, Protocol

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, invalid, suggest

MAX_LENGTH = 1000
MAX_DEPTH = 50
BRACKETS = 'a name with spaces or signs, or one like `in`, is written bodies["big end"]'
Keys = tuple[str | int, ...]

_OPERATORS: dict[type, Any] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.Mod: np.mod,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_COMPARISONS: dict[type, Any] = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}


def _norm(values: Floats) -> Floats:
    return np.asarray(np.sqrt((values * values).sum(axis=1, keepdims=True)))


def _extreme(pick: Any) -> Callable[..., Any]:
    """Of one vector's components, or else of the arguments."""
    return lambda *given: (
        reduce(pick, given) if given[1:] else pick.reduce(given[0], axis=1, keepdims=True)
    )


# With the number of arguments that each takes; 0 is any.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{
        name: (getattr(np, name), 1)
        for name in ("abs", "sign", "floor", "sqrt", "exp", "log", "radians", "degrees")
    },
    **{name: (getattr(np, name), 1) for name in ("sin", "cos", "tan")},
    **{f"a{name}": (getattr(np, f"arc{name}"), 1) for name in ("sin", "cos", "tan")},
    "atan2": (np.arctan2, 2),
    "min": (_extreme(np.minimum), 0),
    "max": (_extreme(np.maximum), 0),
    "sum": (lambda values: values.sum(axis=1, keepdims=True), 1),
    "mean": (lambda values: values.mean(axis=1, keepdims=True), 1),
    "norm": (_norm, 1),
    "start": (lambda values: values, 1),
}


class Scope(Protocol):
    def find(self, keys: Keys) -> Floats:
        """What a name and the keys after it stand for, with a column for each component."""

    @property
    def start(self) -> "Scope":
        """The scope as it was when the stage began to step."""


@dataclass(frozen=True)
class Formula:
    text: str
    tree: ast.expr = field(compare=False, repr=False)

    @staticmethod
    def parse(text: str) -> "Formula":
        if len(text) > MAX_LENGTH:
            raise invalid(message=f"a formula may have {MAX_LENGTH} characters at most")
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                tree = ast.parse(text.strip().replace("\n", " "), mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise invalid(
                message=f"expected a number, got {describe(text)}, which is not a formula either"
                + f"; {BRACKETS}" * bool(re.search(r"[a-z]\.\w", text))
            ) from None
        _admit(tree, depth=0)
        return Formula(text.strip(), tree)

    @property
    def paths(self) -> list[Keys]:
        """The names that it reads, each with the keys that follow it."""
        return [keys for keys in _paths(self.tree) if keys != ("pi",)]

    @property
    def looks_back(self) -> bool:
        calls = (node.func for node in ast.walk(self.tree) if isinstance(node, ast.Call))
        return any(getattr(called, "id", "") == "start" for called in calls)

    def evaluate(self, scope: Scope) -> Floats:
        """A column for each component. There is one row if it is the same in all environments."""
        with np.errstate(all="ignore"):  # what is not finite fails its environment
            return _evaluate(self.tree, scope)


def component(values: Floats, key: str | int) -> Floats:
    width = values.shape[1]
    letters = {1: "", 2: "xy", 3: "xyz", 4: "wxyz"}.get(width, "")
    if key == "norm":
        return _norm(values)
    index = list(letters).index(key) if isinstance(key, str) and key in list(letters) else key
    if isinstance(index, int) and index < width:
        return values[:, index : index + 1]
    choices = ", ".join([*letters, "norm", f"or an index from [0] to [{width - 1}]"])
    raise ConfigError(f"there is no component {key!r} here; expected {choices}")


def _key(node: ast.expr) -> str | int | None:
    if isinstance(node, ast.Attribute):
        return node.attr
    if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Constant):
        key = node.slice.value
        return key if isinstance(key, str | int) and not isinstance(key, bool) else None
    return None


def _path(node: ast.expr) -> Keys | None:
    if isinstance(node, ast.Name):
        return (node.id,)
    if isinstance(node, ast.Attribute | ast.Subscript):
        key, before = _key(node), _path(node.value)
        return None if key is None or before is None else (*before, key)
    return None


def _paths(node: ast.expr) -> Iterator[Keys]:
    if keys := _path(node):
        yield keys
    else:
        for operand in _operands(node):
            yield from _paths(operand)


def _operands(node: ast.expr) -> list[ast.expr]:
    """What a node is made of. This is the whole grammar: any other node is refused."""
    match node:
        case ast.Name():
            return []
        case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
            return []
        case ast.Attribute() | ast.Subscript() if _key(node) is not None:
            return [node.value]
        case ast.List(elts=[_, *_]):
            return node.elts
        case ast.UnaryOp() if type(node.op) in _OPERATORS:
            return [node.operand]
        case ast.BinOp() if type(node.op) in _OPERATORS:
            return [node.left, node.right]
        case ast.Compare(ops=[comparison]) if type(comparison) in _COMPARISONS:
            return [node.left, *node.comparators]
        case ast.IfExp():
            return [node.test, node.body, node.orelse]
        case ast.Call(func=ast.Name(id=name), keywords=[]):
            if name not in FUNCTIONS:
                raise invalid(message=f"there is no function {name!r}; {suggest(name, FUNCTIONS)}")
            if not node.args or FUNCTIONS[name][1] not in (0, len(node.args)):
                count = FUNCTIONS[name][1] or "one or more"
                raise invalid(message=f"{name} takes {count}, got {len(node.args)} arguments")
            return node.args
        case ast.BinOp(op=ast.BitXor()):
            raise invalid(message="a power is written with **, not ^")
        case ast.Tuple():
            raise invalid(message="expected a number with a decimal point, or a list in [ ]")
    raise invalid(
        message="a formula may hold only numbers, names, lists, functions, + - * / % **, one "
        "comparison at a time, and `a if condition else b`"
    )


def _admit(node: ast.expr, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise invalid(message=f"a formula may be nested {MAX_DEPTH} deep at most")
    for operand in _operands(node):
        _admit(operand, depth + 1)


def _evaluate(node: Any, scope: Scope) -> Floats:
    if keys := _path(node):
        return np.array([[math.pi]]) if keys == ("pi",) else scope.find(keys)
    if isinstance(node, ast.Constant):
        return np.array([[node.value]], np.float64)
    looks_back = isinstance(node, ast.Call) and getattr(node.func, "id", "") == "start"
    given = [_evaluate(each, scope.start if looks_back else scope) for each in _operands(node)]
    if (key := _key(node)) is not None:
        return component(given[0], key)
    if isinstance(node, ast.List):
        rows = max(map(len, given))
        return np.hstack([np.broadcast_to(each, (rows, each.shape[1])) for each in given])
    if len(widths := sorted({each.shape[1] for each in given} - {1})) > 1:
        raise ConfigError(f"vectors of {widths[0]} and {widths[1]} numbers cannot be combined")
    if isinstance(node, ast.Call):
        return np.asarray(FUNCTIONS[getattr(node.func, "id", "")][0](*given))
    if isinstance(node, ast.Compare):  # a NaN must not turn into an answer
        undefined = np.isnan(given[0]) | np.isnan(given[1])
        return np.where(undefined, np.nan, _COMPARISONS[type(node.ops[0])](*given))
    if isinstance(node, ast.IfExp):
        return np.where(np.isnan(given[0]), np.nan, np.where(given[0] != 0, *given[1:]))
    return np.asarray(_OPERATORS[type(node.op)](*given))
