"""Turns a `Trace` into machine code, with an environment in each lane of a tile."""

import ctypes
from collections import Counter
from collections.abc import Callable
from functools import cache, lru_cache, partial
from itertools import groupby
from typing import Any

import numpy as np

from lavender_taichi.engine.backends.cpu_program import Program
from lavender_taichi.engine.backends.tile_loop import Job, tile_loop
from lavender_taichi.engine.codegen.llvm_text import KERNEL_ARRAYS
from lavender_taichi.engine.codegen.machine_code import Library, compile_ir
from lavender_taichi.env.compiled.routines import BLOCK, lane_routines, loop, run_routine
from lavender_taichi.env.compiled.trace import ALWAYS, EFFECTS, Node, Place, Trace

_TYPES = {"f4": "float", "f8": "double", "i4": "i32", "i8": "i64", "b1": "i8"}  # a flag is 0 or 1
_DATA = object.__basicsize__  # where NumPy's C API has the address of an array's numbers
_FEWEST_TILES = 2  # that a thread takes at a time
_CACHE_LINE = 64  # bytes
_SELDOM = '!prof !{!"branch_weights", i32 1, i32 1000}'  # which moves the code out of the way
# The instruction for floats, and that for whole numbers and flags.
_ARITHMETIC = {
    np.add: ("fadd", "add"),
    np.subtract: ("fsub", "sub"),
    np.multiply: ("fmul", "mul"),
    np.divide: ("fdiv", ""),
    np.bitwise_and: ("", "and"),
    np.bitwise_or: ("", "or"),
    np.bitwise_xor: ("", "xor"),
    np.right_shift: ("", "ashr"),
}
_COMPARISONS = {
    np.less: ("fcmp olt", "icmp slt"),
    np.less_equal: ("fcmp ole", "icmp sle"),
    np.greater: ("fcmp ogt", "icmp sgt"),
    np.greater_equal: ("fcmp oge", "icmp sge"),
    np.equal: ("fcmp oeq", "icmp eq"),
    np.not_equal: ("fcmp une", "icmp ne"),
}
_INTRINSICS = {np.sqrt: "sqrt", np.absolute: "fabs", np.floor: "floor"}


class Code:
    """`calls` make a step. They find each buffer by its `id` in `table`, which may be changed."""

    def __init__(self, trace: Trace, tiles: int, threads: int) -> None:
        writer, self._bounds = _Writer(trace, tiles), _bounds(tiles, threads)
        shares = np.arange(len(self._bounds) - 1, dtype=np.int64)
        code = _machine_code(writer.module())
        self.table = np.array(list(map(id, trace.buffers)), np.uint64)
        self._libraries = {p: Library(code, p) for p in writer.parts if isinstance(p, str)}
        self._jobs = [_jobs(writer.programs, thread) for thread in range(min(threads, len(shares)))]
        arrays = [[self.table, self._bounds, jobs] for jobs in self._jobs]
        self.calls: list[Callable[[], None]] = []
        for part in writer.parts:
            if isinstance(part, str):
                program = Program([self._libraries[part].address], arrays, (0, 8), flushes=False)
                self.calls.append(partial(program.launch, shares, 1))
            else:
                self.calls.append(part)


