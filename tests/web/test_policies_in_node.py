"""A task and its policy as they were recorded, against their Python."""

import math
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from web_tools import in_node

import lavender_taichi as lt
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.env.task_ids import BUNDLED_TASKS
from lavender_taichi.env.tasks.cart_pole import CartPoleBalance
from lavender_taichi.env.vector import BatchedEnv
from lavender_taichi.rl import load_policy
from lavender_taichi.web.task import task_of

WALKER = Path(__file__).parents[2] / "scripts" / "quadruped.npz"
_FOLLOW = """return Array.from({length: steps}, () => {
    lavender.step();
    for (const env of [0, 1]) lavender.setQpos(lavender.getQpos(env), env);  // both start cold
    return ["Qpos", "Qvel", "Ctrl", "Observation"].map(name => [0, 1].map(lavender["get" + name]));
});"""


def random_policy(envs, memory=0):
    policy, rng = load_policy(WALKER), np.random.default_rng(0)
    (seen,), (acted,) = envs.single_observation_space.shape, envs.single_action_space.shape
    shapes = (16, seen + memory), (acted, 16), (3 * memory, seen), (3 * memory, memory)
    layers = [(rng.normal(0, 0.1, shape), rng.normal(0, 0.1, shape[0])) for shape in shapes]
    own = {"layers": layers[:2], "gates": layers[2:] if memory else []}
    policy._actor = replace(policy._actor, mean=np.zeros(seen), scale=np.ones(seen), **own)
    policy.observation_size, policy.action_size, policy.is_recurrent = seen, acted, memory > 0
    return policy


class Ornate(CartPoleBalance):
    """Plain NumPy, as a user would write it. Its policy is recurrent."""

    def setup(self):
        super().setup()
        self.swings, self.mean = self.remember("swings", dtype=int), self.remember("mean", 2)
        self.levels = np.arange(12.0).reshape(3, 4)

    def act(self, action):
        self.sim.command(np.where(self.tilt[:, None] > 0, action, action / 2) + 0.2)

    def update(self):
        self.mean += (self.speeds - self.mean) / 4
        if len(envs := np.flatnonzero(self.steps % 3 == 0)):
            self.swings[envs] = self.swings[envs] + 1.7
            self.mean[envs] = 0

    def observe(self):
        pole = self.sim.scene.get_link("pole")
        return [
            np.array([np.arctan2(self.tilt, 2), np.sin(self.place) ** 2]).T,
            np.linalg.norm(pole.get_vel(), axis=1),
            np.cross(pole.get_pos(), [0, 1, 2]).max(axis=1),
            self.mean.mean(axis=1, keepdims=True) @ np.array([[1.0, -2.0]]),
            self.levels[self.swings % 3, self.steps % 4],
            self.levels[:, self.steps % 4].T,
            ~(self.steps > 4) * 3 // 2,
            np.round(self.steps / -2) + ((self.steps > 2) + (self.steps > 5)),
            self.speeds.max(axis=1, initial=0.3),
        ]


@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("CartPoleBalance-v0", {"history": 3}),
        ("HopperCommand-v0", {}),
        ("WalkerCommand-v0", {}),
        ("QuadrupedCommand-v0", {}),
        pytest.param("QuadrupedTerrain-v0", {}, marks=pytest.mark.slow),
        (Ornate, {}),
    ],
)
def test_a_task_observes_and_acts_as_in_python(task, options, tmp_path):
    envs = BatchedEnv(task(num_envs=2)) if task is Ornate else lt.make_vec(task, 2, **options)
    policy, (observation, _) = random_policy(envs, memory=4 * (task is Ornate)), envs.reset(seed=1)
    envs.sim.scene.export_html(module := tmp_path / "task.mjs", policy)
    scene, step = envs.sim.scene, envs.sim.scene.step

    def step_to(qpos, qvel):
        """The solvers agree only to their tolerance, so the page's state is taken over."""
        step()
        assert scene.get_qpos() == pytest.approx(np.array(qpos), abs=2e-3)
        scene.set_qpos(qpos)
        scene.set_qvel(qvel)

    for qpos, qvel, ctrl, found in in_node(module, _FOLLOW, steps=12):
        scene.step = partial(step_to, qpos, qvel)
        observation, _, ended, *_ = envs.step(policy(observation))
        assert not ended.any()
        assert np.array(ctrl) == pytest.approx(scene.get_ctrl(), abs=1e-5)
        assert np.array(found) == pytest.approx(observation, abs=1e-4)


