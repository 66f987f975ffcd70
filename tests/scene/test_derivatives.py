"""Derivatives of a step against MuJoCo's central differences, and of rollouts against our own."""

import mujoco
import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.core.paths import find_model_file
from lavender_taichi.engine.derivatives import workshop

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch")

# Every kind of joint, a limit, friction loss, an activation, and contacts that stick and slide.
WALKER = """<option cone="elliptic" timestep="0.004"/>
  <default><geom contype="0" conaffinity="1" friction=".4"/></default>
  <worldbody><geom type="plane" size="2 2 1" contype="1" conaffinity="0"/>
    <body name="trunk" pos="0 0 .06"><freejoint/><geom type="box" size=".2 .1 .05" mass="2"/>
      <site name="nose" pos=".2 0 .05" euler="0 20 30"/>
      <body name="leg" pos=".25 0 0">
        <joint name="hip" axis="0 1 0" range="-10 20" damping=".3" frictionloss=".02"/>
        <geom type="capsule" size=".03" fromto="0 0 0 .2 .05 0" mass=".5"/>
        <body pos=".2 .05 0"><joint name="shin" type="slide" axis="1 0 0" stiffness="40"/>
          <geom size=".04" mass=".3"/></body></body>
      <body pos="-.2 0 .1"><joint type="ball" stiffness="2" damping=".05"/>
        <geom size=".04" pos="-.1 0 0" mass=".2"/></body></body></worldbody>
  <actuator><position name="hip" joint="hip" kp="8" kv=".1"/>
    <general joint="shin" dyntype="filter" dynprm=".05" gainprm="5"/></actuator>
  <sensor><jointpos joint="hip"/><actuatorfrc name="effort" actuator="hip"/></sensor>"""
N, STEPS = 4, 40  # more steps than are kept at a time


@pytest.fixture
def walker(model_file):
    return model_file(WALKER)


def stirred(path, n_envs=N, **options):
    scene = lt.Scene.from_file(path, **options)
    scene.build(n_envs=n_envs)
    rng = np.random.default_rng(0)
    qvel, ctrl = rng.normal(0, 0.3, (N, 11)), rng.normal(0, 0.3, (N, 2))
    scene.set_qvel(qvel[:n_envs] if n_envs else qvel[0])
    scene.set_ctrl(ctrl[:n_envs] if n_envs else ctrl[0])
    scene.step(20)
    return scene


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def by_mujoco(model, data, step):
    states = 2 * model.nv + model.na
    shapes = [(rows, n) for rows in (states, model.nsensordata) for n in (states, model.nu)]
    matrices = list(map(np.zeros, shapes))
    mujoco.mjd_transitionFD(model, data, step, True, *matrices)
    return matrices


def compare_with_mujoco(path, steps, sensors=False):
    """At states that MuJoCo reaches. Returns the numbers of contacts in those without a switch."""
    model, rng, states = mujoco.MjModel.from_xml_path(str(path)), np.random.default_rng(0), []
    model.opt.tolerance, model.opt.iterations, model.opt.integrator = 1e-14, 200, 0
    model.opt.ccd_tolerance = 1e-13
    data = mujoco.MjData(model)
    for count in steps:
        data.ctrl[:] = rng.uniform(-0.3, 0.3, model.nu)
        mujoco.mj_step(model, data, count)
        data.qpos[:], data.qvel[:] = data.qpos.astype("f4"), data.qvel.astype("f4")
        mujoco.mj_forward(model, data)
        state = [each.copy() for each in (data.qpos, data.qvel, data.act, data.ctrl)]
        fine, coarse = (by_mujoco(model, data, step) for step in (1e-7, 1e-6))
        if error(fine[0], coarse[0]) < 1e-4:
            states.append((*state, fine, data.ncon))
    *starts, expected, contacts = zip(*states, strict=True)
    options = lt.options.RigidOptions(integrator="Euler", solver="newton", iterations=100)
    scene = lt.Scene.from_file(path, rigid_options=options)
    scene.build(n_envs=len(states))
    setters = scene.set_qpos, scene.set_qvel, scene.set_act, scene.set_ctrl
    for setter, values in zip(setters, starts, strict=True):
        setter(np.array(values))
    found = scene.linearize(sensors=sensors)
    assert len(found) == 2 + 2 * sensors
    for env, matrices in enumerate(expected):
        for name, ours, theirs in zip("ABCD", found, matrices, strict=False):
            assert ours.dtype == np.float32
            assert error(ours[env], theirs) < 1e-3, (name, env)
        dofs = slice(model.nv)  # these rows are too small to count in the whole
        assert error(found[1][env, dofs], matrices[1][dofs]) < 1e-3
    return contacts


