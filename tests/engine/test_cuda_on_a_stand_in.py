"""The CUDA batch, with a stand-in driver that runs its kernels' IR on the CPU, thread by thread.

It checks addresses, arguments and transfers where there is no GPU. It is not a run on one.
"""

import warnings

import cuda_stand_in
import numpy as np
import pytest
from numpy.testing import assert_allclose

import lavender_taichi as lt
from lavender_taichi.core.masks import Mask
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.pipeline.schedule import substep_kernels
from lavender_taichi.kernels.data.fields import Data
from lavender_taichi.scene.internals import internals

ROVER = """
<worldbody><geom type="plane" size="1 1 1"/><body pos="0 0 .1"><freejoint/><geom size=".1"/>
  <body><joint name="a" axis="0 1 0" range="-5 5"/><geom size=".05" pos=".2 0 0"/></body>
</body></worldbody><actuator><motor joint="a"/></actuator>
"""


def drive(path):
    scene, rng = lt.Scene.from_file(path), np.random.default_rng(0)
    scene.build(n_envs=37)
    scene.set_qvel(rng.normal(size=(3, 7)), envs_idx=[36, 2, 31])
    scene.set_ctrl([0.5])
    scene.step(3)
    scene.reset(envs_idx=[2])
    states = [scene.rollout(rng.normal(size=(37, steps, 1)))["qpos"] for steps in (2, 4)]
    camera = scene.add_camera((11, 6), pos=(1, 0, 1), far=3)
    states += [camera.render(depth=True, envs_idx=[env])[1] for env in (36, 2)]
    return [*states, scene.get_qvel([31, 0]), scene.get_solver_report()["contacts"]]


@pytest.mark.parametrize("precision", [32, 64])
@pytest.mark.slow
def test_it_gives_the_answers_of_the_cpu(precision, model_file, monkeypatch):
    lt.init(backend=lt.cpu)
    wanted = drive(model_file(ROVER))
    cuda_stand_in.install(monkeypatch)
    lt.init(backend=lt.cuda, precision=precision)
    for values, expected in zip(drive(model_file(ROVER)), wanted, strict=True):
        assert_allclose(values, expected, atol=2e-3)
    assert wanted[-1].max() > 0


@pytest.mark.slow
def test_kernels_and_writes_keep_to_a_mask(model_file, monkeypatch):
    torch, chosen = pytest.importorskip("torch"), np.arange(37) % 5 == 1
    from device_tensors import on_stand_in

    def places(mask):
        scene = lt.Scene.from_file(model_file(ROVER))
        scene.build(n_envs=37)
        scene.set_qvel(np.random.default_rng(0).normal(size=(37, 7)))
        scene.step(3)
        scene.entities[0].get_links_pos()
        scene.reset(mask)
        return scene, np.asarray(scene.entities[0].get_links_pos())

    lt.init(backend=lt.cpu)
    wanted = places(chosen)[1]
    on_stand_in(monkeypatch, physics=True)
    scene, found = places(torch.tensor(chosen))
    assert_allclose(found, wanted, atol=1e-5)
    simulation = internals(scene).world.simulation
    slots, array = (
        simulation.layout.run_of(Data.body_pos),
        (Data.body_pos.arena, Data.body_pos.kind),
    )
    simulation.batch.write(array, slots, None, np.zeros(len(slots)))
    simulation.batch.run_some(("kinematics",), Mask(torch.tensor(chosen)))
    assert (simulation.batch.read(array, slots, None).any(axis=1) == chosen).all()


@pytest.mark.slow
def test_images_that_stay_on_the_device_are_those_that_go_by_the_host(model_file, monkeypatch):
    pytest.importorskip("torch")
    from device_tensors import on_stand_in

    def images():
        scene = lt.Scene.from_file(model_file(ROVER))
        scene.build(n_envs=3)
        scene.set_qvel(np.random.default_rng(0).normal(0, 9, (3, 7)))
        (camera := scene.add_camera((11, 6), pos=(0.5, 0, 0.5), far=3)).name = "each"
        first = camera.render(True, True, True, True)
        scene.step(3)
        return *first, *camera.render(True, True, True, True)

    on_stand_in(monkeypatch, physics=True)
    found = images()
    lt.init(backend=lt.cuda)
    wanted = images()
    assert (wanted[0] != wanted[4]).any()
    for tensor, array in zip(found, wanted, strict=True):
        assert_allclose(tensor.numpy(), array, atol=1e-6)


