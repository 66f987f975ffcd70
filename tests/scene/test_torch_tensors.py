"""`arrays="torch"`, with tensors on the simulation's device."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scenes import FRANKA_HOME, franka_scene
from test_shapes_and_selection import getters, stirred

import lavender_taichi as lt

torch = pytest.importorskip("torch")


@pytest.fixture
def device(backend):
    return "cuda" if backend == lt.cuda else "cpu"


@pytest.mark.parametrize("n_envs", [0, 5])
def test_getters_return_the_same_numbers_as_tensors(n_envs, backend, device):
    wanted = [getter(envs_idx=None) for getter, _ in getters(*stirred(n_envs)[:2])]
    lt.init(backend=backend, arrays="torch")
    for (getter, _), values in zip(getters(*stirred(n_envs)[:2]), wanted, strict=True):
        tensor = getter(envs_idx=None)
        assert tensor.device.type == device
        assert_array_equal(tensor.cpu().numpy(), values)


def test_tensors_drive_a_scene_as_arrays_do(backend, device):
    targets = FRANKA_HOME + np.random.default_rng(0).normal(0, 0.01, (3, 9)).astype(np.float32)

    def drive(convert):
        scene, franka = franka_scene(4)
        franka.set_qpos(convert(FRANKA_HOME))
        franka.set_quat(convert(np.array([2.0, 0, 0, 0])), envs_idx=[1])
        franka.control_dofs_position(convert(targets), envs_idx=convert(np.array([3, 0, 1])))
        scene.step(5)
        return scene.rollout(convert(np.ones((4, 2, 8))), qvel=convert(np.zeros(9)))["qpos"]

    wanted = drive(np.asarray)
    lt.init(backend=backend, arrays="torch")
    assert_array_equal(drive(lambda array: torch.tensor(array, device=device)).cpu(), wanted)


def test_a_value_that_is_not_finite_never_gets_in(backend, device):
    lt.init(backend=backend, arrays="torch")
    scene, _ = franka_scene(3)
    ctrl = torch.ones((3, 8), device=device)
    ctrl[1, 4] = torch.nan
    if device == "cpu":
        with pytest.raises(lt.ShapeError, match="nan"):
            scene.set_ctrl(ctrl)
        return
    scene.set_ctrl(ctrl)
    assert scene.get_status().tolist() == [0, lt.Status.BAD_INPUT, 0]
    with pytest.warns(RuntimeWarning, match="environment 1 was given a tensor"):
        scene.snapshot()
    assert scene.get_ctrl().sum(1).tolist() == [8, 0, 8]


@pytest.mark.gpu
def test_a_control_loop_never_reads_from_the_device(backend, device, monkeypatch):
    if device == "cpu":
        pytest.skip("needs --backend cuda")
    from lavender_taichi.engine.backends.cuda_driver import DeviceMemory, Driver

    lt.init(backend=backend, arrays="torch")
    scene, franka = franka_scene(64)
    monkeypatch.delattr(DeviceMemory, "download")
    monkeypatch.delattr(Driver, "wait")
    torch.cuda.set_sync_debug_mode("error")
    try:
        franka.control_dofs_position(franka.get_dofs_position() + 0.1)
        scene.step(3)
        seen = [franka.get_links_vel(), franka.get_links_net_contact_force(), franka.get_mass_mat()]
        scene.reset(envs_idx=[2])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert all(tensor.is_cuda and tensor.isfinite().all() for tensor in seen)


@pytest.mark.gpu
def test_a_task_on_the_card_never_waits_and_agrees_with_numpy(backend, device):
    if device == "cpu":
        pytest.skip("needs --backend cuda")

    def played(arrays, actions):
        lt.init(backend=backend, arrays=arrays)
        envs = lt.make_vec("QuadrupedTerrain", 64, randomize=True, horizon=3)
        envs.reset(seed=0)
        try:
            for step in range(8):
                torch.cuda.set_sync_debug_mode("error" if step > 2 else "default")
                observation = envs.step(actions)[0]
        finally:
            torch.cuda.set_sync_debug_mode("default")
        return torch.as_tensor(observation).cpu()

    found = played("torch", torch.zeros((64, 12), device=device))
    torch.testing.assert_close(found, played("numpy", np.zeros((64, 12))), atol=2e-3, rtol=1e-3)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_precision_is_taken_and_checked(dtype):
    scene = lt.Scene(up="z")
    scene.build()
    scene.set_gravity(torch.tensor([0.5, -2, 3], dtype=dtype))
    with pytest.raises(lt.ShapeError, match="finite"):
        scene.set_gravity(torch.tensor([0, 0, np.inf], dtype=dtype))
    with pytest.raises(lt.ShapeError, match="finite"):
        scene.set_gravity(np.array([0, 0, np.inf], np.float16))
    with pytest.raises(lt.ShapeError, match="must be an array"):
        scene.set_gravity([torch.zeros((), requires_grad=True)] * 3)
    assert scene.get_gravity().tolist() == [0.5, -2, 3]
