"""Hits have MuJoCo's normals. The test compiles stages that give them in place of distances."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import ray_scenes
from ray_scenes import PRIMITIVES, PROBE

import lavender_taichi as lt
from lavender_taichi.engine.backends import cpu_batch
from lavender_taichi.engine.codegen import compile_worker
from lavender_taichi.engine.codegen.machine_code import Library
from lavender_taichi.engine.pipeline.kernel import by_name
from lavender_taichi.engine.pipeline.rays import RAYS
from lavender_taichi.kernels.language import select
from lavender_taichi.kernels.maths.algebra import Vec3
from lavender_taichi.kernels.rays import casting

WEIGHTS = (1.0, 2.0, 4.0)


def test_normals(tmp_path):
    program = (
        f"import sys; sys.path[:0] = {sys.path}; "
        f"import {Path(__file__).stem} as test; test.compare_normals(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "model.xml"], check=True)


def keep_normal(d, row, ray, hit, *_):
    d.ray_distance[row] = select(hit.distance <= ray.reach, hit.normal().dot(Vec3(*WEIGHTS)), -1.0)


def compare_normals(path):
    casting._shorten = keep_normal
    for name in (name for name in by_name(RAYS) if not name.endswith("_with_normals")):
        code = compile_worker.kernel_code(name, "cpu", False)
        loaded = cpu_batch._libraries.setdefault(("cpu", False), {})
        loaded[name] = Library(code, f"lavender_{name}")
    lt.init(lt.cpu)
    for shape in [*PRIMITIVES, "plane", "ring", "cloud", "hills"]:
        rng = np.random.default_rng(0)
        geom = ray_scenes.random_geom(rng, shape).partition(" pos=")[0] + "/>"
        world = f"<worldbody>{geom}{PROBE}</worldbody>"
        Path(path).write_text(f"<mujoco>{ray_scenes.assets(rng)}{world}</mujoco>")
        rays, qpos = ray_scenes.random_rays(rng, 100), ray_scenes.random_poses(rng, 3)
        distances, normals, _ = ray_scenes.mujoco_hits(path, rays, qpos)
        found, hit = ray_scenes.cast(ray_scenes.simulation_of(path, rays, qpos)), distances >= 0
        assert hit.sum() > 10
        np.testing.assert_allclose(found[hit], normals[hit] @ WEIGHTS, atol=1e-3, err_msg=shape)
