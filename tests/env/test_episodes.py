"""Episodes, resets in the same step, seeds and snapshots, through Gymnasium's interfaces."""

import copy
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from puck_task import OneWorld, Puck, registered
from scipy import stats

import lavender_taichi as lt
from lavender_taichi.env.randomness import Random, seeds_of, start_streams

PUCK = registered(Puck)
PUSHES = np.float32([[1], [0], [-1]])  # to succeed, to reach the horizon, and to fail


def test_success_failure_and_the_horizon_are_told_apart():
    endings = []
    for push in PUSHES:
        env = lt.make(PUCK)
        env.reset(seed=0)
        while not any((result := env.step(push))[2:4]):
            pass
        _, reward, terminated, truncated, info = result
        assert reward == pytest.approx(sum(info["reward_terms"].values()))
        endings.append(
            (terminated, truncated, info["success"], info["failure"], env.steps[0] == 30)
        )
    assert endings == [(1, 0, 1, 0, 0), (0, 1, 0, 0, 1), (1, 0, 0, 1, 0)]


def test_history_is_newest_first_and_starts_full():
    env = lt.make(PUCK, history=3)
    first = env.reset(seed=1)[0].reshape(3, -1)
    second, third = (env.step([1])[0].reshape(3, -1) for _ in range(2))
    assert (first == first[0]).all()
    assert np.array_equal(third[1:], [second[0], first[0]])
    assert third[0, 0] > second[0, 0] > 0


def run(env, steps=40):
    return np.hstack([np.column_stack(env.step(PUSHES)[:4]) for _ in range(steps)])


def test_a_snapshot_holds_the_tasks_own_state():
    env, other = lt.make_vec(PUCK, 3), lt.make_vec(PUCK, 3)
    env.reset(seed=1)
    run(env, 25)
    stored, episodes = env.snapshot().to_bytes(), env.task.episodes.copy()
    assert np.array_equal(other.restore(stored)[1]["privileged"][:, 0], episodes)
    assert np.array_equal(run(other), run(env))
    single = lt.make(PUCK)
    assert single.restore(env.snapshot([1]))[1] == env.task.goal[1]
    for foreign in (env.sim.snapshot(), lt.make_vec(PUCK, 3, history=2).snapshot()):
        with pytest.raises(lt.SnapshotError, match="not of this task"):
            env.restore(foreign)


def test_a_seed_restarts_what_lasts_and_no_seed_goes_on():
    env = lt.make_vec(PUCK, 3)
    first, again = env.reset(seed=1)[0], env.reset()
    assert not np.isin(again[0][:, 1], first).any()
    assert again[1]["privileged"][:, 0].tolist() == [2, 2, 2]
    some, info = env.reset(seed=1, options={"reset_mask": np.array([False, True, False])})
    assert np.array_equal(some, [again[0][0], first[1], again[0][2]])
    assert info["privileged"][:, 0].tolist() == [2, 1, 2]
    assert lt.make(PUCK).reset()[0][1] != lt.make(PUCK).reset()[0][1]


def test_a_diverged_row_ends_its_own_episode_only():
    env, calm = lt.make_vec(PUCK, 3), lt.make_vec(PUCK, 3)
    for each in (env, calm):
        each.reset(seed=1)
    env.sim.scene.get_link("ball").set_vel([1e25, 0, 0], [1])
    with pytest.warns(RuntimeWarning, match="blew up"):
        observation, reward, terminated, _, info = env.step(PUSHES)
    calm.step(PUSHES)
    assert terminated.tolist() == info["diverged"].tolist() == [False, True, False]
    assert np.isfinite([observation, info["final_obs"]]).all()
    assert reward[1] == 0
    assert np.array_equal(run(env)[::2], run(calm)[::2])
    assert not env.sim.scene.get_status().any()


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ([0, 0, 0], r"shape \(3, 1\)"),
        ([[0], [np.inf], [0]], r"action\[1, 0\] is inf"),
        ("up", "numbers"),
    ],
)
def test_a_bad_action_is_refused_and_changes_nothing(action, message):
    env = lt.make_vec(PUCK, 3)
    with pytest.raises(lt.ConfigError, match="reset"):
        env.step(PUSHES)
    env.reset(seed=0)
    before = env.snapshot().to_bytes()
    with pytest.raises(lt.ShapeError, match=message):
        env.step(action)
    assert env.snapshot().to_bytes() == before