def test_a_step_is_one_graph_of_its_kernels_in_their_order(monkeypatch):
    driver, scene = cuda_stand_in.install(monkeypatch, physics=False), lt.Scene(up="z")
    lt.init(backend=lt.cuda)
    scene.imu("imu", scene.box("box", (1, 1, 1)))
    scene.build(n_envs=3)
    simulation = internals(scene).world.simulation
    early, last = (substep_kernels(simulation.model, simulation.plan, end) for end in (False, True))
    assert early != last
    for steps, launches, built in ((1, 1, 1), (1, 1, 0), (0, 0, 0), (40, 2, 2)):
        driver.ran.clear()
        driver.calls.clear()
        scene.step(steps)
        wanted = early * (2 * steps - 1) + last * bool(steps)
        assert driver.ran == [f"lavender_{name}" for name in wanted]
        counts = [
            driver.calls[f"cu{name}"] for name in ("GraphLaunch", "GraphCreate", "LaunchKernel")
        ]
        assert counts == [launches, built, 0]


@pytest.mark.slow
def test_each_card_runs_its_own_scene_and_the_current_one_is_left_alone(model_file, monkeypatch):
    driver, results = cuda_stand_in.install(monkeypatch, cards=3), []
    driver.contexts.stack.append(2)  # as torch.cuda.set_device(1) does
    for card in (2, 0):
        lt.init(backend=f"CUDA:{card}")
        driver.launched_on.clear()
        results.append(drive(model_file(ROVER))[0])
        assert driver.launched_on == {card}
        assert driver.contexts.stack == [2]
    assert np.array_equal(*results)


@pytest.mark.parametrize(
    ("backend", "rank", "cards", "wanted"),
    [
        (None, "2", 4, 2),
        ("cuda", "3", 1, 0),
        ("gpu", "1", 2, 1),
        ("cuda:1", "2", 4, 1),
        (None, "", 2, 0),
    ],
)
def test_the_card_is_the_one_named_or_that_of_the_rank(backend, rank, cards, wanted, monkeypatch):
    driver = cuda_stand_in.install(monkeypatch, cards)
    monkeypatch.setenv("LOCAL_RANK", rank)
    lt.init(backend)
    runtime = backends.current()
    assert (driver.retained, runtime.report.device) == ([wanted], f"Stand-in {wanted}")
    runtime.torch = True
    assert runtime.device == f"cuda:{wanted}"


def test_a_card_that_is_not_there_is_an_error(monkeypatch):
    cuda_stand_in.install(monkeypatch, cards=2)
    with pytest.raises(lt.BackendError, match=r"cuda:2 does not work here: the last .* cuda:1"):
        lt.init("cuda:2")
    for name in ("cuda:", "cuda:-1", "cpu:0"):
        with pytest.raises(lt.ConfigError, match="a card such as cuda:1"):
            lt.init(name)


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        ({"cuDevicePrimaryCtxRetain": 46}, "Stand-in 0: the card is busy"),
        ({"cuDevicePrimaryCtxRetain": 2}, "out of memory"),
        ({"cuModuleLoadData": 222}, "cannot load our code"),
        ({"cuInit": 803}, "kernel driver do not match"),
        ({"cuInit": 3}, "fork"),
        ({"cuInit": 999}, r"cuInit failed: .*\(999\)"),
    ],
    ids=str,
)
def test_a_faulty_card_is_named_and_the_default_is_then_the_cpu(failure, cause, monkeypatch):
    driver = cuda_stand_in.install(monkeypatch, **failure)
    with pytest.raises(lt.BackendError, match=f"{cause}.*These do: cpu"):
        lt.init(lt.cuda)
    with pytest.warns(UserWarning, match=f"running on the CPU.*{cause}"):
        lt.init()
    assert backends.current().backend == lt.cpu
    assert driver.retained == driver.contexts.stack == []


def test_a_driver_with_no_card_is_no_fault(monkeypatch):
    cuda_stand_in.install(monkeypatch, cuInit=100)
    with pytest.raises(lt.BackendError, match="found no device"):
        lt.init(lt.cuda)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "running on the CPU")
        lt.init()