def test_a_step_and_its_sensors_have_mujocos_derivatives(walker):
    contacts = compare_with_mujoco(walker, [2, 15, 20, 30, 40], sensors=True)
    assert min(contacts) == 0
    assert max(contacts) >= 4


@pytest.mark.parametrize("name", ["gym_hopper", "gym_ant", "humanoid"])
def test_other_peoples_robots_have_mujocos_derivatives(models_dir, name):
    (path,) = (models_dir / name).glob(f"{name.removeprefix('gym_')}.xml")
    assert max(compare_with_mujoco(path, [3, 30, 60, 100, 100])) > 0


def test_contacts_of_meshes_move_with_them(model_file):
    """A ball and a tetrahedron, on a rock."""
    points = np.random.default_rng(0).normal(size=(40, 3))
    points *= (0.5, 0.5, 0.1) / np.linalg.norm(points, axis=1, keepdims=True)
    path = model_file(f"""<option cone="elliptic"/><asset>
        <mesh name="rock" vertex="{" ".join(map(str, points.ravel()))}"/>
        <mesh name="spike" vertex="0 0 -.1 .1 0 0 -.05 .09 0 -.05 -.08 0"/></asset>
      <worldbody><geom type="mesh" mesh="rock"/>
        <body pos=".2 0 .145"><freejoint name="ball"/><geom size=".05"/></body>
        <body pos="-.1 0 .2"><freejoint/><geom type="mesh" mesh="spike"/></body></worldbody>
      <actuator><motor joint="ball" gear="1 0 0 0 0 0"/></actuator>""")
    assert compare_with_mujoco(path, [40, 10, 10, 10, 10]).count(2) >= 3


def test_runge_kutta_is_differentiated_through_its_stages():
    path, start = find_model_file("xml/cartpole/cartpole.xml"), np.array([0.1, 2, -0.5, 3, 0.4])
    model, scene = mujoco.MjModel.from_xml_path(str(path)), lt.Scene.from_file(path)

    def step(inputs):
        data = mujoco.MjData(model)
        data.qpos[:], data.qvel[:], data.ctrl[:] = np.split(inputs, [2, 4])
        mujoco.mj_step(model, data)
        return np.r_[data.qpos, data.qvel]

    scene.build()
    scene.set_qpos(start[:2])
    scene.set_qvel(start[2:4])
    scene.set_ctrl(start[4:])
    expected = np.transpose([step(start + e) - step(start - e) for e in 1e-6 * np.eye(5)]) / 2e-6
    assert np.hstack(scene.linearize()) == pytest.approx(expected, abs=1e-5)


def test_a_body_at_rest_turns_as_it_is_spun(walker):
    scene = lt.Scene.from_file(walker)
    scene.build()
    scene.set_gravity([0, 0, 0])
    a, b = scene.linearize()
    assert (a.shape, b.shape) == ((23, 23), (23, 2))
    assert np.diag(a[3:6, 14:17]) == pytest.approx(0.004, rel=1e-3)
    assert (np.diag(a[19:22, 8:11]) < -0.1).all()  # the ball joint's spring, at its rest


def test_a_force_that_is_just_zero_has_its_derivative(model_file):
    """Tendons at their length of rest, and suction that is off."""
    path = model_file("""<option cone="elliptic"/><worldbody><geom type="plane" size="2 2 1"/>
        <body name="cup" pos="0 0 .049"><joint type="slide"/><geom size=".05"/>
          <joint name="x" type="slide" axis="1 0 0"/><joint name="y" type="slide" axis="0 1 0"/>
        </body></worldbody>
      <tendon><fixed stiffness="900"><joint joint="x" coef="1"/></fixed>
        <fixed stiffness="500 0 20"><joint joint="y" coef="1"/></fixed></tendon>
      <actuator><adhesion body="cup" gain="9" ctrlrange="0 1"/></actuator>""")
    model, scene = mujoco.MjModel.from_xml_path(str(path)), lt.Scene.from_file(path)
    scene.build()
    expected = by_mujoco(model, mujoco.MjData(model), 1e-7)
    a, b = scene.linearize()
    assert a == pytest.approx(expected[0], rel=1e-3, abs=1e-5)
    assert b == pytest.approx(expected[1], rel=1e-3, abs=1e-7)