def _bounds(tiles: int, threads: int) -> Any:
    """Of the shares that threads take. They shrink, so that all threads end together."""
    bounds = [0]
    while left := tiles - bounds[-1]:
        bounds.append(bounds[-1] + min(left, max(left // (2 * threads), _FEWEST_TILES)))
    return np.array(bounds, np.int64)


def _jobs(programs: list[Program], thread: int) -> Any:
    """The address of the tile loop, and then a thread's job for each program."""
    entry = ctypes.cast(tile_loop(), ctypes.c_void_p)  # type: ignore[arg-type]
    return np.frombuffer(bytearray().join([entry, *(p.job(thread) for p in programs)]), np.int64)


@lru_cache(16)
def _machine_code(module: str) -> bytes:
    return compile_ir(module)


@cache
def _numpy_loop(ufunc: Any, dtypes: tuple[Any, ...]) -> tuple[Any, Any]:
    """The address of NumPy's own inner loop and its two contexts, and what keeps them alive."""
    _, capsule = ufunc._resolve_dtypes_and_context(dtypes)  # noqa: SLF001
    ufunc._get_strided_loop(capsule)  # noqa: SLF001
    kind = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    opened = kind(("PyCapsule_GetPointer", ctypes.pythonapi))
    words = (ctypes.c_int64 * 3).from_address(opened(capsule, b"numpy_1.24_ufunc_call_info"))
    return np.array(words), capsule


class _Writer:
    """LLVM's text: a kernel for each stretch between two pauses."""

    def __init__(self, trace: Trace, tiles: int) -> None:
        self._trace, self._tiles, self._lanes = trace, tiles, trace.lanes
        self.parts: list[Any] = []  # the functions' names, and the pauses' calls
        self.programs: list[Program] = []  # the engine's, which the functions call
        self._declared: set[str] = set()
        self._lines: list[str] = []
        self._count = 0

    def module(self) -> str:
        nodes, text, schedule = self._trace.nodes, [], self._trace.schedule()
        runs = [list(run) for _, run in groupby(schedule, lambda s: nodes[s[0]].op == "pause")]
        born = {number: place for place, run in enumerate(runs) for number, _ in run}
        used = {
            (o, born[n]) for n, guard in schedule for o in (*nodes[n].operands, guard) if o >= 0
        }
        carried = sorted({n for n, run in used if run != born[n] and nodes[n].op != "const"})
        starts = np.cumsum([0, *(nodes[n].dtype.itemsize * self._lanes for n in carried)]).tolist()
        spare = self._trace.buffer(np.zeros((self._tiles, starts[-1]), np.uint8))
        self._carried = {
            n: Place(spare, start, starts[-1], nodes[n].dtype.itemsize, nodes[n].dtype)
            for n, start in zip(carried, starts, strict=False)
        }
        for place, run in enumerate(runs):
            if nodes[run[0][0]].op == "pause":
                self.parts += [nodes[number].detail for number, _ in run]
            else:
                self.parts.append(f"part{place}")
                text.append(self._function(self.parts[-1], run))
        helpers = (lane_routines(kind, self._lanes) for kind in _TYPES.values())
        return "\n".join([*text, *helpers, run_routine(self._lanes), *sorted(self._declared)])

    def _function(self, name: str, run: list[tuple[int, int]]) -> str:
        """Values live in variables, which LLVM turns into registers."""
        nodes, self._lines = self._trace.nodes, []
        self._own = {number for number, _ in run if nodes[number].op not in EFFECTS}
        for number in sorted(self._own):
            kind = self._vector(nodes[number].dtype)
            self._lines += [
                f"%n{number} = alloca {kind}",
                f"store {kind} zeroinitializer, ptr %n{number}",
            ]
        self._lines += [f"%room{k} = alloca [{self._lanes} x i64], align 64" for k in range(4)]
        self._stage([nodes[number] for number, guard in run if guard == ALWAYS])
        for block, (guard, steps) in enumerate(groupby(run, lambda step: step[1])):
            if guard != ALWAYS:
                bits = self._emit(f"bitcast {self._value(guard)} to i{8 * self._lanes}")
                is_due = self._emit(f"icmp ne i{8 * self._lanes} {bits}, 0")
                self._lines += [
                    f"br i1 {is_due}, label %do{block}, label %on{block}, {_SELDOM}",
                    f"do{block}:",
                ]
            for number, _ in steps:
                self._node(number, nodes[number])
            if guard != ALWAYS:
                self._lines += [f"br label %on{block}", f"on{block}:"]
        self._unstage()
        body, unused = "\n".join(self._lines), ", ptr" * (KERNEL_ARRAYS - 3)
        return f"""
define internal void @{name}.tile(ptr noalias %table, ptr %jobs, i64 %tile) noinline {{
{body}
ret void
}}
define void @{name}(ptr %table, ptr %bounds, ptr %jobs{unused}) {{
entry:
%second = getelementptr i64, ptr %bounds, i64 1
%first = load i64, ptr %bounds
%end = load i64, ptr %second
{loop("%first", "%end", f"call void @{name}.tile(ptr %table, ptr %jobs, i64 %k)")}
}}"""

    def _stage(self, nodes: list[Node]) -> None:
        """Rows that are written whole are put together as columns, and transposed at the end."""
        places = {n.detail for n in nodes if n.op == "store" and len(n.operands) == 1}
        widths = Counter(place.row for place in places)
        self._staged = {
            first: _pointer(self._emit(f"alloca [{first.tile_stride} x i8], align 64"))
            for first, width in sorted(widths.items())
            if width >= BLOCK and width * first.dtype.itemsize == first.lane_stride
        }
        self._declared.add("declare void @llvm.prefetch.p0(ptr, i32, i32, i32)")
        for first in self._staged:
            start = self._address(first)
            for offset in range(0, first.tile_stride, _CACHE_LINE):
                line = self._past(start, offset)
                self._lines.append(f"call void @llvm.prefetch.p0({line}, i32 1, i32 3, i32 1)")

    def _unstage(self) -> None:
        for first, columns in self._staged.items():
            size, start = first.dtype.itemsize, self._address(first)
            last = first.lane_stride - BLOCK * size
            for offset in (*range(0, last, BLOCK * size), last):
                rows, block = self._past(start, offset), self._past(columns, offset * self._lanes)
                self._lines.append(
                    f"call void @transpose.{_name(first.dtype)}"
                    f"({rows}, i64 {first.lane_stride}, {block})"
                )

    def _node(self, number: int, node: Node) -> None:
        op, dtype, operands, detail = node
        values = list(map(self._value, operands))
        if op == "store":
            self._store(detail, *values)
        elif op == "fill":
            place, table = self._address(detail[0]), self._data(detail[1])
            mask = values[0] if values else self._splat(np.True_)
            self._lines.append(
                f"call void @fill.{_name(dtype)}({place}, {table}, i64 {detail[2]}, {mask})"
            )
        elif op == "run":
            job = self._past("ptr %jobs", 8 + len(self.programs) * ctypes.sizeof(Job))
            mask = values[0] if values else self._splat(np.True_)
            self._lines.append(f"call void @run(ptr %jobs, {job}, i64 %tile, {mask})")
            self.programs.append(detail)
        elif op != "const":
            inputs = [self._trace.nodes[each].dtype for each in operands]
            result = f"{self._vector(dtype)} {self._compute(node, inputs, values)}"
            self._lines.append(f"store {result}, ptr %n{number}")
            if number in self._carried:
                self._store(self._carried[number], result)

    def _compute(self, node: Node, inputs: list[Any], values: list[str]) -> str:
        (op, dtype, _, detail), emit = node, self._emit
        if op == "load":
            return self._load(detail)
        kind, last, is_real = self._vector(dtype), _bare(values[-1]), inputs[-1].kind == "f"
        if op == "where":
            return emit(f"select {self._flags(values[0])}, {values[1]}, {values[2]}")
        if op == "take":
            return emit(f"call {kind} @take.{_name(dtype)}({self._data(detail)}, {values[0]})")
        if op == "cast" and dtype.kind != "b":
            sides, grows = inputs[0].kind + dtype.kind, dtype.itemsize > inputs[0].itemsize
            widths = ("fptrunc", "fpext") if sides == "ff" else ("trunc", "sext")
            cast = {"if": "sitofp", "bf": "sitofp", "fi": "fptosi"}.get(sides, widths[grows])
            return emit(f"freeze {kind} {emit(f'{cast} {values[0]} to {kind}')}")
        if op in _COMPARISONS or op is np.isnan:
            test = "fcmp uno" if op is np.isnan else _COMPARISONS[op][not is_real]
            return emit(
                f"zext <{self._lanes} x i1> {emit(f'{test} {values[0]}, {last}')} to {kind}"
            )
        if op in (np.minimum, np.maximum):  # NaN wins, as in NumPy
            wins = _COMPARISONS[np.less if op is np.minimum else np.greater][not is_real]
            has_won = emit(f"{wins.replace(' o', ' u')} {values[0]}, {last}")
            first = emit(f"select <{self._lanes} x i1> {has_won}, {values[0]}, {values[1]}")
            if not is_real:
                return first
            is_nan = emit(f"fcmp uno {values[1]}, zeroinitializer")
            return emit(f"select <{self._lanes} x i1> {is_nan}, {values[1]}, {kind} {first}")
        if op in _ARITHMETIC and (op, dtype.kind) != (np.add, "b"):
            return emit(f"{_ARITHMETIC[op][not is_real]} {values[0]}, {last}")
        if op is np.invert and dtype.kind == "b":
            return emit(f"xor {self._splat(np.True_)}, {last}")
        if op is np.negative and is_real:
            return emit(f"fneg {values[0]}")
        if op in _INTRINSICS and is_real:
            name = f"{kind} @llvm.{_INTRINSICS[op]}.v{self._lanes}f{8 * dtype.itemsize}"
            self._declared.add(f"declare {name}({kind})")
            return emit(f"call {name}({values[0]})")
        return self._call_numpy(op, (*inputs, dtype), values)

    def _call_numpy(self, ufunc: Any, dtypes: tuple[Any, ...], values: list[str]) -> str:
        """`%room3` takes the addresses of the operands, their strides and their length."""
        words = self._data(self._trace.buffer(_numpy_loop(ufunc, dtypes)[0]))
        inner, context, extra = (
            self._emit(f"load ptr, {self._past(words, k)}") for k in (0, 8, 16)
        )
        self._lines += [f"store {value}, ptr %room{k}" for k, value in enumerate(values)]
        cells = [*(f"ptr %room{k}" for k in range(3)), *(f"i64 {d.itemsize}" for d in dtypes)]
        for k, cell in [*enumerate(cells), (6, f"i64 {self._lanes}")]:
            self._lines.append(f"store {cell}, {self._past('ptr %room3', 8 * k)}")
        length, strides = self._past("ptr %room3", 48), self._past("ptr %room3", 24)
        self._emit(f"call i32 {inner}(ptr {context}, ptr %room3, {length}, {strides}, ptr {extra})")
        return self._emit(f"load {self._vector(dtypes[-1])}, ptr %room{len(values)}")

    def _value(self, number: int) -> str:
        """With its type."""
        op, dtype, _, detail = self._trace.nodes[number]
        if op == "const":
            return self._splat(np.frombuffer(detail, dtype)[0])
        kind = self._vector(dtype)
        if number in self._own:
            return f"{kind} {self._emit(f'load {kind}, ptr %n{number}')}"
        return f"{kind} {self._load(self._carried[number])}"

    def _load(self, place: Place) -> str:
        kind, address = self._vector(place.dtype), self._address(place)
        if not place.is_strided:
            return self._emit(f"load {kind}, {address}, align 1")
        name = _name(place.dtype)
        return self._emit(f"call {kind} @gather.{name}({address}, i64 {place.lane_stride})")

    def _store(self, place: Place, value: str, mask: str = "") -> None:
        columns, kind = self._staged.get(place.row), self._vector(place.dtype)
        offset = (place.offset - place.row.offset) * self._lanes
        address = self._past(columns, offset) if columns else self._address(place)
        if place.is_strided and not columns:
            name, given = ("blend", f"{value}, {mask}") if mask else ("scatter", value)
            name += "." + _name(place.dtype)
            self._lines.append(f"call void @{name}({address}, i64 {place.lane_stride}, {given})")
            return
        if mask:
            old = self._emit(f"load {kind}, {address}, align 1")
            value = f"{kind} {self._emit(f'select {self._flags(mask)}, {value}, {kind} {old}')}"
        self._lines.append(f"store {value}, {address}, align 1")

    def _address(self, place: Place) -> str:
        start = self._emit(f"mul i64 %tile, {place.tile_stride}")
        return self._past(self._past(self._data(place.buffer), start), place.offset)

    def _data(self, buffer: int) -> str:
        array = self._emit(f"load ptr, {self._past('ptr %table', 8 * buffer)}")
        field = self._past(_pointer(array), _DATA)
        return _pointer(self._emit(f"load ptr, {field}, !invariant.load !{{}}"))

    def _past(self, pointer: str, offset: int | str) -> str:
        return _pointer(self._emit(f"getelementptr i8, {pointer}, i64 {offset}"))

    def _flags(self, mask: str) -> str:
        return f"<{self._lanes} x i1> {self._emit(f'icmp ne {mask}, zeroinitializer')}"

    def _splat(self, number: Any) -> str:
        is_real = number.dtype.kind == "f"
        text = f"0x{int(np.float64(number).view(np.uint64)):016X}" if is_real else int(number)
        return f"{self._vector(number.dtype)} splat ({_name(number.dtype)} {text})"

    def _vector(self, dtype: Any) -> str:
        return f"<{self._lanes} x {_name(dtype)}>"

    def _emit(self, instruction: str) -> str:
        self._count += 1
        self._lines.append(f"%v{self._count} = {instruction}")
        return f"%v{self._count}"


def _name(dtype: Any) -> str:
    return _TYPES[dtype.str[1:]]


def _pointer(name: str) -> str:
    return f"ptr {name}"


def _bare(value: str) -> str:
    return value.partition("> ")[2]
