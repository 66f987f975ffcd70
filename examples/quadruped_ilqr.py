"""Make a standing quadruped's trunk follow a moving pose, by iLQR through its feet's contacts.

python examples/quadruped_ilqr.py [MJCF]

A file needs a free trunk first, hinges after it, and a keyframe in which it stands.
"""

import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

import lavender_taichi as lt

Floats = NDArray[np.float64]
STEPS, DT, ITERATIONS = 100, 0.02, 15
STRIDES = 0.5 ** np.arange(8)  # of the line search, one in each environment
POSE, JOINTS, SPEED, EFFORT = (3000.0,) * 3 + (300.0,) * 3, 0.1, 0.01, 1.0  # weights


def quadruped(folder: Path) -> Path:
    legs = servos = ""
    for leg, (x, y) in enumerate(product((0.19, -0.19), (0.12, -0.12))):
        legs += f"""<body pos="{x} {y} 0"><joint name="{leg}a" axis="1 0 0"/><joint name="{leg}b"/>
          <geom fromto="0 0 0 0 0 -.21" mass="1.2"/><body pos="0 0 -.21"><joint name="{leg}c"/>
          <geom fromto="0 0 0 0 0 -.21" mass=".2"/>
          <geom type="sphere" pos="0 0 -.21" size=".025" mass=".05" contype="1"/></body></body>"""
        servos += "".join(f'<position joint="{leg}{joint}" kp="60" kv="1"/>' for joint in "abc")
    stance = "0 .8 -1.6 " * 4
    (folder / "quadruped.xml").write_text(f"""<mujoco><option cone="elliptic" impratio="10"/>
      <default><geom type="capsule" size=".015" contype="0" conaffinity="0"/>
        <joint axis="0 1 0" armature=".01" damping="1"/></default>
      <worldbody><geom type="plane" size="3 3 1" conaffinity="1"/><body><freejoint/>
        <geom type="box" size=".2 .08 .05" mass="6"/>{legs}</body></worldbody>
      <actuator>{servos}</actuator>
      <keyframe><key qpos="0 0 .318 1 0 0 0 {stance}" ctrl="{stance}"/></keyframe></mujoco>""")
    return folder / "quadruped.xml"


def turn_of(states: Floats) -> Rotation:
    return Rotation.from_quat(states[:, [4, 5, 6, 3]])


def minus(states: Floats, others: Floats) -> Floats:
    """Rows of qpos and qvel. Their difference is in the tangent space, as `linearize` is."""
    plain, turn = states - others, turn_of(others).inv() * turn_of(states)
    return np.asarray(np.c_[plain[:, :3], turn.as_rotvec(), plain[:, 7:]])


def dance(start: Floats) -> Floats:
    """It crouches, sways, rolls, nods and turns."""
    phase, goals = np.linspace(0, 2 * np.pi, STEPS + 1)[:, None], np.tile(start, (STEPS + 1, 1))
    wave = np.sin(phase * (1, 2, 0.5, 2, 1, 1.5)) * np.sin(phase / 2)
    goals[:, :3] += wave[:, :3] * (0.04, 0.03, -0.06)
    turns = turn_of(goals) * Rotation.from_rotvec(wave[:, 3:] * (0.2, 0.2, 0.25))
    goals[:, [4, 5, 6, 3]] = turns.as_quat()
    return goals


def feedback(
    a: Floats, b: Floats, errors: Floats, efforts: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """The Riccati recursion: each step's change of the controls, and its gain on the state."""
    slope, curvature = weights * errors[-1], np.diag(weights)
    changes, gains = np.zeros_like(efforts), np.zeros(b.swapaxes(1, 2).shape)
    for t in reversed(range(STEPS)):
        by_controls = EFFORT * np.eye(b.shape[2]) + b[t].T @ curvature @ b[t]
        mixed = b[t].T @ curvature @ a[t]
        changes[t] = -np.linalg.solve(by_controls, EFFORT * efforts[t] + b[t].T @ slope)
        gains[t] = -np.linalg.solve(by_controls, mixed)
        slope = weights * errors[t] + a[t].T @ slope + mixed.T @ changes[t]
        curvature = np.diag(weights) + a[t].T @ curvature @ a[t] + mixed.T @ gains[t]
        curvature = (curvature + curvature.T) / 2
    return changes, gains


def main(file: Path, iterations: int = ITERATIONS) -> Floats:
    """Returns the trunk's error after each iteration, in metres and in radians."""
    options = lt.options.SimOptions(dt=DT, substeps=5)
    trials, knots = (lt.Scene.from_file(file, sim_options=options) for _ in range(2))
    trials.build(n_envs=len(STRIDES))
    knots.build(n_envs=STEPS)  # an environment for each step, so that one call linearises all
    trials.reset(keyframe=0)
    trials.step(50)
    standing, stance, nq = trials.snapshot(), trials.get_ctrl()[0], trials.get_qpos().shape[1]
    weights = np.r_[POSE, [JOINTS] * (nq - 7), [SPEED] * (nq - 1)]

    def state() -> Floats:
        return np.asarray(np.c_[trials.get_qpos(), trials.get_qvel()], float)

    goals, controls = dance(state()[0]), np.tile(stance, (STEPS, 1))
    path, changes, gains = goals, 0 * controls, np.zeros((STEPS, len(stance), len(weights)))
    least, history = np.inf, []
    for iteration in range(iterations + 1):
        trials.restore(standing)
        paths, plans = [state()], []
        for t in range(STEPS):
            strayed = minus(paths[t], path[t : t + 1])
            plans.append(controls[t] + np.outer(STRIDES, changes[t]) + strayed @ gains[t].T)
            trials.set_ctrl(plans[t])
            trials.step()
            paths.append(state())
        tried, played = np.stack(paths, axis=1), np.stack(plans, axis=1)
        costs = np.array([(minus(each, goals) ** 2 @ weights).sum() for each in tried])
        costs += EFFORT * np.square(played - stance).sum(axis=(1, 2))
        if costs.min() >= least:
            break
        least, path, controls = costs.min(), tried[costs.argmin()], played[costs.argmin()]
        errors = minus(path, goals)
        metres, radians = np.sqrt(np.square(errors[:, :6]).mean(axis=0).reshape(2, 3).sum(axis=1))
        history.append((metres, radians))
        print(f"{iteration:2}  cost {least:8.1f}  off {1000 * metres:4.1f} mm, {radians:.3f} rad")

        knots.set_qpos(path[:-1, :nq])
        knots.set_qvel(path[:-1, nq:])
        knots.set_ctrl(controls)
        a, b = knots.linearize()
        changes, gains = feedback(a, b, errors, controls - stance, weights)
    return np.array(history)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]) if sys.argv[1:] else quadruped(Path(scratch)))
