"""A stand-in for a simulator, whose every number says where it belongs."""

import numpy as np

from lavender_taichi.recording import RecordingWriter

N_ENVS = 4
FILMED = [3, 1]


def observe(episode, step):
    place = np.stack([np.arange(N_ENVS), episode, step], axis=1)
    picture = (16 * episode + step)[FILMED, None, None] * np.ones((2, 3))
    return {"place": place.astype(np.float32), "camera": {"rgb": picture.astype(np.uint8)}}


def record(folder, n_steps, **options):
    """Environment `i` ends an episode every `i + 2` steps, and passes the even ones."""
    episode, step = np.zeros((2, N_ENVS), np.int64)
    subsets, metadata = {("camera",): FILMED}, {"intrinsics": np.eye(3)}
    with RecordingWriter(
        folder, observe(episode, step), n_envs=N_ENVS, subsets=subsets, metadata=metadata, **options
    ) as writer:
        for _ in range(n_steps):
            step += 1
            writer.step(100.0 * episode + step, observe(episode, step))
            done = step == np.arange(N_ENVS) + 2
            episode[done] += 1
            step[done] = 0
            writer.reset(observe(episode, step), done, "timeout")
            writer.mark(episode[done] % 2 == 1, done)


def assert_is_counted(steps, closed=True):
    time = np.arange(len(steps.step))[:, None]
    env = np.arange(N_ENVS) + 0 * time
    episode, step = np.divmod(time, env + 2)
    end = np.where(step == env + 1, "timeout", "")
    if closed:
        end[-1, end[-1] == ""] = "closed"
    for found, expected in [
        (steps.env, env),
        (steps.episode, episode),
        (steps.step, step),
        (steps.end, end),
        (steps.action, 100 * episode + step + 1),
        (steps.observation["place"], np.dstack([env, episode, step])),
        (steps.next_observation["place"], np.dstack([env, episode, step + 1])),
        (steps.observation["camera"]["rgb"][..., 1, 2], (16 * episode + step)[:, FILMED] % 256),
        (
            steps.next_observation["camera"]["rgb"][..., 0, 0],
            (16 * episode + step + 1)[:, FILMED] % 256,
        ),
    ]:
        np.testing.assert_array_equal(found, expected)
