"""Rewrites the LLVM text of a kernel, for what Taichi cannot say and what LLVM does badly."""

import re
from itertools import count

KERNEL_ARRAYS = 9  # the two tables, and then `layout.ARRAYS`
_PARAMETERS = ", ".join(f"ptr noalias %array{k}" for k in range(KERNEL_ARRAYS))
_ATTRIBUTES = '"min-legal-vector-width"="512" "no-builtins" alignstack(64) "stackrealign"'


def substituted(pattern: str, replacement: str, ir: str) -> str:
    """Fails where another release of Taichi or LLVM words it otherwise."""
    ir, found = re.subn(pattern, replacement, ir, flags=re.MULTILINE)
    if not found:
        raise ValueError(f"the kernel's LLVM text has nothing like {pattern}")
    return ir


def as_function(taichi_ir: str, symbol: str, lanes: int) -> str:
    """Give a kernel's one task a C entry point that takes its arrays' addresses."""
    (task,) = re.findall(r"^define void @(\w+_serial)\(", taichi_ir, re.MULTILINE)
    # Nothing links the code, so LLVM must not make a call of `memmove` out of a loop.
    inlined = r'define internal void @\1 alwaysinline "no-builtins" {'
    ir = substituted(r"^define void @(.*\)).* \{$", inlined, taichi_ir)
    ir = _with_multiply_adds(_with_reductions(ir, lanes))
    if outside := re.findall(r"^declare .*?@(?!llvm\.)(\w+)", ir, re.MULTILINE):
        raise ValueError(f"a kernel cannot call {outside[0]}")
    # Indices do not overflow, and knowing so lets LLVM fold their offsets into addresses.
    # The large factors of a hash do.
    ir = substituted(r"= (add|sub|mul) i32(?!.*, -?\d{9,}$)", r"= \1 nsw i32", ir)
    # Taichi's context begins with a pointer to the arguments, each a length and an address.
    stores = "".join(
        f"  %cell{k} = getelementptr [{KERNEL_ARRAYS} x {{i32, ptr}}], ptr %arguments, "
        f"i32 0, i32 {k}, i32 1\n  store ptr %array{k}, ptr %cell{k}\n"
        for k in range(KERNEL_ARRAYS)
    )
    return f"""{ir}
define void @{symbol}({_PARAMETERS}) {_ATTRIBUTES} {{
  %arguments = alloca [{KERNEL_ARRAYS} x {{i32, ptr}}]
  %context = alloca [8 x ptr]
{stores}  store ptr %arguments, ptr %context
  call void @{task}(ptr %context)
  ret void
}}
"""


def _with_reductions(ir: str, lanes: int) -> str:
    """Put a reduction in place of each chain that `Emitter.fold_lanes` wrote, by its last link."""
    vector = f"<{lanes} x i32>"
    for link, name in ((r"or i32 %\d+, %\3", "or"), (r"call i32 @max_i32\(.*%\3\)", "smax")):
        reduce = f"i32 @llvm.vector.reduce.{name}.v{lanes}i32({vector}"
        ir = re.sub(
            rf"%(\d+) = getelementptr {vector}, {vector}\* (%\d+), i32 0, i32 {lanes - 1}\n"
            rf"  %(\d+) = load i32, i32\* %\1.*\n  (%\d+) = {link}",
            rf"%\3 = load {vector}, ptr \2\n  \4 = call {reduce} %\3)",
            ir,
        )
        ir += f"declare {reduce})\n"
    if re.search(rf"{vector}\* %\d+, i32 0, i32 {lanes - 1}$", ir, re.MULTILINE):
        raise ValueError("the kernel's LLVM text folds its lanes in an unknown way")
    return ir.replace("@max_i32(", "@llvm.smax.i32(")  # the links that are left over, and unused


def _with_multiply_adds(ir: str) -> str:
    """Put an `fma` in place of each `max(max(unknown, a), b) + c` of `Emitter.multiply_add`."""
    call = r"(%\d+) = call .* @llvm\.maxnum\.(\w+)\(.*? (%\d+), (.*)\)"
    maxima = {name: rest for name, *rest in re.findall(call, ir)}
    declarations = []

    def fuse(match: re.Match[str]) -> str:
        name, kind, product, c = match.groups()
        if product not in maxima:
            return match[0]
        suffix, first, b = maxima[product]
        function = f"{kind} @llvm.fma.{suffix}"
        declarations.append(f"declare {function}({kind}, {kind}, {kind})\n")
        return f"{name} = call {function}({maxima[first][2]}, {b}, {kind} {c})"

    ir = re.sub(r"(%\d+) = fadd (<.*?>|\w+) (%\d+), (.*)", fuse, ir)
    if 2 * len(declarations) != ir.count("@llvm.maxnum.") - len(set(declarations)):
        raise ValueError("the kernel's LLVM text words a multiply-add in an unknown way")
    return ir + "".join(sorted(set(declarations)))


def with_stepwise_addresses(ir: str) -> str:
    """Add an index's terms to the address one by one, so that a loop is left with its own alone.

    As one 32-bit sum, an index is added up, extended and scaled anew for every access.
    """
    sums = {
        name: rest for name, *rest in re.findall(r"(%\d+) = (add|sub|mul) nsw i32 (.*), (.*)", ir)
    }
    extended = dict(re.findall(r"(%\d+) = sext i32 (%\d+) to i64", ir))
    scaled = {
        name: (extended[index], int(lanes))
        for name, index, lanes in re.findall(r"(%\d+) = mul i64 (%\d+), (\d+)", ir)
    }
    serials = count()

    def terms(index: str, factor: int) -> list[tuple[str, int]]:
        operation, a, b = sums.get(index, ("", "", ""))
        if operation in ("add", "sub"):
            return terms(a, factor) + terms(b, factor if operation == "add" else -factor)
        if operation == "mul" and not (a.startswith("%") and b.startswith("%")):
            return terms(a, factor * int(b)) if a.startswith("%") else terms(b, factor * int(a))
        return [(index, factor)] if factor else []

    def stepwise(match: re.Match[str]) -> str:
        name, kind, address, index = match.groups()
        lines, offset = [], 0
        for term, factor in terms(*scaled.get(index, (index, 1))):
            if not term.startswith("%"):
                offset += int(term) * factor
                continue
            step = f"%step{next(serials)}"
            lines += [
                f"{step}.term = sext i32 {term} to i64",
                f"{step}.cells = mul nsw i64 {step}.term, {factor}",
                f"{step} = getelementptr {kind}, ptr {address}, i64 {step}.cells",
            ]
            address = step
        return "\n  ".join([*lines, f"{name} = getelementptr {kind}, ptr {address}, i64 {offset}"])

    return re.sub(r"(?m)(%\d+) = getelementptr (\w+), \w+\* (%\d+), i\d+ (%\d+)$", stepwise, ir)


def with_whole_stores(optimized_ir: str) -> str:
    """Keep a blend and a store from becoming AVX2's masked store, which is microcoded on AMD."""
    blends = set(re.findall(r"(%\S+) = select <", optimized_ir))
    return re.sub(
        r"store (<.*?> (%\S+),)",
        lambda match: f"store volatile {match[1]}" if match[2] in blends else match[0],
        optimized_ir,
    )
