"""Reads a file's sensors beside MuJoCo's."""

import mujoco
import numpy as np
from oracle import TIGHT, converged_model, visited_states

import lavender_taichi as lt


def built(path, n_envs=0, **rigid):
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(**rigid))
    scene.build(n_envs=n_envs)
    return scene


def both_readings(path, count=12, steps_between=20, speed=1.0):
    """MuJoCo's model, and ours and its readings after a step from each of some visited states."""
    model = converged_model(path)
    states = visited_states(model, count, steps_between, speed)
    scene = built(path, count, **TIGHT)
    for name in ("qpos", "qvel", "ctrl", "act"):
        getattr(scene, f"set_{name}")([getattr(state, name) for state in states])
    scene.step()
    is_felt = model.sensor_needstage == mujoco.mjtStage.mjSTAGE_ACC
    is_felt |= model.sensor_type == mujoco.mjtSensor.mjSENS_CONTACT
    expected = []
    for state in states:
        mujoco.mj_step(model, state)
        felt = state.sensordata.copy()
        mujoco.mj_forward(model, state)
        expected.append(np.where(is_felt.repeat(model.sensor_dim), felt, state.sensordata))
    return model, scene.get_sensordata(), np.array(expected)


def disagreements(model, ours, theirs, tolerance=2e-3):
    """The sensors that differ by more than a share of their largest reading."""
    assert ours.shape == theirs.shape
    found = {}
    for index, (start, width) in enumerate(zip(model.sensor_adr, model.sensor_dim, strict=True)):
        a, b = ours[:, start : start + width], theirs[:, start : start + width]
        if model.sensor_datatype[index] == mujoco.mjtDataType.mjDATATYPE_QUATERNION:
            a = a * np.sign((a * b).sum(axis=1, keepdims=True))
        if not (error := abs(a - b).max() / max(abs(b).max(), 0.05)) < tolerance:
            found[model.sensor(index).name or index] = float(error)
    return found


def silent(model, readings):
    """The sensors that read nothing but zeros, and so would prove nothing."""
    runs = enumerate(zip(model.sensor_adr, model.sensor_dim, strict=True))
    return [model.sensor(i).name for i, (at, n) in runs if not readings[:, at : at + n].any()]
