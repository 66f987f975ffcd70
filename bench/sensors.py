"""What an IMU, joint telemetry and a fan of nine rays add to a robot's step.

    python bench/sensors.py FILE [--backend cpu] [--envs 1 1024 ...] [--substeps 4] [--mount X Y Z]

FILE is an MJCF file with its ground, such as a quadruped's. The scenes take turns on the same
controls. Each hands its positions back after every control step, and those with sensors read them
all too. The first turn warms up, and the figures are medians of the others.

The fan looks a little downwards from above the robot's back. `--mount 0 0 0` puts it inside the
trunk, where its rays meet the meshes of the legs.
"""

import argparse
import time
from pathlib import Path

import numpy as np

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model
from lavender_taichi.core.enums import JointType
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.model.tables import Model
from lavender_taichi.scene.handles.parts import Sensor

ACTIONS_PER_TURN, TURNS = 25, 15
JITTER = 0.1  # of the controls, about those of the first keyframe
CONFIGS = {
    "no sensors": None,
    "noise": lt.SensorConfig(noise=0.01),
    "noise, filter and delay": lt.SensorConfig(noise=0.01, cutoff_hz=20, delay=0.016),
}


def equipped(
    path: Path, model: Model, config: lt.SensorConfig | None, n_envs: int, mount: list[float]
) -> tuple[lt.Scene, list[Sensor]]:
    scene, sensors = lt.Scene.from_file(path), []
    if config:
        trunk = model.body.name[model.joint.body[0]]
        hinges = [model.joint.name[j] for j in np.flatnonzero(model.joint.type == JointType.HINGE)]
        mast = scene.site("bench.mast", body=trunk, position=mount)
        sensors = [
            scene.imu("bench.imu", body=trunk, sensor=config),
            scene.joint_sensor("bench.joints", hinges, sensor=config),
            scene.rangefinder(
                "bench.fan", mast, fan=(9, 3.14), direction=(1, 0, -0.15), sensor=config
            ),
        ]
    scene.build(n_envs=n_envs)
    scene.reset(keyframe=0 if model.keyframes else None)
    return scene, sensors


def compare(path: Path, n_envs: int, substeps: int, mount: list[float]) -> None:
    model, rng = compile_model(load_mjcf(path)), np.random.default_rng(0)
    scenes = [equipped(path, model, config, n_envs, mount) for config in CONFIGS.values()]
    rest = scenes[0][0].get_ctrl()
    seconds = np.zeros((TURNS + 1, len(scenes)))
    for turn in seconds:
        actions = rest + rng.normal(0, JITTER, (ACTIONS_PER_TURN, *rest.shape))
        for side, (scene, sensors) in enumerate(scenes):
            started = time.perf_counter()
            for ctrl in actions:
                scene.set_ctrl(ctrl)
                scene.step(substeps)
                scene.get_qpos()
                for sensor in sensors:
                    sensor.read()
            turn[side] = time.perf_counter() - started
    for name, times in zip(CONFIGS, seconds[1:].T, strict=True):
        step, added = np.median(times) / ACTIONS_PER_TURN, np.median(times / seconds[1:, 0]) - 1
        print(f"{n_envs:>6} envs  {name:<24} {step * 1e3:8.3f} ms a control step  {added:+.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file", type=Path)
    parser.add_argument("--backend", type=lt.Backend, default=lt.cpu)
    parser.add_argument("--envs", type=int, nargs="+", default=[256, 4096])
    parser.add_argument("--substeps", type=int, default=4, help="timesteps in a control step")
    parser.add_argument("--mount", type=float, nargs=3, default=[0, 0, 0.15], help="of the fan")
    arguments = parser.parse_args()
    lt.init(backend=arguments.backend)
    for n_envs in arguments.envs:
        compare(arguments.file, n_envs, arguments.substeps, arguments.mount)


if __name__ == "__main__":
    main()
