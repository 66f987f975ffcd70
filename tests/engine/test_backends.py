"""Choosing a backend, and the same answers on each."""

import os

import numpy as np
import pytest
from scenes import DOWN, FRANKA_HOME, scene_of
from test_independence import JUMBLE, starts

import lavender_taichi as lt
from lavender_taichi.engine.backends import start as backends
from lavender_taichi.engine.devices import probes
from lavender_taichi.engine.devices.probes import BackendReport, probe


@pytest.fixture
def machine(monkeypatch):
    """Pretends that the machine has the CPU and some other devices."""

    def having(*devices):
        found = {device.backend: device for device in (probe(lt.cpu), *devices)}
        monkeypatch.setattr(
            backends,
            "probe",
            lambda name, card=None: found.get(name, BackendReport(name, False, "no driver")),
        )

    return having


SOFTWARE = probes._as_software(BackendReport(lt.vulkan, True, "llvmpipe"))


@pytest.mark.parametrize("missing", [lt.cuda, lt.metal, lt.gpu])
def test_a_missing_backend_is_an_error_that_names_those_that_work(machine, missing):
    machine(SOFTWARE)
    scene, _ = scene_of(lt.morphs.Sphere(radius=1))
    with pytest.raises(lt.BackendError, match=r"These do: cpu on .*, vulkan on llvmpipe \(soft"):
        lt.init(backend=missing)
    scene.step()


def test_the_automatic_choice_passes_over_a_software_device(machine):
    machine(SOFTWARE)
    lt.init()
    assert backends.current().backend == lt.cpu


def test_float64_is_refused_where_the_device_lacks_it(machine):
    machine(SOFTWARE)
    with pytest.raises(lt.BackendError, match=r"llvmpipe .* has no float64"):
        lt.init(backend=lt.vulkan, precision="64")


@pytest.mark.parametrize(
    "arguments", [{"backend": "tpu"}, {"precision": 16}, {"threads": 0}, {"seed": -1}], ids=str
)
def test_bad_arguments_are_named(arguments):
    with pytest.raises(lt.ConfigError, match=next(iter(arguments))):
        lt.init(**arguments)


def test_a_second_init_retires_earlier_scenes():
    scene, ball = scene_of(lt.morphs.Sphere(radius=1))
    lt.init(backend=lt.cpu)
    for call in (scene.step, scene.reset, ball.get_pos):
        with pytest.raises(lt.BackendError, match="build the scene again"):
            call()


def jumble_and_arm(model_file):
    scene = lt.Scene.from_file(
        model_file(JUMBLE.format(cone="elliptic", integrator="discrete", condim=6))
    )
    scene.build(n_envs=35)
    qpos = starts(35, seed=0)
    qpos[:, 2:28:7] *= 0.5  # into each other and the floor
    scene.set_qpos(qpos)
    scene.step(3)
    _, arm = scene_of(lt.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"))
    solution = arm.inverse_kinematics(arm.get_link("hand"), [0.4, 0.1, 0.3], DOWN, FRANKA_HOME)
    assert not scene.get_status().any()
    return scene.get_qpos(), solution


@pytest.mark.slow
@pytest.mark.parametrize(
    ("other", "precision"),
    [("cpu", 64), ("vulkan", 32), ("vulkan", 64)]
    + [pytest.param("cuda", precision, marks=pytest.mark.gpu) for precision in (32, 64)],
)
def test_every_backend_gives_the_answers_of_the_cpu(other, precision, model_file):
    report = probe(lt.Backend(other))
    if not report.available or (precision == 64 and not report.float64):
        assert other == "cuda" or not os.environ.get("CI"), report.device
        pytest.skip(report.device)
    lt.init(backend=lt.cpu)
    wanted_qpos, wanted_solution = jumble_and_arm(model_file)
    lt.init(backend=other, precision=precision)
    qpos, solution = jumble_and_arm(model_file)
    assert qpos.dtype == solution.dtype == f"float{precision}"
    assert np.percentile(abs(qpos - wanted_qpos).max(axis=1), 90) < 1e-4
    np.testing.assert_allclose(solution, wanted_solution, atol=1e-4)


def test_a_batch_that_cannot_fit_is_refused_and_the_scene_stays_usable():
    scene = lt.Scene()
    for k in range(200):
        scene.add_entity(lt.morphs.Sphere(radius=0.1, pos=(k, 0, 0)))
    with pytest.raises(lt.BackendError, match=r"16,777,216.*use fewer"):
        scene.build(n_envs=2**24)
    scene.build(n_envs=2)
    assert scene.get_qpos().shape == (2, 1400)
