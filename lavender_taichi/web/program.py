"""Records what a Python function does to numbers, as a program that `js/program.js` runs.

A program is a list of instructions, which may end in a condition and a program for each outcome.
The function is called once for each way through its conditions.
"""

import json
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.web.packing import SCRIPTS

MOST_WAYS = 256
_SOURCE = (SCRIPTS / "program.js").read_text(encoding="utf-8")
FUNCTIONS = set(re.findall(r"(\w+): ", _SOURCE[: _SOURCE.index("};")]))  # by NumPy's names


class UnrecordableError(Exception):
    """Its text completes "it"."""


class Trace:
    """One way through. It takes the given outcomes, and after those False."""

    def __init__(self, outcomes: Sequence[bool], tables: dict[Any, NDArray[Any]]) -> None:
        self.outcomes, self._tables, self.size = list(outcomes), tables, 0
        self.stretches: list[list[list[Any]]] = [[]]  # the instructions between conditions
        self.conditions: list[int] = []
        self._known: dict[tuple[Any, ...], int] = {}

    def do(self, name: str, *operands: Any, results: int = 1) -> int:
        """Returns the first register of the results."""
        self.stretches[-1].append([name, self.size, *operands])
        self.size += results
        return self.size - results

    def once(self, *instruction: Any, results: int = 1) -> int:
        """For what gives the same each time. So all environments' rows share their registers."""
        if instruction not in self._known:
            self._known[instruction] = self.do(*instruction, results=results)
        return self._known[instruction]

    def constant(self, number: Any) -> int:
        return self.once("constant", json.dumps(float(number)))  # as text, it may be infinite

    def table(self, values: NDArray[Any]) -> int:
        flat = np.asarray(values, np.float32 if values.dtype == np.float32 else np.float64).ravel()
        self._tables.setdefault(key := (flat.dtype, flat.tobytes()), flat)
        return list(self._tables).index(key)

    def decide(self, register: int) -> bool:
        if register not in self.conditions:
            self.conditions.append(register)
            self.stretches.append([])
            self.outcomes += [False] * (len(self.conditions) - len(self.outcomes))
        return self.outcomes[self.conditions.index(register)]


def record(function: Callable[[Trace], None]) -> dict[str, Any]:
    tables: dict[Any, NDArray[Any]] = {}
    traces: list[Trace] = []

    def run(outcomes: Sequence[bool]) -> Trace:
        if len(traces) > MOST_WAYS:
            raise UnrecordableError(
                f"branches on the state in more than {MOST_WAYS} ways; use np.where, and join "
                "rows with np.stack and not with np.array"
            )
        traces.append(trace := Trace(outcomes, tables))
        function(trace)
        return trace

    def after(depth: int, trace: Trace) -> dict[str, Any]:
        program: dict[str, Any] = {"instructions": trace.stretches[depth]}
        if depth < len(trace.conditions):
            other = run([*trace.outcomes[:depth], True])
            ways = [after(depth + 1, trace), after(depth + 1, other)]
            program |= {"condition": trace.conditions[depth], "ways": ways}
        return program

    if (first := run(())).stretches != run(()).stretches:
        raise UnrecordableError("keeps something from step to step that is not from remember()")
    return {
        "start": after(0, first),
        "tables": list(tables.values()),
        "registers": max(trace.size for trace in traces),
    }
