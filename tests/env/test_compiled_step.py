"""A large batch of a legged task runs its step as machine code. NumPy's results are the truth."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import lavender_taichi as lt
from lavender_taichi.env.base import stepper_of
from lavender_taichi.env.compiled import stepper

pytestmark = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.1.0", reason="older NumPy promotes by other rules"
)
N = 208


@pytest.fixture(autouse=True)
def _soon_and_small(monkeypatch):
    lt.init(backend=lt.cpu)
    monkeypatch.setattr(stepper, "_FEWEST_ENVS", N)
    monkeypatch.setattr(stepper, "suppress", lambda *_: np.errstate())


def assert_same(found, wanted, path=""):
    if isinstance(wanted, tuple):
        found, wanted = dict(enumerate(found)), dict(enumerate(wanted))
    if isinstance(wanted, dict):
        assert list(found) == list(wanted), path
        for name in wanted:
            assert_same(found[name], wanted[name], f"{path}/{name}")
    else:
        assert_array_equal(found, wanted, err_msg=path, strict=True)


def twins(task, **options):
    """Their rows are at all ages, so that each step ends episodes and gives commands and pushes."""
    pair = [lt.make_vec(task, N, horizon=200, **options) for _ in range(2)]
    for envs, patience in zip(pair, (2, np.inf), strict=True):
        envs.reset(seed=1)
        envs.task.steps[:] = np.arange(N) * 7 % 200
        stepper_of(envs.task).patience = patience
    return pair


def step_both(pair, count):
    rng = np.random.default_rng(count)
    for _ in range(count):
        actions = rng.normal(0, 0.7, pair[0].action_space.shape)
        assert_same(*(envs.step(actions) for envs in pair))
    measured = [
        {name: values for name, values in vars(envs.task).items() if type(values) is np.ndarray}
        for envs in pair
    ]
    assert_same(*measured)
    assert pair[0].snapshot().to_bytes() == pair[1].snapshot().to_bytes()


@pytest.mark.filterwarnings("ignore:.*get_status")
@pytest.mark.parametrize(
    ("task", "options"),
    [
        ("WalkerCommand", {}),
        ("QuadrupedTerrain", {"randomize": True, "history": 2}),
        ("HumanoidCommand", {}),
    ],
)
def test_it_gives_what_numpy_gives(task, options):
    pair = twins(task, **options)
    step_both(pair, 12)
    assert (code := stepper_of(pair[0].task).compiled)
    for envs in pair:
        envs.sim.scene.set_qvel(np.full(envs.sim.scene.get_qvel().shape[1], 1e18), [3])
        envs.reset(options={"reset_mask": np.arange(N) == 9})
    assert all(envs.step(np.zeros(envs.action_space.shape))[4]["diverged"][3] for envs in pair)
    step_both(pair, 3)
    assert stepper_of(pair[0].task).compiled is code


def test_a_change_to_the_task_or_a_look_at_the_past_is_honoured(monkeypatch):
    from lavender_taichi.env.tasks.hopper import HopperCommand

    monkeypatch.setattr(HopperCommand, "command_range", (np.array([-1.0]), np.array([1.0])))
    pair = twins("HopperCommand")
    step_both(pair, 3)
    code, past = stepper_of(pair[0].task).compiled, [envs.sim.observe() for envs in pair]
    step_both(pair, 2)
    assert_same(*(each["joints"]["x"]["position"] for each in past))
    task = pair[0].task
    for holder, name, value in ((task, "horizon", 7), (HopperCommand, "step_height", 1)):
        assert code.is_current()
        with monkeypatch.context() as patch:
            patch.setattr(holder, name, value)
            assert not code.is_current()
    HopperCommand.command_range[1][0] = 5
    step_both(pair, 4)
    assert stepper_of(task).compiled is None
    assert task.command.max() > 1


def test_a_restore_keeps_the_code_unless_it_brings_commands():
    pair = twins("HopperCommand")
    step_both(pair, 3)
    code, start = stepper_of(pair[0].task).compiled, pair[0].snapshot()
    for envs in pair:
        envs.restore(start)
    step_both(pair, 2)
    assert stepper_of(pair[0].task).compiled is code
    assert code.is_current()
    other = twins("HopperCommand")[0]
    other.sim.scene.entities[-1].control_dofs_force([1.0], [3])
    pair[0].restore(other.snapshot())
    assert not code.is_current()


def test_a_hook_of_the_users_own_runs_in_every_step():
    envs, counted = twins("HopperCommand")[0], []
    update = envs.task.update
    envs.task.update = lambda: (counted.append(1), update())
    for _ in range(5):
        envs.step(np.zeros((N, 3)))
    assert len(counted) == 5
    assert stepper_of(envs.task).compiled is None


def test_a_curriculum_may_change_lists_in_place():
    pair = twins("HopperCommand")
    for envs in pair:
        envs.task.command_range = [-1.0], [1.0]
    step_both(pair, 3)
    assert stepper_of(pair[0].task).compiled
    for envs in pair:
        envs.task.command_range[1][0] = 5.0
    step_both(pair, 4)
    assert pair[0].task.command.max() > 1


def test_so_does_a_helper_of_the_users_own_run_in_every_step():
    class Rising:
        calls = 0

        def height_at(self, x, y):
            self.calls += 1
            return 0 * x + 1e-4 * self.calls

        def centres(self, levels):
            return levels[:, None] * np.zeros(2)

    envs = twins("QuadrupedTerrain")[0]
    envs.task.terrain = Rising()
    for _ in range(3):
        envs.step(np.zeros((N, 12)))
    assert stepper_of(envs.task).compiled is None
