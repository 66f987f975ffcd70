"""Writes statements into the Taichi kernel being built. The only user of Taichi's IR builder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import taichi as ti
from taichi._lib import core
from taichi.lang import impl

from lavender_taichi.kernels.language.trace import Kind

Expr = Any


class Emitter:
    """Taichi evaluates an expression tree afresh at each use, so results go into variables."""

    def __init__(self) -> None:
        runtime = impl.get_runtime()
        self._builder = runtime.compiling_callable.ast_builder()
        self._config = runtime.prog.config()
        self._where = core.DebugInfo("")
        self._types = {Kind.REAL: runtime.default_fp, Kind.INT: ti.i32, Kind.MASK: ti.u1}
        self.float64: bool = runtime.default_fp == ti.f64
        self.statement_count = 0
        self.fuses = False  # whether `multiply_add` may be used

    def allow_fusing(self, reals: Expr, lanes: int) -> None:
        """`reals` is any array. It lends a number that Taichi cannot know, and so cannot fold."""
        unknown = self.declare(self.subscript(reals, self.constant(0, Kind.INT)))
        self._unknown = unknown, self.vector([unknown] * lanes, Kind.REAL)
        self.fuses = True

    def constant(self, number: float, kind: Kind) -> Expr:
        make = {
            Kind.REAL: core.make_const_expr_fp,
            Kind.INT: core.make_const_expr_int,
            Kind.MASK: core.make_const_expr_bool,
        }[kind]
        return self._typed(make(self._types[kind], number))

    def operation(self, name: str, *operands: Expr) -> Expr:
        return self.declare(self._typed(getattr(core, f"expr_{name}")(*operands)))

    def multiply_add(self, operands: Sequence[Expr], wide: bool) -> Expr:
        """Stands for `a * b + c` rounded once, which Taichi lacks. `llvm_text` replaces it."""
        a, b, c = operands
        first = self._typed(core.expr_max(self._unknown[wide], a))
        return self.operation("add", self._typed(core.expr_max(first, b)), c)

    def convert(self, value: Expr, kind: Kind) -> Expr:
        return self.declare(self._typed(core.value_cast(value, self._types[kind])))

    def vector(self, parts: Sequence[Expr], kind: Kind) -> Expr:
        make = self._builder.make_matrix_expr
        return self.declare(self._typed(make([len(parts)], self._types[kind], parts, self._where)))

    def subscript(self, container: Expr, index: Expr) -> Expr:
        """A cell of an array or a lane of a vector: `declare` reads it and `assign` writes it."""
        indices = core.ExprGroup()
        indices.push_back(index)
        return self._typed(self._builder.expr_subscript(container, indices, self._where))

    def fold_lanes(self, name: str, vector: Expr, lanes: int) -> Expr:
        """Combine all lanes as one chain, which `llvm_text` turns into a vector reduction."""
        parts = [self.subscript(vector, self.constant(lane, Kind.INT)) for lane in range(lanes)]
        total = parts[0]
        for part in parts[1:]:
            total = self._typed(getattr(core, f"expr_{name}")(total, part))
        return self.declare(total)

    def declare(self, value: Expr) -> Expr:
        self.statement_count += 1
        return self._builder.expr_var(value, self._where)

    def assign(self, target: Expr, value: Expr) -> None:
        self.statement_count += 1
        self._builder.expr_assign(target, value, self._where)

    @contextmanager
    def branch(self, condition: Expr) -> Iterator[None]:
        self._builder.begin_frontend_if(condition, self._where)
        self._builder.begin_frontend_if_true()
        yield
        self._builder.pop_scope()
        self._builder.begin_frontend_if_false()  # Taichi crashes on a branch without one
        self._builder.pop_scope()

    @contextmanager
    def counted_loop(self, start: Expr, stop: Expr) -> Iterator[Expr]:
        index = self._builder.make_id_expr("")
        self._builder.begin_frontend_range_for(index, start, stop, self._where)
        yield self._typed(index)
        self._builder.end_frontend_range_for()

    @contextmanager
    def endless_loop(self) -> Iterator[None]:
        self._builder.begin_frontend_while(self.constant(1, Kind.INT), self._where)
        yield
        self._builder.pop_scope()

    def leave_loop(self) -> None:
        self._builder.insert_break_stmt(self._where)

    def _typed(self, expr: Expr) -> Expr:
        expr.type_check(self._config)
        return expr
