"""Our vectors against Gymnasium's own vector of single environments, bare and in its wrappers."""

import copy
from contextlib import closing

import gymnasium
import numpy as np
import pytest
from gymnasium import wrappers as single
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers
from puck_task import OneWorld, Puck, registered

import lavender_taichi as lt


class Restless(Puck):
    """Each step leaves marks that outlast a reset, so that one step too many shows."""

    def setup(self):
        super().setup()
        self.luck = self.remember("luck", lasting=True)

    def update(self):
        self.luck += self.random().uniform()
        ball = self.sim.scene.get_link("ball")
        ball.set_mass(ball.get_mass() + 0.01)

    def observe(self):
        return [*super().observe(), self.luck, self.sim.scene.get_link("ball").get_mass()]


TASK = registered(Restless)
PUSHES = np.float32([[1], [0], [-1]])  # to succeed, to reach the horizon, and to fail
NEXT_STEP, SAME_STEP = AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP


def sync(mode, **options):
    return gymnasium.make_vec(TASK, 3, "sync", {"autoreset_mode": mode}, **options)


def assert_same_info(ours, theirs, exact_masks):
    """In the same step we also give the finished rows their last flags and terms."""
    for key in theirs:
        if key.startswith("_"):
            continue
        if f"_{key}" not in theirs:  # a wrapper's statistics, of which `t` is a time
            assert key == "t" or ours[key] == pytest.approx(theirs[key], 1e-5)
            continue
        rows = theirs[f"_{key}"]
        assert (ours[f"_{key}"] == rows)[rows | exact_masks].all(), key
        if isinstance(theirs[key], dict):
            assert_same_info(ours[key], theirs[key], exact_masks or key == "final_info")
        elif exact_masks or key != "success":
            for row in np.flatnonzero(rows):
                np.testing.assert_allclose(ours[key][row], theirs[key][row], 1e-5, err_msg=key)


def assert_same(ours, theirs, exact_masks=True):
    for mine, expected in zip(ours[:-1], theirs[:-1], strict=True):
        for key in expected if isinstance(expected, dict) else [...]:
            np.testing.assert_allclose(mine[key], expected[key], rtol=1e-5, atol=1e-6)
    assert_same_info(ours[-1], theirs[-1], exact_masks)


def assert_same_episodes(ours, theirs, steps):
    mode, ends = theirs.metadata["autoreset_mode"], 0
    assert (ours.metadata["autoreset_mode"], ours.observation_space) == (
        mode,
        theirs.observation_space,
    )
    assert_same(ours.reset(seed=5), theirs.reset(seed=5))
    for _ in range(steps):
        assert_same(ours.step(PUSHES), expected := theirs.step(PUSHES), mode != SAME_STEP)
        ends += (done := expected[2] | expected[3]).sum()
        if mode == AutoresetMode.DISABLED and done.any():
            with pytest.raises(lt.ConfigError, match="reset_mask"):
                ours.step(PUSHES)
            assert_same(*(each.reset(options={"reset_mask": done}) for each in (ours, theirs)))
    assert ends >= 3


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("workers", [0, 2])
def test_each_mode_gives_what_gymnasium_gives(mode, workers, backend):
    options = {"autoreset_mode": mode, "history": 2}
    if workers:
        ours = lt.ProcessVectorEnv(TASK, 3, workers, devices=[backend], **options)
    else:
        ours = gymnasium.make_vec(TASK, 3, **options)
    with closing(ours):
        theirs = sync(mode, history=2)
        assert_same_episodes(ours, theirs, 40)
        assert_same(ours.reset(seed=[None, 3, None]), theirs.reset(seed=[None, 3, None]))
        assert ours.spec.max_episode_steps == 30

        for each in (ours, theirs):
            each.set_attr("horizon", 2)
            each.set_attr("goal", [np.float32([x]) for x in (1, 2, 3)])
        for name in ("goal", "horizon", "control_dt", "success", "reward_terms", "render"):
            np.testing.assert_equal(ours.call(name), theirs.call(name), err_msg=name)
        assert ours.get_attr("horizon") == (2, 2, 2)
        with pytest.raises(AttributeError, match="did you mean 'horizon'"):
            ours.get_attr("horizn")
        with pytest.raises(lt.ConfigError, match="share"):
            ours.set_attr("horizon", [1, 2, 3])
        with pytest.raises(lt.ShapeError, match="finite"):
            ours.set_attr("goal", [9, 9, np.nan])
        assert_same(ours.step(PUSHES), theirs.step(PUSHES), mode != SAME_STEP)

        assert ours.step(PUSHES)[3].all()
        stored = ours.snapshot()
        after = ours.reset() if mode == AutoresetMode.DISABLED else ours.step(PUSHES)
        ours.restore(stored)
        again = ours.reset() if mode == AutoresetMode.DISABLED else ours.step(PUSHES)
        np.testing.assert_equal(again, after)


