"""The rule for shapes, `envs_idx`, and the messages for mistakes with them."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scenes import DOWN, FRANKA_HOME, franka_scene

import lavender_taichi as lt


def getters(scene, franka):
    """Every getter as a function of `envs_idx`, with the shape of one environment's result."""
    hand, links = franka.get_link("hand"), franka.n_links
    per_dof = "qpos dofs_position dofs_velocity dofs_kp dofs_kv dofs_bias_force dofs_control_force"
    for name in per_dof.split():
        yield getattr(franka, f"get_{name}"), (9,)
    for name, width in (("pos", 3), ("quat", 4), ("vel", 3), ("ang", 3)):
        yield getattr(hand, f"get_{name}"), (width,)
        yield getattr(franka, f"get_{name}"), (width,)
        yield getattr(franka, f"get_links_{name}"), (links, width)
    yield from ((scene.get_qpos, (9,)), (scene.get_qvel, (9,)), (scene.get_ctrl, (8,)))
    yield scene.get_status, ()
    yield franka.get_mass_mat, (9, 9)
    yield franka.get_links_net_contact_force, (links, 3)
    yield lambda envs_idx: franka.get_jacobian(hand, envs_idx), (6, 9)
    yield lambda envs_idx: franka.get_dofs_limit(envs_idx=envs_idx)[0], (9,)
    yield lambda envs_idx: franka.get_dofs_force_range(envs_idx=envs_idx)[1], (9,)
    yield lambda envs_idx: franka.get_contacts(envs_idx=envs_idx)["force"], (20, 3)
    yield lambda envs_idx: scene.get_solver_report(envs_idx)["iterations"], ()
    yield lambda envs_idx: franka.inverse_kinematics(hand, [0.4, 0, 0.4], envs_idx=envs_idx), (9,)


def stirred(n_envs):
    scene, franka = franka_scene(n_envs, rigid_options=lt.options.RigidOptions(max_contacts=20))
    batch = (n_envs,) if n_envs else ()
    franka.set_qpos(FRANKA_HOME + np.random.default_rng(0).normal(0, 0.01, (*batch, 9)))
    scene.step()
    return scene, franka, batch


@pytest.mark.parametrize("n_envs", [0, 1, 3, 4, 7, 9, 17])
def test_results_have_a_row_per_environment(n_envs):
    scene, franka, batch = stirred(n_envs)
    for getter, shape in getters(scene, franka):
        result = getter(envs_idx=None)
        assert result.shape == (*batch, *shape)
        kept = result.copy()
        result[...] = 7  # the caller owns it
        assert_array_equal(getter(envs_idx=None), kept)


@pytest.mark.parametrize(
    "envs_idx", [[16, 2, 5], slice(1, None, 5), np.arange(17) % 4 == 0, [], np.array([3])], ids=str
)
def test_row_i_belongs_to_index_i(envs_idx):
    scene, franka, _ = stirred(17)
    for getter, _ in getters(scene, franka):
        assert_array_equal(getter(envs_idx=envs_idx), getter(envs_idx=None)[envs_idx])
    wanted = franka.get_qpos()
    wanted[envs_idx] = np.random.default_rng(1).normal(size=wanted[envs_idx].shape)
    franka.set_qpos(wanted[envs_idx], envs_idx=envs_idx)
    assert_array_equal(franka.get_qpos(), wanted)


@pytest.mark.parametrize("n_envs", [1, 3, 4, 7, 9, 17])
def test_rank_decides_whether_an_input_is_for_each_environment(n_envs):
    _, franka = franka_scene(n_envs)
    for setter, getter, row in (
        (franka.set_pos, franka.get_pos, [1.0, 2.0, 3.0]),
        (franka.set_quat, franka.get_quat, [0.5, -0.5, 0.5, 0.5]),
        (franka.set_qpos, franka.get_qpos, np.arange(9.0)),
        (
            lambda kp: franka.set_dofs_kp(kp, range(7)),
            lambda: franka.get_dofs_kp(range(7)),
            np.arange(7.0),
        ),
    ):
        setter(row)
        assert_allclose(getter(), np.tile(row, (n_envs, 1)))
        for wrong in (np.ones((n_envs + 1, len(row))), np.ones((n_envs, 1)), 1.0):
            with pytest.raises(lt.ShapeError):
                setter(wrong)


def test_four_rows_for_two_indices():
    _, franka = franka_scene(4)
    message = r"shape \(4, 9\).*selects 2.*expected shape \(2, 9\).*give only their rows"
    with pytest.raises(lt.ShapeError, match=message):
        franka.control_dofs_position(np.zeros((4, 9)), envs_idx=[1, 3])


def test_two_rows_with_no_indices():
    _, franka = franka_scene(4)
    message = r"shape \(2, 3\).*expected shape \(4, 3\).*name them with envs_idx"
    with pytest.raises(lt.ShapeError, match=message):
        franka.inverse_kinematics(franka.get_link("hand"), np.zeros((2, 3)), DOWN)


def test_adding_an_entity_after_build():
    scene, _ = franka_scene(4)
    with pytest.raises(lt.ConfigError, match=r"add_entity\(Plane\).*after build.*add every entity"):
        scene.add_entity(lt.morphs.Plane())
    assert len(scene.entities) == 2


def test_a_misspelt_link():
    _, franka = franka_scene(4)
    with pytest.raises(lt.ModelError, match=r"no link named 'hnad'.*'hand'"):
        franka.get_link("hnad")


@pytest.mark.parametrize(
    ("values", "envs_idx", "message"),
    [
        (np.ones((2, 9)), [1, 1], "1 more than once"),
        (np.ones((2, 9)), [0, 4], "holds 4, but there are 4"),
        (np.ones((1, 9)), [-1], "holds -1"),
        (np.ones((1, 9)), [0.5], "whole numbers"),
        (np.ones((1, 9)), [True, False], "mask of shape"),
        ([[1] * 9, [1] * 8 + [np.nan]], [0, 1], r"qpos\[1, 8\] is nan"),
        ([[1] * 9, [1] * 8], [0, 1], "equally long rows"),
        (["a"] * 9, None, "real numbers"),
    ],
)
def test_bad_input_changes_nothing(values, envs_idx, message):
    scene, franka, _ = stirred(4)
    before = scene.get_qpos(), scene.get_qvel()
    with pytest.raises(lt.ShapeError, match=message):
        franka.set_qpos(values, envs_idx=envs_idx)
    assert_array_equal((scene.get_qpos(), scene.get_qvel()), before)


def test_an_unbatched_scene_refuses_rows_and_indices():
    _, franka = franka_scene(0)
    with pytest.raises(lt.ShapeError, match="n_envs=0"):
        franka.set_qpos(np.zeros((1, 9)))
    with pytest.raises(lt.ShapeError, match="n_envs=0"):
        franka.get_qpos(envs_idx=[0])