def test_a_hook_of_the_wrong_shape_is_named():
    class Columns(Puck):
        def reward_terms(self):
            return {"tall": self.place[:, None]}

    env = lt.make_vec(registered(Columns), 3)
    env.reset()
    with pytest.raises(lt.ShapeError, match="'tall' of Columns"):
        env.step(PUSHES)


def test_a_task_that_overrides_reset_and_step_runs_alone_and_as_a_vector():
    single, several = lt.make(registered(OneWorld)), lt.make_vec(registered(OneWorld), 3)
    assert single.sim.n_envs == 0
    assert single.reset(seed=8)[0] == several.reset(seed=7)[0][1]
    assert single.step([0.0])[0] == several.step(PUSHES)[0][1]


def test_a_subclass_of_a_task_can_build_on_its_step():
    class Doubled(Puck):
        def step(self, action):
            observation, reward, *rest = super().step(action)
            return observation, 2 * reward, *rest

    doubled, plain = (lt.make_vec(name, 3, history=2) for name in (registered(Doubled), PUCK))
    np.testing.assert_array_equal(doubled.reset(seed=1)[0], plain.reset(seed=1)[0])
    np.testing.assert_array_equal(doubled.step(PUSHES)[1], 2 * plain.step(PUSHES)[1])


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_as_the_original_does(copied):
    for env, action in ((lt.make(PUCK, horizon=4), [1]), (lt.make_vec(PUCK, 3, horizon=4), PUSHES)):
        np.testing.assert_equal(copied(env).reset(seed=2), env.reset(seed=2))
        env.step(action)
        twin = copied(env)
        for _ in range(5):
            np.testing.assert_equal(twin.step(action), env.step(action))
    for env in (Puck(), lt.make(registered(OneWorld))):
        with pytest.raises(lt.ConfigError, match="cannot be pickled"):
            copied(env)


def test_what_would_be_ignored_or_half_done_is_refused():
    class Blind(Puck):
        def observe(self):
            pass

    class Halfway(OneWorld):
        step = lt.LavenderEnv.step

    first_row = {"reset_mask": np.array([True, False])}
    for message, attempt in {
        "call make_vec": lambda: lt.make(PUCK, num_envs=4),
        "first reset": lambda: lt.make_vec(PUCK, 2).reset(options=first_row),
        "do not apply": lambda: OneWorld(history=3),
        "hooks do not run": lambda: Halfway().step([0]),
        "one or more arrays": Blind,
    }.items():
        with pytest.raises(lt.LavenderError, match=message):
            attempt()


def test_a_slow_task_still_has_a_frame_rate():
    assert Puck(control_dt=3).metadata["render_fps"] == 1


def test_the_registry_names_what_is_near_and_refuses_a_second_of_a_name():
    assert lt.spec("CartPoleBalance").id == "CartPoleBalance-v0"
    assert gymnasium.make_vec(type(lt.spec(PUCK)).from_json(lt.spec("CartPoleBalance").to_json()))
    with pytest.raises(lt.ConfigError, match="did you mean 'CartPoleBalance-v0'"):
        lt.make("CartpoleBalance-v0")
    with pytest.raises(lt.ConfigError, match="already"):
        lt.register("CartPole-v1", Puck)


