"""Swing a cart-pole up in real time, by trying hundreds of plans before each step (MPPI)."""

import time

import numpy as np
from numpy.typing import NDArray

import lavender_taichi as lt

MODEL = "xml/cartpole/cartpole.xml"
PLANS, HORIZON, KNOTS, SECONDS = 256, 50, 6, 6.0
NOISE, TEMPERATURE = 0.4, 0.02


def cost(qpos: NDArray[np.float32], qvel: NDArray[np.float32]) -> NDArray[np.float32]:
    """Of each plan. The pole is up at an angle of pi."""
    (x, angle), (speed, spin) = qpos.T, qvel.T
    running = 1 + np.cos(angle) + 0.1 * x**2 + 0.01 * speed**2 + 0.005 * spin**2
    return np.asarray(running.mean(axis=0))


def main() -> None:
    lt.init(backend=lt.cpu)
    world, planner = lt.Scene.from_file(MODEL), lt.Scene.from_file(MODEL)
    world.build()
    planner.build(n_envs=PLANS)
    rng, plan = np.random.default_rng(0), np.zeros(HORIZON)
    knots = np.linspace(0, HORIZON - 1, KNOTS)
    smooth = np.array([np.interp(np.arange(HORIZON), knots, unit) for unit in np.eye(KNOTS)])
    planner.rollout(plan[:, None])  # compiles what is missing before the clock starts

    thinking, started, steps = 0.0, time.perf_counter(), round(SECONDS / world.dt)
    for step in range(1, steps + 1):
        began = time.perf_counter()
        plans = np.clip(plan + rng.normal(0, NOISE, (PLANS, KNOTS)) @ smooth, -1, 1)
        states = planner.rollout(plans[..., None], qpos=world.get_qpos(), qvel=world.get_qvel())
        costs = cost(states["qpos"], states["qvel"])
        costs[states["status"] != 0] = np.inf  # a plan that blew up stands still, which is cheap
        plan = np.average(plans, axis=0, weights=np.exp((costs.min() - costs) / TEMPERATURE))
        world.set_ctrl(plan[:1])
        world.step()
        plan = np.append(plan[1:], 0.0)
        thinking += time.perf_counter() - began

        time.sleep(max(0.0, started + step * world.dt - time.perf_counter()))
        if step % 25 == 0:
            x, angle = world.get_qpos()
            lean = np.degrees(np.arccos(-np.cos(angle)))
            print(
                f"{step * world.dt:4.1f} s  cart {x:+.2f} m  pole {lean:5.1f} degrees from upright"
            )
    print(f"planning took {1000 * thinking / steps:.1f} ms of each {1000 * world.dt:.0f} ms step")


if __name__ == "__main__":
    main()
