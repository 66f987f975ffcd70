"""LLVM's text of the functions that a compiled step calls."""

from lavender_taichi.engine.backends.tile_loop import Job

BLOCK = 4  # columns that are transposed at once


def loop(first: str, end: str, body: str) -> str:
    """The rest of a function, which counts in `%k`."""
    return f"""br label %turn
turn:
%k = phi i64 [{first}, %entry], [%next, %turn]
{body}
%next = add i64 %k, 1
%more = icmp ult i64 %next, {end}
br i1 %more, label %turn, label %done
done:
ret void"""


def run_routine(lanes: int) -> str:
    """Runs a job on a tile that has a lane in the mask. The loop flushes the denormals."""
    words = {
        "next_tile": "ptr %next",
        "tiles": "ptr %list",
        "tile_count": "i64 1",
        "repeats": "i64 1",
    }
    stores = "\n".join(
        f"%{name} = getelementptr i8, ptr %job, i64 {getattr(Job, name).offset}\n"
        f"store {value}, ptr %{name}"
        for name, value in words.items()
    )
    return f"""
define internal void @run(ptr %jobs, ptr %job, i64 %tile, <{lanes} x i8> %mask) noinline {{
%next = alloca i64
%list = alloca i64
%bits = bitcast <{lanes} x i8> %mask to i{8 * lanes}
%is_due = icmp ne i{8 * lanes} %bits, 0
br i1 %is_due, label %do, label %done
do:
store i64 0, ptr %next
store i64 %tile, ptr %list
{stores}
%loop = load ptr, ptr %jobs
call void %loop(ptr %job)
br label %done
done:
ret void
}}"""


def lane_routines(kind: str, lanes: int) -> str:
    """What goes lane by lane is called, as it would be most of the code and of its compiling."""
    vector, mask = f"<{lanes} x {kind}>", f"<{lanes} x i8>"

    def each_lane(*lines: str) -> str:
        return "\n".join(line.format(k=k, next=k + 1) for k in range(lanes) for line in lines)

    strided = (
        "%step{k} = mul i64 %stride, {k}",
        "%at{k} = getelementptr i8, ptr %first, i64 %step{k}",
    )
    listed = (
        f"%index{{k}} = extractelement <{lanes} x i64> %indices, i32 {{k}}",
        f"%at{{k}} = getelementptr {kind}, ptr %first, i64 %index{{k}}",
    )
    read = (
        f"%x{{k}} = load {kind}, ptr %at{{k}}, align 1",
        f"%v{{next}} = insertelement {vector} %v{{k}}, {kind} %x{{k}}, i32 {{k}}",
    )
    write = (
        f"%x{{k}} = extractelement {vector} %values, i32 {{k}}",
        f"store {kind} %x{{k}}, ptr %at{{k}}, align 1",
    )
    blank, flags = (
        f"%v0 = freeze {vector} poison",
        f"%flags = icmp ne {mask} %mask, zeroinitializer",
    )
    block, row = f"<{BLOCK * lanes} x {kind}>", f"<{BLOCK} x {kind}>"
    picks = (", ".join(f"i32 {c * lanes + k}" for c in range(BLOCK)) for k in range(lanes))
    transposed = "\n".join(
        f"%x{k} = shufflevector {block} %block, {block} poison, <{BLOCK} x i32> <{pick}>\n"
        f"store {row} %x{k}, ptr %at{k}, align 1"
        for k, pick in enumerate(picks)
    )
    fill = f"""{flags}
%cell = getelementptr {kind}, ptr %table, i64 %k
%one = load <1 x {kind}>, ptr %cell, align 1
%new = shufflevector <1 x {kind}> %one, <1 x {kind}> poison, <{lanes} x i32> zeroinitializer
%at = getelementptr {vector}, ptr %first, i64 %k
%old = load {vector}, ptr %at, align 1
%both = select <{lanes} x i1> %flags, {vector} %new, {vector} %old
store {vector} %both, ptr %at, align 1"""
    return f"""
define internal {vector} @gather.{kind}(ptr %first, i64 %stride) noinline {{
{blank}\n{each_lane(*strided, *read)}\nret {vector} %v{lanes}
}}
define internal {vector} @take.{kind}(ptr %first, <{lanes} x i64> %indices) noinline {{
{blank}\n{each_lane(*listed, *read)}\nret {vector} %v{lanes}
}}
define internal void @scatter.{kind}(ptr %first, i64 %stride, {vector} %values) noinline {{
{each_lane(*strided, *write)}\nret void
}}
define internal void @transpose.{kind}(ptr %first, i64 %stride, ptr %columns) noinline {{
%block = load {block}, ptr %columns, align 1
{each_lane(*strided)}\n{transposed}\nret void
}}
define internal void @blend.{kind}(ptr %first, i64 %stride, {vector} %new, {mask} %mask) noinline {{
{flags}
%old = call {vector} @gather.{kind}(ptr %first, i64 %stride)
%both = select <{lanes} x i1> %flags, {vector} %new, {vector} %old
call void @scatter.{kind}(ptr %first, i64 %stride, {vector} %both)
ret void
}}
define internal void @fill.{kind}(ptr %first, ptr %table, i64 %count, {mask} %mask) noinline {{
entry:
{loop("0", "%count", fill)}
}}"""