@pytest.mark.parametrize("imports", ["gymnasium, lavender_taichi", "lavender_taichi, gymnasium"])
def test_gymnasium_finds_the_tasks_in_either_order_of_imports(imports):
    program = f"import {imports}; gymnasium.spec('PegInsertion-v0')"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_draws_have_their_distributions_and_neighbouring_seeds_are_unrelated():
    random = Random(start_streams(seeds_of(0, 4000)), np.arange(4000))
    uniform, normal = random.uniform([0, 2], [1, 6]), random.normal(3, 2)
    assert stats.kstest(uniform[:, 1], "uniform", (2, 4)).pvalue > 0.01
    assert stats.kstest(normal.ravel(), "norm", (0, 3)).pvalue > 0.01
    columns = np.c_[uniform, normal, np.roll(uniform, 1, axis=0), random.sign()]
    assert np.abs(np.corrcoef(columns.T) - np.eye(7)).max() < 0.06


def test_integers_take_a_count_or_two_bounds():
    random = Random(start_streams(seeds_of(0, 500)), np.arange(500))
    for drawn, shape, values in [
        (random.integers(3, 2), (2,), [0, 1, 2]),
        (random.integers(1, shape=5), (5,), [0]),
        (random.integers(low=1, high=5), (), [1, 2, 3, 4]),
        (random.integers(low=-2, high=1, shape=(2, 3)), (2, 3), [-2, -1, 0]),
        (random.integers(2, low=[0, 10]), (2,), [0, 1, 10, 11]),
    ]:
        assert (drawn.shape[1:], np.unique(drawn).tolist()) == (shape, values)
    for low in (1, 0, -3):
        with pytest.raises(lt.ConfigError, match=rf"integers\(low={low}, high=5\)"):
            random.integers(low, 5)
    for wrong in ({"count": 0}, {"low": 2, "high": 2}, {"low": 2}, {"count": 2, "high": 3}):
        with pytest.raises(lt.ConfigError, match="integers"):
            random.integers(**wrong)


def test_camera_observations_show_each_row_before_and_after_its_reset():
    class Watched(Puck):
        view = (0, -3, 1), (0, 0, 1)

        def start(self, envs, random):
            super().start(envs, random)
            self.sim.scene.get_link("puck").set_color((1, 0, 0))

    def column_of_puck(image):
        red = image[..., 0] > 2 * image[..., 1:].astype(int).max(axis=-1)
        return np.nonzero(red)[1].mean() + 0.5

    env = lt.make_vec(registered(Watched), 3, camera=(96, 64))
    observation, info = env.reset(seed=0)
    while "final_obs" not in info:
        observation, _, _, _, info = env.step(PUSHES)
    assert observation in env.observation_space
    focal_length = 32 / np.tan(np.pi / 8)
    for seen in (observation, info["final_obs"]):
        expected = 48 + focal_length * seen["state"][:, 0] / 3
        assert list(map(column_of_puck, seen["pixels"])) == pytest.approx(expected, abs=0.6)
    assert not np.array_equal(observation["pixels"], info["final_obs"]["pixels"])
    last, row = info["final_obs"], info["_final_obs"].argmax()
    assert last[row] in env.single_observation_space
    assert np.array_equal(last[row]["pixels"], last["pixels"][row])


@pytest.mark.filterwarnings("ignore:.*ray")
def test_frames_follow_the_link_that_is_named():
    class Followed(Puck):
        view, followed = ((0, -3, 1), (0, 0, 1)), "puck"

    env = lt.make_vec(registered(Followed), 2, render_mode="rgb_array")
    env.reset(seed=0)
    env.sim.scene.get_joint("rail").set_position([0, 5])
    near, far = env.render()
    assert near.shape == (360, 480, 3)
    assert np.abs(near[180, 240].astype(int) - far[180, 240]).max() < 10
    assert np.abs(near[180, 240].astype(int) - near[170, 300]).max() > 30
    single = lt.make(registered(OneWorld), render_mode="rgb_array")
    assert single.render().shape == (360, 480, 3)
    assert lt.make(PUCK).render() is None
