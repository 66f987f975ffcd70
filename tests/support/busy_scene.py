"""Two scenes, in one of which every field that lasts has something to remember."""

import numpy as np

import lavender_taichi as lt


def busy_scene(n_envs=None, tweak=0.0, **rigid):
    scene = lt.Scene("busy", up="z", rigid_options=lt.options.RigidOptions(max_delay=0.03, **rigid))
    scene.plane(friction=(0.8, 0.6))
    base = scene.box("base", (0.4, 0.4, 0.1), position=(0, 0, 0.05), mass=5)
    arm = scene.capsule("arm", 0.03, 0.3, position=(0, 0, 0.25 + tweak))
    hand = scene.sphere("hand", 0.04, position=(0, 0, 0.45), mass=0.2)
    scene.revolute("shoulder", base, arm, anchor=(0, 0, 0.1), axis=(0, 1, 0), friction_loss=0.01)
    scene.prismatic("wrist", arm, hand, axis=(0, 0, 1), pd=lt.PD(200, 5, 50))
    scene.cylinder("puck", 0.04, 0.04, position=(0.1, 0.1, 0.121), mass=0.1)
    scene.sphere("ball", 0.03, position=(1, 0, 0.2), restitution=0.9)
    scene.actuator("motor", "shoulder", kp=30, activation_tau=0.02, delay=0.01)
    signal = lt.SensorConfig(noise=0.01, cutoff_hz=20, interval=0.015, delay=0.02)
    scene.imu("imu", arm, sensor=signal)
    scene.contact_sensor("bounce", "ball")
    scene.rangefinder("fan", hand, fan=(3, 1), sensor=lt.SensorConfig(noise=0.01))
    if n_envs is not None:
        scene.build(n_envs=n_envs)
    return scene


def stir(scene, seed=0):
    """Give each environment parameters and commands of its own."""
    draw = np.random.default_rng(seed).uniform
    count = scene.n_envs
    scene.get_link("arm").set_mass(draw(0.5, 2, count))
    scene.get_link("base").set_friction(draw(0.5, 1, count))
    scene.get_link("puck").set_size(radius=draw(0.03, 0.05, count))
    scene.get_link("hand").set_external_force(draw(-1, 1, (count, 3)))
    scene.get_actuator("motor").set_delay(draw(0, 0.03, count))
    scene.set_ctrl(draw(-0.3, 0.3, (count, 1)))
    scene.entities[0].control_dofs_impedance(draw(0, 0.05, (count, 1)), [7], force=[0.5])
    scene.step(15)
    return scene


def other_scene(n_envs, folder):
    """With what the busy one cannot have, or need not: Newton's method, sleep and triangles."""
    options = lt.options.RigidOptions(enable_sleep=True, keep_accelerations=True)
    scene = lt.Scene("other", up="z", rigid_options=options)
    (folder / "quad.obj").write_text("v -2 -2 0\nv 2 -2 0\nv 2 2 0\nv -2 2 0\nf 1 2 3\nf 1 3 4\n")
    scene.mesh("floor", folder / "quad.obj", mass=0)
    for k, name in enumerate(("sleeper", "ball", "load")):
        scene.sphere(name, 0.05, position=(0.3 * k, 0, 0.05 + 0.1 * k))
    scene.imu("imu", "load")
    scene.contact_sensor("bounce", "ball")
    scene.rangefinder("fan", "load")
    scene.build(n_envs=n_envs)
    return scene


def stir_the_rest(scene):
    scene.add_weld(scene.get_link("load"), scene.get_link("ball"), envs_idx=[0])
    scene.step(15)
    return scene


def trace(scene, steps=20):
    """The bits of the state and of the noisy readings, with a row for each environment."""
    columns = []
    for _ in range(steps):
        scene.step()
        columns += [scene.get_qpos(), scene.get_qvel(), scene.get_time()[:, None]]
        columns += [
            *scene.get_sensor("imu").read().values(),
            *scene.get_sensor("fan").read().values(),
        ]
        columns += [scene.get_sensor("bounce").read()["air_time"][:, None]]
    return np.hstack(columns).view(np.int64)
