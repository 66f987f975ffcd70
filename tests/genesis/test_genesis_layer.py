"""The names, defaults, layouts and refusals of `lavender_taichi.genesis`."""

import logging

import numpy as np
import pytest

import lavender_taichi as lt

torch = pytest.importorskip("torch")
gs = pytest.importorskip("lavender_taichi.genesis")

BOX = '<collision><geometry><box size=".1 .1 .1"/></geometry></collision>'
ROBOT = f"""<robot name="flail"><link name="hub">{BOX}</link><link name="cap">{BOX}</link>
<link name="rod">{BOX}</link>
<joint name="glue" type="fixed"><parent link="hub"/><child link="cap"/>
<origin xyz="0 0 .2"/></joint>
<joint name="pin" type="continuous"><parent link="cap"/><child link="rod"/><origin xyz="0 0 .2"/>
</joint></robot>"""


@pytest.fixture(autouse=True)
def started(backend):
    gs.init(backend=gs.cpu)


def with_box(n_envs=2, height=0.05, **options):
    scene = gs.Scene(rigid_options=gs.options.RigidOptions(**options))
    scene.add_entity(gs.morphs.Plane())
    box = scene.add_entity(gs.morphs.Box(size=(0.1, 0.1, 0.1), pos=(0, 0, height)))
    scene.build(n_envs=n_envs)
    return scene, box


@pytest.mark.filterwarnings("ignore::lavender_taichi.ModelWarning")
def test_defaults_and_names(tmp_path, monkeypatch):
    (tmp_path / "flail.urdf").write_text(ROBOT)
    monkeypatch.setenv("GENESIS_ASSETS", str(tmp_path))
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Plane(), name="ground")
    ball = scene.add_entity(gs.morphs.Sphere(pos=(3, 0, 1)))
    robot = scene.add_entity(gs.morphs.URDF(file="flail.urdf", pos=(0, 0, 1)))
    scene.build(n_envs=2)
    assert (scene.dt, scene.substeps) == (0.01, 1)
    assert ball.get_mass() == pytest.approx(600 * 4 / 3 * np.pi * 0.5**3)
    assert robot.get_mass() == pytest.approx(3 * 1500 * 0.1**3)
    links = {link.name: link.idx for link in scene.rigid_solver.links}
    assert links == {"plane_baselink": 0, "sphere_baselink": 1, "hub": 2, "rod": 3}
    assert robot.base_joint.type == gs.JOINT_TYPE.FREE
    assert robot.get_joint("pin").dofs_idx == [12]
    pin = [getattr(robot, f"get_dofs_{name}")()[0, 6] for name in ("kp", "kv", "armature")]
    assert pin == pytest.approx([100, 10, 0.1])
    assert (robot.get_qpos().dtype, robot.get_qpos().device) == (gs.tc_float, gs.device)
    assert scene.entity_names[:2] == ("ground", f"sphere_{ball.uid.short()}")
    assert scene.get_entity(uid=ball.uid.short()) is ball


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: gs.materials.MPM.Elastic(E=1), "materials.MPM.Elastic is not supported"),
        (gs.options.SPHOptions, "SPHOptions is not supported: only rigid"),
        (lambda: gs.options.SimOptions(requires_grad=True), "requires_grad=True is not supported"),
        (lambda: gs.options.RigidOptions(constraint_timeconst=1), "it can only be 0.01"),
        (lambda: gs.options.RigidOptions(gravty=0), "did you mean 'gravity'"),
        (lambda: gs.morphs.URDF(file="a", recompute_inertia=True), "recompute_inertia"),
        (gs.morphs.Drone, "morphs.Drone"),
        (lambda: gs.Scene(sim_options=lt.options.SimOptions()), "this layer's SimOptions"),
        (lambda: gs.Scene().add_entity(lt.morphs.Plane()), "one of gs.morphs"),
        (lambda: gs.Scene().add_entity(gs.morphs.Box()), "either size"),
        (lambda: gs.Scene().add_entity(gs.morphs.Terrain(subterrain_types="moon")), "'moon'"),
    ],
)
def test_refusals_name_their_cause(make, message):
    with pytest.raises(lt.ConfigError, match=message):
        make()


def test_looks_are_ignored_with_one_note(caplog):
    gs.arguments.note.cache_clear()
    with caplog.at_level(logging.INFO):
        for _ in range(2):
            gs.options.VisOptions(plane_reflection=True)
    assert caplog.text.count("VisOptions.plane_reflection is ignored") == 1


