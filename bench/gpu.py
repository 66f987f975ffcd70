"""All that only a real card can tell: our speed beside MuJoCo Warp's, and tests that need a card.

    python bench/gpu.py [PART ...] [--minutes 9] [--out DIR]

It runs parts, each in a process of its own, until the time is up, and keeps each one's result and
log. Run it again to go on; its status is 3 while parts are left. A part is done again if the card
or the source has changed, or if its result is deleted. A PART is a pattern such as 'go1*'.
"""

import argparse
import hashlib
import json
import runpy
import subprocess
import sys
import time
from fnmatch import fnmatch
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from rich.console import Console
from rich.table import Table

import lavender_taichi as lt
from lavender_taichi.core.extras import installed_versions
from lavender_taichi.core.files import write_whole
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.codegen.code_cache import source_files

ROOT = Path(__file__).resolve().parents[1]
TESTS = [
    "kernels/sensors/test_*.py",
    "kernels/rays/test_*.py",
    "render/test_camera_*.py",
    "scene/test_*parameters.py",
    "scene/test_variants.py",
    "scene/test_torch_tensors.py",
]
PARTS_LEFT = 3  # the exit status
_TRIES = 3  # each with all the time. Compiled kernels are kept, so a later one gets further

Result = dict[str, Any]


def commands(args: argparse.Namespace) -> dict[str, list[str]]:
    """The first size comes before the tests, and the others after them."""
    script, backend = str(ROOT / "bench/against_warp.py"), f"--backend={args.backend}"
    names = runpy.run_path(str(args.workloads))["WORKLOADS"]
    first, *rest = (
        {f"{name}-{n}": [script, str(args.workloads), name, str(n), backend] for name in names}
        for n in args.envs
    )
    files = [file for pattern in TESTS for file in sorted((ROOT / "tests").glob(pattern))]
    tests = {file.stem: ["-m", "pytest", "-q", "-n0", str(file), backend] for file in files}
    return first | tests | {name: command for each in rest for name, command in each.items()}


def circumstances(backend: str) -> Result:
    lt.init(backend)
    files = sorted({*source_files(), *(ROOT / "lavender_taichi").rglob("*.py")})
    return {
        "device": backends.current().report.device,
        "source": hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:12],
        **installed_versions("mujoco-warp", "warp-lang"),
    }


def run_part(command: list[str], log: Path, seconds: float) -> Result | None:
    """None if the time ran out."""
    with log.open("wb") as file:
        try:
            done = subprocess.run(
                [sys.executable, *command], stdout=file, stderr=file, timeout=seconds, check=False
            )
        except subprocess.TimeoutExpired:
            return None
    last = log.read_text(encoding="utf-8", errors="replace").strip().rpartition("\n")[2]
    if last.startswith("{") and not done.returncode:
        return dict(json.loads(last))
    return {"passed": not done.returncode, "note": last[:100]}


def show(results: dict[str, Result]) -> None:
    table = Table("part", "", "our steps/s", "Warp's", "ratio", "", box=None)
    ratios: dict[int, list[float]] = {}
    for name, result in results.items():
        verdict = {None: "left", True: "ok", False: "FAILED"}[result.get("passed")]
        figures = ["", "", ""]
        if "ratio" in result:
            figures = [f"{result['ours']:,.0f}", f"{result['warp']:,.0f}", f"{result['ratio']:.2f}"]
            ratios.setdefault(result["envs"], []).extend([result["ratio"]] * result["passed"])
        table.add_row(name, verdict, *figures, result.get("note", ""))
    Console(width=170, markup=False).print(table)
    for n_envs, each in ratios.items():
        if each:
            print(
                f"{n_envs} environments: {geometric_mean(each):.2f} times MuJoCo Warp in the mean "
                f"of {len(each)} workloads, from {min(each):.2f} to {max(each):.2f}"
            )


def main() -> int:
    started, parser = time.monotonic(), argparse.ArgumentParser(description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("parts", nargs="*", default=["*"])
    parser.add_argument("--workloads", type=Path, default=ROOT.parent / "shared/checks/speed.py")
    parser.add_argument("--envs", type=int, nargs="+", default=[4096, 8192])
    parser.add_argument("--backend", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--minutes", type=float, default=9)
    parser.add_argument("--out", type=Path, default=Path("bench-results/gpu"))
    args = parser.parse_args()
    if not args.workloads.is_file():
        parser.error(f"there is no {args.workloads}; throughput.py has workloads of its own")
    if not find_spec("mujoco_warp"):
        parser.error("this needs: pip install mujoco-warp")
    parts = commands(args)
    if unknown := [p for p in args.parts if not any(fnmatch(name, p) for name in parts)]:
        parser.error(f"no part is like {unknown[0]}; they are {', '.join(parts)}")
    try:
        now = circumstances(args.backend)
    except lt.BackendError as error:
        parser.error(str(error))
    args.out.mkdir(parents=True, exist_ok=True)
    results, is_first = {}, True
    for name in (name for name in parts if any(fnmatch(name, p) for p in args.parts)):
        path = args.out / f"{name}.json"
        result = json.loads(path.read_bytes()) if path.exists() else {}
        if result.get("on") != now:
            result = {"on": now, "tries": 0}
        if "passed" not in result and (left := started + 60 * args.minutes - time.monotonic()) > 0:
            print(f"{name} ...", flush=True)
            result["tries"] += is_first
            result |= run_part(parts[name], path.with_suffix(".log"), left) or {}
            if "passed" not in result and result["tries"] >= _TRIES:
                result |= {"passed": False, "note": f"not done in {args.minutes:g} minutes"}
            write_whole(path, json.dumps(result, indent=1).encode())
            is_first = False
        results[name] = result
    print(now)
    show(results)
    if waiting := sum("passed" not in result for result in results.values()):
        print(f"parts left: {waiting}. Run this again to go on")
        return PARTS_LEFT
    return int(not all(result["passed"] for result in results.values()))


if __name__ == "__main__":
    sys.exit(main())
