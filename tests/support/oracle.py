"""MuJoCo as the reference for whole steps."""

import mujoco
import numpy as np

import lavender_taichi as lt

TIGHT = {"iterations": 1000, "tolerance": 1e-7}


def converged_model(path):
    model = mujoco.MjModel.from_xml_path(str(path))
    model.opt.solver = mujoco.mjtSolver.mjSOL_NEWTON
    model.opt.iterations, model.opt.ls_iterations, model.opt.tolerance = 100, 50, 1e-14
    return model


def visited_states(model, count, steps_between, speed=0.5):
    """States of a run under random controls, as float32 holds them."""
    data, rng, states = mujoco.MjData(model), np.random.default_rng(0), []
    low, high = np.where(model.actuator_ctrllimited, model.actuator_ctrlrange.T, [[-1], [1]])
    data.qvel = rng.normal(0, speed, model.nv)
    for _ in range(count):
        data.ctrl = rng.uniform(low, high)
        mujoco.mj_step(model, data, steps_between)
        state = mujoco.MjData(model)
        for name in ("qpos", "qvel", "ctrl", "act"):
            setattr(state, name, getattr(data, name).astype(np.float32))
        mujoco.mj_forward(model, state)
        states.append(state)
    return states


def scene_at(path, states, **rigid):
    scene = lt.Scene.from_file(path, rigid_options=lt.options.RigidOptions(**rigid))
    scene.build(n_envs=len(states))
    scene.set_qpos([state.qpos for state in states])
    scene.set_qvel([state.qvel for state in states])
    scene.set_ctrl([state.ctrl for state in states])
    scene.set_act([state.act for state in states])
    return scene


def step_errors(path, count=8, steps_between=25, steps=3, speed=0.5):
    """For each state, the relative error in velocity, plus those of positions and activations."""
    model = converged_model(path)
    states = visited_states(model, count, steps_between, speed)
    scene, errors = scene_at(path, states, **TIGHT), []
    scene.step(steps)
    results = scene.get_qpos(), scene.get_qvel(), scene.get_act()
    for state, qpos, qvel, act in zip(states, *results, strict=True):
        before = state.qvel.copy()
        mujoco.mj_step(model, state, steps)
        mass = dense_mass(model, state)
        error, change = qvel - state.qvel, state.qvel - before
        errors.append(np.sqrt(error @ mass @ error / max(change @ mass @ change, 1e-6)))
        errors[-1] += abs(qpos - state.qpos).max() + abs(act - state.act).max(initial=0)
    return np.array(errors)


def dense_mass(model, state):
    mass = np.zeros((model.nv, model.nv))
    for row, unit in zip(mass, np.eye(model.nv), strict=True):
        mujoco.mj_mulM(model, state, row, unit)
    return mass
