"""Scenes that several tests use."""

import numpy as np

import lavender_taichi as lt

FRANKA = "xml/franka_emika_panda/panda.xml"
FRANKA_HOME = np.array([0, 0, 0, -1.57079, 0, 1.57079, -0.7853, 0.04, 0.04])
DOWN = np.array([0.0, 1.0, 0.0, 0.0])


def franka_scene(n_envs, file=FRANKA, **options):
    scene = lt.Scene(**options)
    scene.add_entity(lt.morphs.Plane())
    franka = scene.add_entity(lt.morphs.MJCF(file=file))
    scene.build(n_envs=n_envs)
    return scene, franka


def scene_of(*morphs, n_envs=0, **options):
    scene = lt.Scene(**options)
    entities = [scene.add_entity(morph) for morph in morphs]
    scene.build(n_envs=n_envs)
    return scene, *entities


def random_quats(rng, count):
    quats = rng.normal(size=(count, 4))
    return quats / np.linalg.norm(quats, axis=1, keepdims=True)


def mesh_asset(name, points):
    return f'<mesh name="{name}" vertex="{" ".join(map(str, np.ravel(points)))}"/>'