@pytest.mark.parametrize("name", [name for name in BUNDLED_TASKS if name != "VisualReach"])
def test_every_bundled_task_without_a_camera_can_be_recorded(name, monkeypatch):
    monkeypatch.setattr(backends.current(), "compiles_ahead", False)
    (envs := lt.make_vec(f"{name}-v0", 1)).reset(seed=0)
    task, _ = task_of(envs.sim.scene, random_policy(envs), 1)
    assert (len(task["places"]["observation"]),) == envs.single_observation_space.shape


def test_the_manuals_quadruped_follows_a_visitors_command_and_starts_again_after_a_fall(tmp_path):
    policy = load_policy(WALKER)
    (envs := policy.make_vec(2)).reset(seed=0)
    envs.sim.scene.export_html(module := tmp_path / "walk.mjs", policy)
    speed, time, commands, fallen = in_node(
        module,
        """const commands = new Set(), place = () => lavender.getQpos().slice(0, 2);
        lavender.setCommand([0.8, 0, 0]);
        lavender.step(300);
        const [x, y] = place();
        for (let k = 0; k < 300; k++) {
            lavender.step();
            commands.add(lavender.getCommand(1).join());
            if (lavender.getTime(1) !== lavender.getTime()) throw Error("it fell");
        }
        const speed = Math.hypot(place()[0] - x, place()[1] - y) / 5, time = lavender.getTime();
        lavender.setQpos([0, 0, 1, 0, 1, 0, 0, ...lavender.getQpos().slice(7)]);
        lavender.step();
        return [speed, time, commands.size, lavender.getTime()];""",
    )
    assert (speed, time) == (pytest.approx(0.8, abs=0.1), pytest.approx(10))
    assert commands == 2  # where no one steers, the task draws another at 9 s
    assert fallen == 0


def test_a_goal_goes_through_the_tasks_own_hook(tmp_path):
    (envs := lt.make_vec("CartPoleBalance-v0", 2)).reset(seed=0)
    envs.sim.scene.export_html(module := tmp_path / "cart.mjs", random_policy(envs))
    body = "lavender.setGoal([5, 5, 5]); lavender.step(); return lavender.getGoal();"
    assert in_node(module, body) == [1, 0, 0.5]


class Counting(CartPoleBalance):
    count = 0

    def act(self, action):
        self.count += 1
        super().act(action * self.count)


class Filtering(CartPoleBalance):
    last = 0

    def act(self, action):
        self.last = (self.last + action) / 2
        super().act(self.last)


class Scalar(CartPoleBalance):
    def failure(self):
        return np.array([math.cos(tilt) < 0.5 for tilt in self.tilt])


class Uneven(CartPoleBalance):
    def act(self, action):
        super().act(action * np.array([[1], [2]]))


class Exotic(CartPoleBalance):
    def failure(self):
        return np.cbrt(self.tilt) > 1


@pytest.mark.parametrize(
    ("task", "reason"),
    [
        (Counting, r"not from remember\(\)"),
        (Filtering, r"act, at test_policies_in_node.py:\d+, keeps something"),
        (Scalar, "failure, at .* into a plain number"),
        (Uneven, "treats environments differently"),
        (Exotic, "np.cbrt"),
    ],
)
def test_a_task_that_cannot_be_recorded_is_refused_and_left_as_it_was(task, reason):
    (envs := BatchedEnv(task(num_envs=2))).reset(seed=0)
    before = envs.snapshot().to_bytes(), dict(vars(envs.task))
    with pytest.raises(lt.ConfigError, match=f"{task.__name__} cannot be exported: .*{reason}"):
        task_of(envs.sim.scene, random_policy(envs), 2)
    assert envs.snapshot().to_bytes() == before[0]
    assert all(vars(envs.task)[name] is before[1][name] for name in vars(envs.task))


def test_a_policy_that_does_not_fit_is_refused(tmp_path):
    policy, envs, page = load_policy(WALKER), lt.make_vec("CartPoleBalance-v0"), tmp_path / "a.html"
    with pytest.raises(lt.ConfigError, match="shapes"):
        envs.sim.scene.export_html(page, policy)
    with pytest.raises(lt.ConfigError, match=r"call reset\(\) first"):
        envs.sim.scene.export_html(page, random_policy(envs))
    with pytest.raises(lt.ConfigError, match="from load_policy"):
        envs.sim.scene.export_html(page, np.sin)
    with pytest.raises(lt.ConfigError, match="pixels"):
        lt.make_vec("CartPoleBalance-v0", camera=(8, 8)).sim.scene.export_html(page, policy)
    assert not page.exists()
