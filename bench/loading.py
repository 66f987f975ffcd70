"""The CPU time to load and build a model whose hulls are not in the cache, against MuJoCo's.

python bench/loading.py FILE [FILE ...] [--repeats 3]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from lavender_taichi.core.paths import cache_dir, find_model_file

# Each is timed after the import of its own package. What ours imports on demand is counted.
_OURS = "from lavender_taichi import Scene", "Scene.from_file(sys.argv[1]).build(n_envs=1)"
_MUJOCO = "from mujoco import MjData, MjModel", "MjData(MjModel.from_xml_path(sys.argv[1]))"


def cpu_seconds(program: tuple[str, str], path: Path, cache: Path) -> float:
    """In a new process, over all of its threads and children."""
    setup, load = program
    clock = "sum(os.times()[:4])"
    source = f"import os, sys\n{setup}\nstart = {clock}\n{load}\nprint({clock} - start)"
    environment = os.environ | {"LAVENDER_CACHE_DIR": str(cache)}
    printed = subprocess.check_output([sys.executable, "-c", source, path], env=environment)
    return float(printed.split()[-1])


def without_hulls(path: Path) -> float:
    with tempfile.TemporaryDirectory() as cache:
        for kept in cache_dir().iterdir():
            if kept.name != "hulls":
                (Path(cache) / kept.name).symlink_to(kept.absolute())
        return cpu_seconds(_OURS, path, Path(cache))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=find_model_file)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print("| Model | Hulls not kept | Hulls kept | MuJoCo | Not kept, over MuJoCo |")
    print("|---|---|---|---|---|")
    for path in options.files:
        cpu_seconds(_OURS, path, cache_dir())  # which compiles any kernel that is missing
        runs = [
            (
                without_hulls(path),
                *(cpu_seconds(each, path, cache_dir()) for each in (_OURS, _MUJOCO)),
            )
            for _ in range(options.repeats)
        ]
        cold, warm, theirs = map(min, zip(*runs, strict=True))
        times = " | ".join(f"{seconds:.2f} s" for seconds in (cold, warm, theirs))
        print(f"| {path.parent.name}/{path.name} | {times} | {cold / max(theirs, 0.01):.1f} |")


if __name__ == "__main__":
    main()