def test_the_substeps_of_a_step_are_chained(walker):
    whole = stirred(walker, sim_options=lt.options.SimOptions(dt=0.008, substeps=2))
    halves = stirred(walker)
    halves.step(20)
    first = halves.linearize()
    halves.step()
    second = halves.linearize()
    a, b = whole.linearize()
    assert error(a, second[0] @ first[0]) < 1e-4
    assert error(b, second[0] @ first[1] + second[1]) < 1e-4


def test_linearizing_changes_nothing_and_depends_on_no_neighbour(walker, monkeypatch):
    scene = stirred(walker)
    before = scene.snapshot().to_bytes()
    a, b = scene.linearize()
    assert scene.snapshot().to_bytes() == before
    assert np.array_equal(scene.linearize(envs_idx=[2, 0])[1], b[[2, 0]])
    monkeypatch.setattr(workshop, "_FIRST_ROOM", 1)  # so that its journal has to grow
    assert np.array_equal(stirred(walker, 0).linearize()[0], a[0])


def test_what_diverges_has_no_derivative(walker):
    scene = stirred(walker)
    scene.set_qvel(np.full(11, 1e20), envs_idx=[1])
    assert np.isnan(scene.linearize()[0]).any(axis=(1, 2)).tolist() == [False, True, False, False]


def loss_of(scene, inputs, **more):
    """For each environment, a random sum of all that the rollout gives."""
    hip, leg = scene.get_joint("hip"), scene.get_link("leg")
    parts = {
        leg: ("mass", "com"),
        scene.get_link("trunk"): ("friction",),
        hip: ("damping", "armature"),
        scene.get_actuator("hip"): ("kp", "kv"),
    }
    results = scene.rollout(
        **{key: inputs[key] for key in ("controls", "qpos", "qvel", "act")},
        parameters={part: {name: inputs[name] for name in parts[part]} for part in parts},
        links=[leg],
        sites=[scene.get_site("nose")],
        sensors=[scene.get_sensor("effort")],
        **more,
    )
    assert not results.pop("status").any()
    rng, total = np.random.default_rng(1), 0
    for key in sorted(results):
        weights = rng.normal(0, 0.01 if "force" in key else 1, results[key].shape[1:])
        total += (torch.as_tensor(results[key]) * torch.tensor(weights)).flatten(1).sum(1)
    return total


def inputs_for(scene):
    values = {"mass": 0.7, "friction": 0.5, "damping": 0.2, "armature": 0.01, "kp": 6, "kv": 0.2}
    return {name: np.full(N, float(value)) for name, value in values.items()} | {
        "com": np.tile([0.1, 0.01, 0], (N, 1)),
        "controls": np.random.default_rng(2).normal(0, 0.3, (N, STEPS, 2)),
        "qpos": scene.get_qpos().astype(float),
        "qvel": scene.get_qvel().astype(float),
        "act": scene.get_act().astype(float),
    }


def wanting(inputs):
    return {key: torch.tensor(values, requires_grad=True) for key, values in inputs.items()}


def test_a_rollouts_gradients_are_those_of_float64_differences(walker):
    """As MuJoCo would step it, and with our own integrator and friction that remembers."""
    kinds = [
        {"rigid_options": lt.options.RigidOptions(tolerance=1e-12, **more)}
        for more in ({}, {"integrator": "discrete", "coulomb_sliding": True})
    ]
    gradients, rng = [], np.random.default_rng(3)
    inputs = inputs_for(stirred(walker))
    for options in kinds:
        gradients.append(tensors := wanting(inputs))
        loss_of(stirred(walker, **options), tensors).sum().backward()
    lt.init(lt.cpu, precision=64)
    for options, tensors in zip(kinds, gradients, strict=True):
        scene = stirred(walker, **options)
        for key, values in inputs.items():
            way = rng.normal(size=values.shape)
            ends = [loss_of(scene, inputs | {key: values + way * step}) for step in (1e-6, -1e-6)]
            found = (tensors[key].grad.numpy() * way).reshape(N, -1).sum(axis=1)
            assert error(found, (ends[0] - ends[1]).numpy() / 2e-6) < 1e-3, (key, options)


