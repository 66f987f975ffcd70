"""Scenes with rays and no sensors, and what MuJoCo finds along the same rays."""

from unittest import mock

import mujoco
import numpy as np
from scenes import random_quats

import lavender_taichi as lt
from lavender_taichi.compiler import assembly
from lavender_taichi.core.progress import quietly
from lavender_taichi.engine.pipeline.rays import ray_kernels
from lavender_taichi.engine.simulation import Simulation
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.loaders.mjcf import load_mjcf
from lavender_taichi.model.scenery import Rays

PRIMITIVES = ["sphere", "capsule", "ellipsoid", "cylinder", "box"]
PROBE = '<body name="probe"><freejoint/><geom size=".05"/><site/></body>'


def text(numbers):
    return " ".join(map(str, np.ravel(numbers)))


def rays_of(origin, direction, reach=np.inf, level=0, up=(0, 0, 1), site=0):
    origin, direction, up = np.broadcast_arrays(np.reshape(origin, (-1, 3)), direction, up)
    site, reach, level = (np.broadcast_to(each, len(origin)) for each in (site, reach, level))
    direction = direction / np.linalg.norm(direction, axis=1, keepdims=True)
    return Rays(site, origin, direction, reach, level, up, 0 * site)


def random_rays(rng, count, spread=1.0):
    """From all round towards the middle, some of them too short."""
    origin = rng.normal(0, spread, (count, 3))
    reach = np.where(rng.random(count) < 0.3, rng.uniform(0, 2, count), np.inf)
    return rays_of(origin, rng.normal(0, 0.5, (count, 3)) - origin, reach)


def model_with(source, rays):
    """`source` is an MJCF file or a SceneSpec."""
    compile_sensors = assembly.compile_sensors
    spec = source if hasattr(source, "entities") else load_mjcf(source)
    with mock.patch.object(assembly, "compile_sensors", lambda *a: (compile_sensors(*a)[0], rays)):
        return assembly.compile_model(spec)


def simulation_of(source, rays, qpos=None, n_envs=1):
    simulation = Simulation(
        model_with(source, rays), n_envs if qpos is None else len(qpos), quietly
    )
    if qpos is not None:
        simulation.write(Data.qpos, qpos)
    return simulation


def cast(simulation):
    simulation.write(Data.ray_distance, np.full(len(simulation.model.scenery.ray), 123.0))
    simulation.run(("kinematics", *ray_kernels(simulation.model, simulation.plan)))
    assert not (simulation.read(Data.status) & lt.Status.TRUNCATED).any()
    return simulation.read(Data.ray_distance)


def random_poses(rng, n_envs, bodies=1, spread=0.3):
    pos = rng.normal(0, spread, (n_envs * bodies, 3))
    poses = np.c_[pos, random_quats(rng, len(pos))]
    return poses.reshape(n_envs, -1).astype(np.float32)


def mujoco_hits(path, rays, qpos):
    """The distances, normals and geoms."""
    model = mujoco.MjModel.from_xml_path(str(path))
    data, shape = mujoco.MjData(model), (len(qpos), len(rays))
    distances, normals, geoms = np.zeros(shape), np.zeros((*shape, 3)), np.zeros((*shape, 1), "i4")
    for env, data.qpos in enumerate(qpos):
        mujoco.mj_kinematics(model, data)
        for row, site in enumerate(rays.site):
            axes = data.site_xmat[site].reshape(3, 3)
            line = data.site_xpos[site] + axes @ rays.origin[row], axes @ rays.direction[row]
            found = geoms[env, row], normals[env, row]
            own = model.site_bodyid[site]
            distances[env, row] = mujoco.mj_ray(model, data, *line, None, True, own, *found)
    return np.where(distances <= rays.reach, distances, -1), normals, geoms[..., 0]


def torus(around=24, across=12):
    """The vertices and triangles of a ring, off its frame's origin."""
    i, j = np.indices((around, across)).reshape(2, -1)
    u, v = 2 * np.pi * i / around, 2 * np.pi * j / across
    radius = 0.5 + 0.2 * np.cos(v)
    vertices = np.c_[radius * np.cos(u) + 0.1, radius * np.sin(u), 0.25 * np.sin(v) - 0.2]
    a, b, c, d = (
        (i + di) % around * across + (j + dj) % across
        for di, dj in ((0, 0), (1, 0), (1, 1), (0, 1))
    )
    return vertices, np.r_[np.c_[a, b, c], np.c_[a, c, d]]


def assets(rng):
    (vertices, faces), heights = torus(), rng.random(77)
    return f"""<asset><mesh name="ring" vertex="{text(vertices)}" face="{text(faces)}"/>
        <mesh name="cloud" vertex="{text(rng.normal(0, 0.3, (20, 3)))}" scale="1 -1 2"/>
        <hfield name="hills" nrow="7" ncol="11" size="1 .7 .5 .2" elevation="{text(heights)}"/>
        </asset>"""


def random_geom(rng, shape, extra=""):
    form = {
        "ring": 'type="mesh" mesh="ring"',
        "cloud": 'type="mesh" mesh="cloud"',
        "hills": 'type="hfield" hfield="hills"',
    }.get(shape, f'type="{shape}" size="{text(rng.uniform(0.2, 0.8, 3))}"')
    pose = f'pos="{text(rng.normal(0, 0.2, 3))}" quat="{text(random_quats(rng, 1))}"'
    return f"<geom {form} {pose} {extra}/>"