def test_an_external_force_lasts_one_step_and_acts_at_the_origin():
    scene, box = with_box(height=1, gravity=(0, 0, 0), dt=0.02)
    box.set_COM_shift([[0, 0.01, 0]], envs_idx=[1])
    for _ in range(2):
        scene.rigid_solver.apply_links_external_force([[0.3, 0, 0]], [box.base_link.idx])
    scene.step()
    assert box.get_links_acc()[0, 0].tolist() == pytest.approx([1, 0, 0], abs=1e-5)
    scene.step()
    assert (scene.t, box.get_vel()[0, 0].item()) == pytest.approx((2, 0.02))
    assert box.get_ang()[:, 2].tolist() == pytest.approx([0, 0.02 * 0.6 * 0.01 / 1e-3], abs=1e-4)


def test_shifts_and_ratios_are_from_the_models_own_values():
    scene, box = with_box(gravity=(4, 0, -10))
    link, inertia = box.base_link.native, box.base_link.native.get_inertia()
    for _ in range(2):
        box.set_mass_shift(torch.tensor([[0.0], [0.4]]))
        box.set_friction_ratio(0.2)
    with pytest.raises(lt.ShapeError, match="a mass must be above 0"):
        box.set_mass_shift(-1)
    assert link.get_mass().tolist() == pytest.approx([0.6, 1])
    assert torch.allclose(link.get_inertia(), inertia)
    scene.entities[0].set_friction_ratio(0.1, envs_idx=[1])  # the larger friction governs
    for _ in range(50):
        scene.step()
    assert box.get_vel()[:, 0].tolist() == pytest.approx([0, (4 - 2) * 0.5], abs=0.1)  # it hops
    contacts = box.get_contacts()
    valid = contacts["valid_mask"][0]
    assert {*contacts["link_a"][0, valid].tolist(), *contacts["link_b"][0, valid].tolist()} == {
        0,
        1,
    }
    assert abs(contacts["force_a"][0, valid, 2].sum()) == pytest.approx(6, rel=0.02)


def test_a_free_joint_has_angles_about_its_own_axes():
    _, box = with_box(n_envs=0)
    box.set_dofs_position([0.3, 0.4], [3, 4])
    box.set_dofs_position(0.5, 5)
    assert box.get_dofs_position()[3:].tolist() == pytest.approx([0.3, 0.4, 0.5], abs=1e-5)
    assert box.get_quat().tolist() == pytest.approx(gs.xyz_to_quat([0.3, 0.4, 0.5]), abs=1e-5)


def test_a_list_of_morphs_is_dealt_in_blocks():
    scene = gs.Scene()
    scene.add_entity(gs.morphs.Plane())
    ball = scene.add_entity([gs.morphs.Sphere(radius=radius) for radius in (1, 2)])
    scene.build(n_envs=3)
    assert ball.get_AABB()[:, 1, 0].tolist() == pytest.approx([1, 1, 2])
    assert ball.get_mass() == pytest.approx(800 * np.pi * np.array([1, 1, 8]))


def test_an_arm_starts_limp_and_plans_from_its_neutral_pose():
    scene = gs.Scene()
    arm = scene.add_entity(gs.morphs.MJCF(file="xml/franka_emika_panda/panda.xml"))
    scene.build(n_envs=2)
    goal = [0, -0.5, 0, -2, 0, 1.8, 0.8, 0.04, 0.04]
    path = arm.plan_path(goal)
    assert path.shape == (300, 2, 9)
    assert path[-1, 1].tolist() == pytest.approx(goal, abs=1e-5)
    scene.step()
    assert not arm.get_contacts()["penetration"].gt(1e-3).any()
    scene.step()
    assert not arm.get_dofs_control_force().any()


def test_subterrains():
    scene = gs.Scene()
    morph = gs.morphs.Terrain(
        n_subterrains=(1, 2),
        subterrain_size=(2, 2),
        subterrain_types=[["flat_terrain", "sloped_terrain"]],
        subterrain_parameters={"sloped_terrain": {"slope": 0.5}},
    )
    small, whole = (
        0.005 * scene.add_entity(each).geoms[0].metadata["height_field"]
        for each in (morph, gs.morphs.Terrain())
    )
    assert small == pytest.approx(np.outer(np.linspace(0, 1, 9), np.arange(17) >= 8))
    assert whole.shape == (145, 145)
    reliefs = np.ptp(whole[:-1, :-1].reshape(3, 48, 3, 48)[:, 1:, :, 1:], axis=(1, 3))
    expected = [[0, 0.2, 10.2], [0.5, 0.1, 0.2], [0.2, 0.8, 5.75]]
    assert reliefs == pytest.approx(np.array(expected), rel=0.03)


def test_a_mesh_as_a_heightfield(tmp_path):
    (file := tmp_path / "ramp.obj").write_text("v 0 0 1\nv 2 0 3\nv 0 2 1\nf 1 2 3")
    heights, xs, ys = gs.utils.terrain.mesh_to_heightfield(file, 1.0)
    assert heights == pytest.approx(np.array([[1, 1, 1], [2, 2, 1], [3, 1, 1]]))
    assert xs.tolist() == ys.tolist() == [0, 1, 2]
