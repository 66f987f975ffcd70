"""Calls on one scene from several threads take turns, and give the undisturbed result."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lavender_taichi as lt
from lavender_taichi.core.locking import FairLock
from lavender_taichi.runtime import CodeSceneEnv
from lavender_taichi.viewer import Viewer


@pytest.fixture(autouse=True)
def _switch_threads_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def tumbling(n_envs=40):
    scene = lt.Scene(up="z")
    scene.plane()
    box = scene.box("box", (0.1, 0.2, 0.3), position=(0, 0, 0.3), euler=(20, 30, 0))
    scene.camera_sensor("eye", (0, 0, 2), width=8, height=8, renderer="raycast")
    sim = CodeSceneEnv(scene, n_envs=n_envs)
    box.set_ang(np.random.default_rng(0).normal(0, 5, (n_envs, 3)))
    return sim, box


def beside(work, disturb):
    """Returns what the calls of `disturb` gave while `work` ran."""
    with ThreadPoolExecutor(1) as pool:
        working, results = pool.submit(work), []
        while not working.done():
            results.append(disturb())
        working.result()
    return results


READS = {
    "velocity": lambda sim, box: box.get_vel(),
    "energy": lambda sim, box: sim.scene.get_energy(),
    "camera": lambda sim, box: sim.render_camera("eye"),
    "observation": lambda sim, box: sim.observe()["bodies"]["box"]["position"],
}


@pytest.mark.parametrize("read", READS)
def test_a_reader_changes_nothing(read):
    (sim, box), (calm, _) = tumbling(), tumbling()
    READS[read](sim, box)
    beside(lambda: [sim.step() for _ in range(150)], lambda: READS[read](sim, box))
    calm.scene.step(150)
    assert sim.snapshot().to_bytes() == calm.snapshot().to_bytes()


def test_an_old_observation_is_read_while_another_thread_steps():
    (sim, box), (calm, _) = tumbling(), tumbling()
    start, old = box.get_pos(), iter([sim.observe() for _ in range(100)])

    def read():
        return observation["bodies"]["box"]["position"] if (observation := next(old, 0)) else start

    for position in beside(lambda: [sim.scene.step() for _ in range(150)], read)[:100]:
        assert_array_equal(position, start)
    calm.scene.step(150)
    assert_array_equal(sim.scene.get_qpos(), calm.scene.get_qpos())


def test_two_steppers_add_up():
    (sim, _), (calm, _) = tumbling(), tumbling()
    steps = len(beside(lambda: [sim.scene.step() for _ in range(100)], sim.scene.step))
    calm.scene.step(100 + steps)
    assert sim.snapshot().to_bytes() == calm.snapshot().to_bytes()


def test_two_scenes_step_side_by_side():
    (one, _), (other, _), (calm, _) = tumbling(), tumbling(), tumbling()
    beside(lambda: [one.scene.step() for _ in range(100)], other.scene.step)
    calm.scene.step(100)
    assert one.snapshot().to_bytes() == calm.snapshot().to_bytes()


def test_no_call_is_seen_half_done():
    sim, box = tumbling()
    scene, states = sim.scene, [sim.snapshot()]
    box.set_mass(7)
    scene.step(20)
    states.append(sim.snapshot())
    seen = beside(lambda: [scene.restore(states[k % 2]) for k in range(40)], scene.snapshot)
    assert {each.to_bytes() for each in seen} <= {each.to_bytes() for each in states}


def test_a_thread_that_waits_goes_before_the_holders_next_call():
    lock, order = FairLock(), []
    waiter = threading.Thread(target=lock.call, args=(order.append, "waiter"))

    def hold():
        waiter.start()
        waiter.join(0.2)

    lock.call(hold)
    lock.call(order.append, "holder")
    waiter.join()
    assert order == ["waiter", "holder"]


def test_an_error_or_a_pause_frees_the_scene():
    sim, box = tumbling(2)
    with pytest.raises(lt.ShapeError):
        box.set_pos([1, 2])
    lock = FairLock()
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(sim.scene.get_time).result(30).tolist() == [0, 0]
        assert lock.call(lock.call_unlocked, lambda: pool.submit(lock.call, abs, -1).result(30))


def test_a_viewer_that_is_paused_lets_other_threads_read():
    pytest.importorskip("viser")
    sim, _ = tumbling(2)
    with Viewer(sim.scene) as viewer, ThreadPoolExecutor(2) as pool:
        viewer.paused = True
        stepping = pool.submit(sim.scene.step)
        try:
            assert not wait([stepping], 0.3).done
            assert pool.submit(sim.scene.get_time).result(30).tolist() == [0, 0]
        finally:
            viewer.paused = False