def test_a_gradient_is_of_its_own_rollout_whatever_came_after(walker):
    scene = stirred(walker)
    inputs = inputs_for(scene)
    every, some = wanting(inputs), wanting({key: x[[3, 1]] for key, x in inputs.items()})
    losses = loss_of(scene, every), loss_of(scene, some, envs_idx=[3, 1])
    assert losses[0].detach().numpy() == pytest.approx(loss_of(scene, inputs).numpy(), rel=1e-5)
    scene.reset()
    scene.get_link("trunk").set_mass(9)
    scene.linearize()
    for loss in losses:
        loss.sum().backward()
    for key in inputs:
        assert torch.equal(some[key].grad, every[key].grad[[3, 1]]), key


def test_an_input_for_all_environments_gets_the_sum(walker):
    scene = stirred(walker)
    (entity,), start = scene.entities, scene.snapshot()
    inputs = wanting({"each": np.full((N, 5, 1), 0.1), "all": np.full((5, 1), 0.1)})
    for targets in inputs.values():
        scene.restore(start)
        scene.rollout(targets, entity=entity, dofs_idx_local=[6])["qpos"][..., 7].sum().backward()
    assert (inputs["each"].grad > 0).all()
    assert torch.allclose(inputs["all"].grad, inputs["each"].grad.sum(0))
    with torch.no_grad():
        assert isinstance(scene.rollout(torch.zeros(5, 2, requires_grad=True))["qpos"], np.ndarray)


@pytest.mark.filterwarnings("error")
def test_a_gradient_that_a_setter_dropped_is_warned_of(walker):
    scene, controls = stirred(walker), torch.zeros(2, 2, requires_grad=True)
    leg, mass = scene.get_link("leg"), torch.tensor(0.7, requires_grad=True)
    leg.set_mass(mass)
    scene.set_qvel(torch.zeros(1, 11, requires_grad=True), envs_idx=[2])
    scene.rollout(controls.detach())
    with pytest.warns(lt.ModelWarning, match="no gradient will reach the mass, qvel that"):
        scene.rollout(controls, parameters={leg: {"com": torch.zeros(3, requires_grad=True)}})
    with torch.no_grad():
        leg.set_mass(mass)
    scene.rollout(controls)


def test_a_refused_parameter_changes_nothing(walker):
    scene = stirred(walker)
    leg, hip, before = scene.get_link("leg"), scene.get_joint("hip"), scene.snapshot().to_bytes()
    for parameters, controls, message in (
        ({leg: {"mass": 3, "size": 1}}, np.zeros((3, 2)), "no derivative by 'size'"),
        ({leg: {"mass": 3, "friction": -1}}, np.zeros((3, 2)), "friction"),
        ({leg: {"mass": 3}}, np.zeros((3, 5)), "controls has shape"),
        ({"leg": {"mass": 3}}, np.zeros((3, 2)), "expected a link, a joint or an actuator"),
        ({hip: {"friction_loss": torch.zeros((), requires_grad=True)}}, np.zeros((3, 2)), "of 0"),
        ({leg: 3}, np.zeros((3, 2)), "parameters must be like"),
    ):
        with pytest.raises(lt.LavenderError, match=message):
            scene.rollout(controls, parameters=parameters)
        assert scene.snapshot().to_bytes() == before


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"solver": "pgs"}, "PGS"),
        ({"noslip_iterations": 2}, "noslip"),
        ({"enable_sleep": True}, "sleeping"),
    ],
)
def test_a_feature_without_a_derivative_is_refused_by_name(walker, options, name):
    scene = lt.Scene.from_file(walker, rigid_options=lt.options.RigidOptions(**options))
    scene.build()
    with pytest.raises(lt.ConfigError, match=f"no derivative through .*{name}"):
        scene.linearize()
    with pytest.raises(lt.ConfigError, match=name):
        scene.rollout(torch.zeros(3, 2, requires_grad=True))
    assert scene.get_time() == 0
