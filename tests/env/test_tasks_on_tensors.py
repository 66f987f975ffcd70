"""Tasks under `arrays="torch"`. No GPU runs here: tensors on the host stand in for its own."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from puck_task import OneWorld, Puck, registered

import lavender_taichi as lt
from lavender_taichi.env.task_ids import BUNDLED_TASKS

torch = pytest.importorskip("torch")
from device_tensors import counted_waits, on_cpu_as_on_a_gpu, on_stand_in  # noqa: E402

N = 6
CASES = [
    *(pytest.param(name, {}, id=name) for name in list(BUNDLED_TASKS)[:13]),
    pytest.param("QuadrupedTerrain", {"randomize": True, "history": 2}, id="randomised"),
    pytest.param("HumanoidCommand", {"randomize": True}, id="humanoid"),
    pytest.param(
        "HumanoidCommand", {"terrain": {"patch": 2}, "observe_heights": True}, id="on terrain"
    ),
    pytest.param("HandCubeTurn", {}, id="HandCubeTurn"),
    pytest.param("VisualReach", {}, id="VisualReach"),
    pytest.param("CartPoleBalance", {"camera": (8, 6)}, id="camera at the view"),
]


def flat(results):
    """By name. Only the rows that finished have final values."""
    if isinstance(results, tuple):
        results = dict(enumerate(results))
    if not isinstance(results, dict):
        return {"": results}
    return {f"{k}/{name}": v for k, part in results.items() for name, v in flat(part).items()}


def play(task, options, steps, convert):
    envs, rng = lt.make_vec(task, N, **options), np.random.default_rng(0)
    results = [envs.reset(seed=5)]
    for step in range(steps):
        if step == 2:  # so that episodes end at different times
            results.append(envs.reset(options={"reset_mask": convert(np.arange(N) % 2 == 0)}))
        actions = rng.normal(0, 0.2, envs.action_space.shape).astype(np.float32)
        results.append(envs.step(convert(actions)))
    return envs, list(map(flat, results))


def assert_alike(on_tensors, on_arrays):
    for tensors, arrays in zip(on_tensors, on_arrays, strict=True):
        for name, wanted in arrays.items():
            assert tensors[name].numpy().dtype == wanted.dtype, name
            assert_allclose(tensors[name].numpy(), wanted, atol=2e-3, rtol=1e-3, err_msg=name)


@pytest.mark.parametrize(("task", "options"), CASES)
def test_a_task_gives_the_same_on_tensors_as_on_arrays(task, options, monkeypatch):
    lt.init(backend=lt.cpu)
    options = options | {"horizon": 5}
    _, wanted = play(task, options, 13, np.asarray)
    assert sum(any(name.startswith("4/final_obs/") for name in step) for step in wanted) >= 4
    on_cpu_as_on_a_gpu(monkeypatch)
    envs, found = play(task, options, 13, torch.tensor)
    assert torch.is_tensor(envs.task.steps)
    assert_alike(found, wanted)


@pytest.mark.parametrize("mode", ["same_step", "next_step"])
@pytest.mark.parametrize("task", ["TiltMaze", "QuadrupedCommand", Puck])
def test_so_it_does_on_the_cpu_and_snapshots_serve_both(task, mode):
    options = {"horizon": 4, "autoreset_mode": mode}
    options |= {"randomize": True} if task == "QuadrupedCommand" else {}
    task = task if isinstance(task, str) else registered(task)
    lt.init(backend=lt.cpu)
    envs, wanted = play(task, options, 9, np.asarray)
    stored, still = envs.snapshot().to_bytes(), np.zeros(envs.action_space.shape)
    onward = [flat(envs.step(still)) for _ in range(5)]
    lt.init(backend=lt.cpu, arrays="torch")
    envs, found = play(task, options, 9, torch.tensor)
    assert_alike(found, wanted)
    for snapshot in (envs.snapshot().to_bytes(), stored):
        envs.reset(seed=99)
        envs.restore(snapshot)
        assert_alike([flat(envs.step(still)) for _ in range(5)], onward)


def test_commands_and_pushes_come_at_the_same_steps(monkeypatch):
    def planned():
        envs = lt.make_vec("QuadrupedCommand", N, randomize=True)
        envs.reset(seed=0)
        first = np.array(envs.task.command.tolist())
        envs.task.steps[:4] = envs.task.constant([177, 178, 3, 300])
        for _ in range(3):
            envs.step(np.zeros((N, 12)))
        arrays = envs.task._memory.stored(np.arange(N))
        assert (arrays["task.command"] != first).any(axis=1).tolist() == [1, 1, 0, 0, 0, 0]
        return arrays

    lt.init(backend=lt.cpu)
    wanted = planned()
    on_cpu_as_on_a_gpu(monkeypatch)
    found = planned()
    assert_array_equal(found["task.random stream"], wanted["task.random stream"])
    for name, values in wanted.items():
        assert_allclose(found[name], values, atol=1e-3, err_msg=name)


def waits_of(task, driver, **options):
    """In four steps, of which each resets some rows but not all."""
    envs = lt.make_vec(task, N, horizon=3, **options)
    envs.reset(seed=0)
    envs.task.steps[:] = envs.task.constant(np.arange(N) % 3)
    actions = torch.zeros(envs.action_space.shape)
    for _ in range(2):
        envs.step(actions)
    graphs = driver.calls["cuGraphLaunch"]
    with counted_waits(driver) as waits:
        ended = [torch.logical_or(*envs.step(actions)[2:4]) for _ in range(4)]
    assert all(each.any() for each in ended)
    assert driver.calls["cuGraphLaunch"] == graphs + 4
    return waits


@pytest.mark.parametrize(("task", "options"), CASES)
def test_a_step_with_resets_makes_no_blocking_transfer(task, options, monkeypatch):
    assert not waits_of(task, on_stand_in(monkeypatch), **options)


@pytest.mark.parametrize(
    ("name", "slip"),
    [
        ("item", lambda task: task.tilt[0].item()),
        ("__bool__", lambda task: bool(task.tilt.any())),
        ("nonzero", lambda task: task.tilt.nonzero()),
        ("__getitem__", lambda task: task.tilt[task.tilt > 0]),
        ("__getitem__", lambda task: task.tilt[[0, 2]]),
        ("cpu", lambda task: task.tilt.cpu()),
        ("numpy", lambda task: task.tilt.numpy()),
        ("__array__", lambda task: np.asarray(task.tilt)),
        ("zeros", lambda task: torch.zeros(N)),
        ("cuMemcpyDtoH_v2", lambda task: task.sim.scene.snapshot()),
        ("cuMemcpyHtoDAsync_v2", lambda task: task.sim.scene.get_qpos([1])),
    ],
)
def test_the_count_sees_each_kind_of_wait(name, slip, monkeypatch):
    from lavender_taichi.env.tasks.cart_pole import CartPoleBalance

    monkeypatch.setattr(CartPoleBalance, "update", slip)
    assert waits_of("CartPoleBalance", on_stand_in(monkeypatch))[name] >= 4


def test_an_action_that_is_not_finite_ends_its_episode_alone(monkeypatch):
    on_cpu_as_on_a_gpu(monkeypatch)
    envs = lt.make_vec("ArmReach", 3)
    envs.reset(seed=0)
    actions = torch.zeros((3, 4))
    actions[1, 2] = torch.inf
    with pytest.warns(RuntimeWarning, match="environment 1 was given a tensor"):
        observation, reward, terminated, _, info = envs.step(actions)
    assert terminated.tolist() == info["diverged"].tolist() == [False, True, False]
    assert observation.isfinite().all()
    assert (reward == 0).tolist() == [False, True, False]
    assert not envs.step(torch.zeros((3, 4)))[2].any()
    with pytest.raises(lt.ShapeError, match=r"shape \(3, 4\)"):
        envs.step(torch.zeros((3, 5)))


def test_a_task_for_numpy_alone_stays_on_it_and_says_so(monkeypatch):
    from lavender_taichi.env.tasks.cart_pole import CartPoleBalance

    class Shorter(CartPoleBalance):
        horizon = 9

    class Extended(Shorter):
        def observe(self):
            return [*super().observe(), np.hypot(self.tilt, self.place).astype(np.float32)]

    on_cpu_as_on_a_gpu(monkeypatch)
    assert torch.is_tensor(Shorter().steps)
    with pytest.warns(UserWarning, match="Extended does not say takes_tensors = True"):
        env = Extended()
    assert isinstance(env.steps, np.ndarray)
    env.reset(seed=0)
    assert env.step(torch.zeros(1))[0].shape == torch.Size([6])
    with pytest.warns(UserWarning, match="OneWorld overrides reset or step"):
        assert isinstance(OneWorld().reset(seed=0)[0], np.ndarray)


def test_pictures_and_attributes_are_tensors_too():
    def look():
        envs = lt.make_vec("CartPoleBalance", 3, camera=(8, 6), horizon=2)
        envs.reset(seed=0)
        envs.set_attr("goal", [[0.1, 0, 0], [0.2, 0, 0], [0.3, 0, 0]])
        goal = envs.get_attr("goal")[2]
        return [{"goal": goal}, *(flat(envs.step(np.ones((3, 1)))) for _ in range(3))]

    lt.init(backend=lt.cpu)
    wanted = look()
    lt.init(backend=lt.cpu, arrays="torch")
    assert_alike(look(), wanted)
