"""Batches in worker processes."""

import os
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from puck_task import OneWorld, Puck, registered

import lavender_taichi as lt
from lavender_taichi.engine.backends import start as backends

PUCK = registered(Puck)
PUSHES = np.float32([[1], [0], [-1], [0.5], [0]])


def leaves(result):
    if isinstance(result, dict):
        return [leaf for key in sorted(result) for leaf in [key, *leaves(result[key])]]
    return [leaf for part in result for leaf in leaves(part)] if type(result) is tuple else [result]


def assert_alike(first, second):
    for mine, theirs in zip(leaves(first), leaves(second), strict=True):
        assert np.array_equal(mine, theirs)


def test_workers_give_what_one_batch_gives_and_a_dead_one_is_an_error(backend):
    whole = lt.make_vec(PUCK, 5, history=2)
    with closing(lt.ProcessVectorEnv(PUCK, 5, 2, devices=[backend], history=2)) as spread:
        assert spread.observation_space == whole.observation_space
        assert_alike(spread.reset(seed=3), whole.reset(seed=3))
        for _ in range(35):
            assert_alike(spread.step(PUSHES), whole.step(PUSHES))
        stored = spread.snapshot().to_bytes()
        assert stored == whole.snapshot().to_bytes()
        with pytest.raises(lt.ShapeError, match="finite"):
            spread.step(PUSHES * np.nan)
        with pytest.raises(lt.SnapshotError, match="not of this task"):
            spread.restore(whole.sim.snapshot())
        spread.reset(seed=9)
        assert_alike(spread.restore(stored), whole.restore(stored))
        assert_alike(spread.step(PUSHES), whole.step(PUSHES))
        processes = [worker.process for worker in spread._workers]
        processes[1].kill()
        with pytest.raises(lt.BackendError, match="worker 1 died"):
            spread.step(PUSHES)
        assert None not in [process.poll() for process in processes]
        with pytest.raises(lt.ConfigError, match="closed"):
            spread.reset()


@pytest.mark.slow
def test_workers_have_the_settings_of_init():
    class Probe(Puck):
        def settings(self):
            runtime = backends.current()
            return self.place.dtype, runtime.seed, runtime.threads

    lt.init(lt.cpu, precision=64, seed=7, threads=6)
    with closing(lt.ProcessVectorEnv(registered(Probe), 2, 2)) as spread:
        assert spread.call("settings") == ((np.float64, 7, 3),) * 2


def test_what_a_worker_cannot_start_is_reported():
    with pytest.raises(lt.BackendError, match="unexpected keyword argument 'colour'"):
        lt.ProcessVectorEnv(PUCK, 2, colour=1)
    with pytest.raises(lt.ConfigError, match="overrides reset or step"):
        lt.ProcessVectorEnv(registered(OneWorld), 2)
    with pytest.raises(lt.ConfigError, match="like 'cpu'"):
        lt.ProcessVectorEnv(PUCK, 2, devices=["cpu:1"])
    with pytest.raises(lt.ConfigError, match="workers"):
        lt.ProcessVectorEnv(PUCK, 2, 3)


@pytest.mark.skipif(not os.path.isdir("/proc"), reason="reads /proc")  # noqa: PTH112
def test_a_killed_parent_leaves_no_worker():
    program = (
        "import os, lavender_taichi as lt; env = lt.ProcessVectorEnv('CartPoleBalance', 2, 2); "
        "print(*(w.process.pid for w in env._workers), flush=True); os.kill(os.getpid(), 9)"
    )
    ids = subprocess.run([sys.executable, "-c", program], stdout=subprocess.PIPE, check=False)

    def is_running(pid):
        try:
            with open(f"/proc/{int(pid)}/stat") as status:  # noqa: PTH123
                return status.read().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False

    deadline = time.monotonic() + 30
    while any(map(is_running, ids.stdout.split())) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert [is_running(pid) for pid in ids.stdout.split()] == [False, False]