ON_STATE = {
    "ClipAction": {},
    "ClipReward": {"min_reward": 0.5},
    "DtypeObservation": {"dtype": np.float64},
    "FlattenObservation": {},
    "NormalizeObservation": {},
    "NormalizeReward": {},
    "RecordEpisodeStatistics": {},
    "RescaleAction": {"min_action": -2, "max_action": 2},
    "RescaleObservation": {"min_obs": 0, "max_obs": 1},
    "ReshapeObservation": {"shape": (1, 5)},
    "TransformAction": {"func": np.negative},
    "TransformObservation": {"func": np.negative},
    "TransformReward": {"func": np.negative},
    "VectorizeTransformAction": {"wrapper": single.ClipAction},
    "VectorizeTransformObservation": {"wrapper": single.FlattenObservation},
    "VectorizeTransformReward": {"wrapper": single.ClipReward, "max_reward": 0.5},
}


@pytest.mark.filterwarnings("ignore:overflow encountered in cast")
@pytest.mark.parametrize("name", ON_STATE)
def test_a_wrapper_gives_the_same_on_both(name):
    for mode in (NEXT_STEP, SAME_STEP)[: 1 if "Observation" in name else 2]:  # which refuse it
        pair = lt.make_vec(TASK, 3, autoreset_mode=mode, horizon=3), sync(mode, horizon=3)
        assert_same_episodes(*(getattr(wrappers, name)(e, **ON_STATE[name]) for e in pair), 8)


@pytest.mark.filterwarnings("ignore:.*FilterObservation")
def test_wrappers_of_pixels_and_of_info():
    def pair(mode):
        options = {"horizon": 2, "camera": (8, 6)}
        return lt.make_vec(TASK, 3, autoreset_mode=mode, **options), sync(mode, **options)

    def grey(envs):
        envs = wrappers.FilterObservation(envs, ["pixels"])
        batched, one = (
            s["pixels"] for s in (envs.observation_space, envs.single_observation_space)
        )
        envs = wrappers.TransformObservation(envs, lambda seen: seen["pixels"], batched)
        envs.single_observation_space = one
        return wrappers.GrayscaleObservation(envs)

    assert_same_episodes(*map(grey, pair(NEXT_STEP)), 4)
    ours, theirs = map(wrappers.DictInfoToList, pair(SAME_STEP))
    np.testing.assert_equal(ours.reset(seed=1), theirs.reset(seed=1))
    np.testing.assert_equal(ours.step(PUSHES), theirs.step(PUSHES))
    for mine, expected in zip(ours.step(PUSHES)[-1], theirs.step(PUSHES)[-1], strict=True):
        np.testing.assert_equal({key: mine[key] for key in expected}, expected)


def test_the_terms_of_a_batch_add_up_to_its_reward_despite_their_masks():
    envs = lt.make_vec(TASK, 3)
    envs.reset(seed=[None, 1, None])
    _, reward, _, _, info = envs.step(PUSHES)
    assert sum(info["reward_terms"].values()) == pytest.approx(reward)
    assert info["reward_terms"]["_alive"].tolist() == [True] * 3


def test_a_copy_knows_which_rows_wait_for_their_reset():
    envs = lt.make_vec(TASK, 3, autoreset_mode="next_step", horizon=1)
    envs.reset(seed=0)
    envs.step(PUSHES)
    np.testing.assert_equal(copy.deepcopy(envs).step(PUSHES), envs.step(PUSHES))
    assert not envs.task.steps.any()


def test_a_spec_has_the_horizon_and_a_mode_has_several_spellings():
    assert lt.spec("CartPoleBalance").max_episode_steps == 300
    assert gymnasium.make(TASK, horizon=99).spec.max_episode_steps == 99
    assert gymnasium.make_vec(lt.spec(TASK), 2, horizon=99).spec.max_episode_steps == 99
    assert lt.make_vec(TASK, 2, max_episode_steps=7).spec.max_episode_steps == 7
    for task, word in ((TASK, "next-step"), (registered(OneWorld), "NextStep")):
        assert lt.make_vec(task, 2, autoreset_mode=word).metadata["autoreset_mode"] is NEXT_STEP
    with pytest.raises(lt.ConfigError, match="autoreset_mode"):
        lt.make_vec(TASK, 2, autoreset_mode="never")
