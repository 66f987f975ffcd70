"""Writes what is in `files/`, but for the scene and the experiment, which are as users typed them.

Run it in an empty folder, with the release and tests/support on PYTHONPATH. Files that a release
wrote are never written again: a later one adds its own.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import counting
import numpy as np
from busy_scene import busy_scene, stir
from released import FILES

import lavender_taichi as lt
from lavender_taichi.rl import load_policy


def python(*words):
    return subprocess.run([sys.executable, *words], check=True, stdout=subprocess.PIPE).stdout


lt.init(lt.cpu)
Path("public_names.json").write_bytes(python(Path(__file__).with_name("public_names.py")))
counting.record("recording", 7, chunk_bytes=800)
lt.Scene.from_file(FILES / "scene.yaml").to_yaml("saved_scene.yaml")

scene = stir(busy_scene(2))
Path("busy.snapshot").write_bytes(scene.snapshot().to_bytes())
stored = {}
for task in lt.list_envs():
    env = lt.make(task)
    env.reset(seed=1)
    stored[f"{task} observation"] = env.step(np.full(env.action_space.shape, 0.3))[0]
    stored[task] = np.frombuffer(env.snapshot().to_bytes(), np.uint8)
np.savez_compressed("tasks.npz", **stored)

for command, out in (("run", "run"), ("train", "training")):
    shutil.copy(FILES / out / "config.yaml", "drop.yaml")
    python("-m", "lavender_taichi", command, "drop.yaml", "--out", out)
print(load_policy("training")([[0.1, -0.2, 0.05, 0.3, -0.4], [-0.3, 0.4, -0.1, 0, 0.2]]))

# Nothing reads the pictures back, and the machine's own names do not belong here.
for folder in ("run/plots", "run/frames", "training/tensorboard"):
    shutil.rmtree(folder)
for file in ("run/report.html", "training/curve.png", "training/.lock", "drop.yaml"):
    Path(file).unlink()
manifest = json.loads(Path("run/run.json").read_text()) | {
    "source": "drop.yaml",
    "platform": "Linux",
}
Path("run/run.json").write_text(json.dumps(manifest, indent=2) + "\n")
