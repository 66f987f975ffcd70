"""Declared parts on imported robots, and the names and handles of a mixed scene."""

import mujoco
import numpy as np
import pytest
from scenes import FRANKA, FRANKA_HOME

import lavender_taichi as lt
from lavender_taichi.compiler import compile_model
from lavender_taichi.loaders import load_mjcf
from lavender_taichi.scene.scene import unbuilt_copy
from lavender_taichi.spec.parts import SceneSpec

FORK = """
<compiler settotalmass="6"/>
<worldbody><site name="mark"/><body name="trunk" pos="0 0 1"><freejoint/>
  <geom name="hull" size=".1"/><site name="trunk" pos="0 0 .1"/>
  <body pos=".5 0 0"><joint ref="10"/><geom size=".1"/></body>
  <body name="right" pos="-.5 0 0"><joint name="hip" type="ball"/><geom size=".1"/>
    <body name="shin" pos="0 0 -.3"><joint name="knee"/><geom size=".1"/></body></body>
</body></worldbody>
<tendon><fixed name="knee"><joint joint="knee" coef="2"/></fixed></tendon>
<actuator><motor name="motor" joint="knee"/></actuator>
<sensor><jointpos name="angle" joint="knee"/></sensor>
<keyframe>
<key name="bent" qpos="1 2 3 1 0 0 0 .1 0 1 0 0 .2" qvel="0 0 0 0 0 0 1 2 3 4 5" ctrl="7"/>
</keyframe>"""


@pytest.fixture
def fork(model_file):
    return lt.morphs.MJCF(file=model_file(FORK), pos=(0, 0, 1))


@pytest.mark.parametrize("up", ["y", "z"])
def test_a_payload_rides_on_the_hand_and_weighs_on_the_arm(up):
    def robot_in(scene):
        return scene.add_entity(lt.morphs.MJCF(file=FRANKA, pos=(1, 2, 3), euler=(10, 20, 30)))

    bare = robot_in(before := lt.Scene(up=up))
    before.build()
    scene = lt.Scene(up=up)
    payload = scene.sphere("payload", 0.01, position=bare.get_link("hand").get_pos(), mass=2)
    robot = robot_in(scene)
    assert [entity.name for entity in scene.entities] == [robot.name, "scene"]
    scene.fixed("grip", robot.get_link("hand"), payload)
    assert scene.entities == (robot,)
    assert robot.get_link("payload") is payload
    scene.build()
    for each in (before, scene):
        each.reset(keyframe="home")
    assert robot.get_qpos() == pytest.approx(FRANKA_HOME)
    assert payload.get_pos() == pytest.approx(bare.get_link("hand").get_pos(), abs=1e-5)
    lift = 2 * 9.81 * robot.get_jacobian(payload)["xyz".index(up)]
    assert robot.get_dofs_bias_force() - bare.get_dofs_bias_force() == pytest.approx(lift, abs=1e-3)


def test_handles_keyframes_and_masses_survive_an_attachment_in_the_middle(fork):
    scene = lt.Scene(up="z")
    robot, other = scene.add_entity(fork, name="a"), scene.add_entity(fork, name="b")
    knee, shin, far = robot.get_joint("knee"), robot.get_link("shin"), other.get_joint("knee")
    assert (knee.dofs_idx_local, shin.idx, far.idx) == ([10], 4, 7)
    flap = scene.box("flap", (0.1, 0.1, 0.1), position=(1, 0, 2), mass=0.5)
    hinge = scene.revolute("hinge", robot.links[1], flap)
    loose = scene.sphere("loose", 0.1, position=(5, 6, 7))
    rim = scene.revolute("rim", loose, scene.sphere("tyre", 0.1, position=(5, 6, 7)))
    belt = scene.fixed_tendon("belt", {robot.joints[1]: 1, hinge: 1, rim: 1})
    motor = scene.actuator("drive", belt, mode="effort")
    assert (knee.dofs_idx_local, knee.qs_idx_local, shin.idx, far.idx) == ([11], [13], 5, 10)
    assert (robot.n_links, robot.n_dofs, robot.n_qs, motor.idx, belt.idx) == (7, 19, 22, 1, 1)
    scene.build()
    model = scene._world.model
    for kind, table in (("link", "body"), *[(k, k) for k in ("joint", "site", "actuator")]):
        for part in scene._internals.named(kind).values():
            assert getattr(model, table).name[part.idx] == part.name
    assert model.body.mass[1:8] == pytest.approx([1.5, 1.5, 0.5, 1.5, 1.5, 1, 1])
    assert flap.get_pos() == pytest.approx([1, 0, 2])
    assert scene.get_site("b/trunk").get_pos() == pytest.approx([0, 0, 2.1])
    scene.reset(keyframe="bent")
    own, added = [1, 2, 4, 1, 0, 0, 0, 0.1, 0, 0, 1, 0, 0, 0.2], [5, 6, 7, 1, 0, 0, 0, 0]
    assert robot.get_qpos() == pytest.approx(own + added)
    assert robot.get_dofs_velocity()[6:] == pytest.approx([1, 0, 2, 3, 4, 5] + [0] * 7)
    assert scene.get_ctrl() == pytest.approx([7, 0, 7])
    assert robot.get_dofs_position(knee.dofs_idx_local) == pytest.approx([0.2])


@pytest.mark.parametrize("seed", range(12))
def test_any_graph_of_joints_starts_as_it_was_authored(fork, seed):
    rng, scene = np.random.default_rng(seed), lt.Scene(up="y")
    ends = [None, *scene.add_entity(fork).links]
    places = rng.normal(size=(9, 3))
    bodies = [
        scene.sphere(f"b{n}", 0.01, position=place, rotation=rng.normal(size=4), mass=min(n, 1))
        for n, place in enumerate(places)
    ]
    ends += bodies
    joints = []
    for number in range(seed + 3):
        parent, child = (ends[each] for each in sorted(rng.choice(len(ends), 2, replace=False)))
        if parent is not None or child is not bodies[0]:
            method = (scene.revolute, scene.prismatic)[number % 2]
            pair = (parent, child)[:: -1 if parent and number % 3 else 1]
            joints.append(method(f"j{number}", *pair, anchor=rng.normal(size=3), axis=(1, 2, 3)))
    scene.build()
    model = scene._world.model
    assert np.allclose([body.get_pos() for body in bodies], places, atol=1e-5)
    assert [model.joint.name[joint.idx] for joint in joints] == [joint.name for joint in joints]
    for entity, rows in zip(scene.entities, model.entities, strict=True):
        assert [link.idx for link in entity.links] == list(rows.bodies)
        assert [joint.idx for joint in entity.joints] == list(rows.joints)
        assert (entity.n_dofs, entity.n_qs) == (len(rows.dofs), len(rows.coordinates))


def test_a_link_that_is_aligned_to_its_inertia_keeps_its_frame(model_file):
    path = model_file(
        '<worldbody><body name="lump"><freejoint align="true"/>'
        '<geom type="box" size=".1 .2 .3" pos="1 0 0" euler="10 20 30"/></body></worldbody>'
    )
    scene = lt.Scene.from_file(path)
    scene.fixed("weld", "lump", scene.sphere("knob", 0.1, position=(1, 1, 0)))
    origin = scene.site("origin", "lump")
    scene.build()
    wanted = mujoco.MjModel.from_xml_path(str(path)).qpos0
    assert scene.get_qpos() == pytest.approx(wanted, abs=1e-6)
    assert origin.get_pos() == pytest.approx(wanted[:3])
    assert scene.get_link("knob").get_pos() == pytest.approx([1, 1, 0], abs=1e-6)


def test_names_are_plain_where_they_are_unique(fork):
    scene = lt.Scene("lab", up="z")
    shin = scene.sphere("shin", 1)
    robot = scene.add_entity(fork, name="bot")
    imu = scene.imu("imu", "bot/right")
    assert list(scene._internals.named("link")) == ["trunk", "right", "bot/shin", "lab/shin"]
    assert list(scene._internals.named("site")) == ["mark", "trunk"]
    assert scene._internals.named("sensor") == {"angle": scene.get_sensor("bot/angle"), "imu": imu}
    assert scene.get_link("lab/shin") is shin is scene.get_entity("lab").get_link("shin")
    assert scene.get_link("trunk") is robot.links[0]
    assert (scene.get_sensor("bot/imu")._entity_number, scene.get_actuator("motor").idx) == (0, 0)
    with pytest.raises(lt.ModelError, match="'lab/shin' or 'bot/shin'"):
        scene.get_link("shin")
    with pytest.raises(lt.ModelError, match=r"no entity named 'bott'.*'bot'"):
        scene.get_entity("bott")
    scene.add_entity(fork, name="lab")
    assert scene.get_link("lab_2/shin") is shin


def test_a_link_is_not_taken_for_the_site_that_shares_its_name(fork):
    scene = lt.Scene(up="z")
    scene.imu("on link", scene.add_entity(fork).get_link("trunk"))
    scene.imu("on site", "trunk")
    model = compile_model(scene._description.spec)
    sites = [
        model.site.name.index(each.site) for each in scene._description.spec.entities[0].instruments
    ]
    assert model.site.pos[sites].tolist() == [[0, 0, 0], [0, 0, 0.1]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.revolute("j", "a/shin", "b/shin"), "would join .* 'a' and 'b'"),
        (lambda s: s.fixed("j", "b/shin", "on a"), "would join .* 'a' and 'b'"),
        (lambda s: s.joint_sensor("j", ["a/knee", "b/knee"]), "would join"),
        (lambda s: s.fixed("j", "a/shin", "hull"), "link 'hull' would become part of 'a'"),
        (lambda s: s.site("trunk", "on a"), "site 'trunk' would become part of 'a'"),
        (lambda s: s.actuator("m", "a/hip"), "'a/hip' has several dofs"),
        (lambda s: s.site("s", "shin"), "'a/shin' or 'b/shin'"),
        (lambda s: s.contact_sensor("s", "a/mark"), "is on the world"),
        (lambda s: s.revolute("j", "hull", "plane"), "nothing can carry it"),
        (lambda s: s.sphere("a/shin", 1), "has a link of this name"),
    ],
)
def test_what_cannot_be_attached(fork, call, message):
    scene = lt.Scene(up="z")
    for morph, name in ((fork, "a"), (fork, "b"), (lt.morphs.Plane(), "floor")):
        scene.add_entity(morph, name=name)
    scene.fixed("weld", "a/shin", scene.sphere("on a", 1))
    scene.sphere("hull", 1)
    with pytest.raises(lt.ModelError, match=message):
        call(scene)
    assert len(scene._description.declarations) == 3


def test_a_scene_without_the_builder_is_just_its_files(fork):
    scene, wanted = lt.Scene(), SceneSpec()
    scene.add_entity(fork)
    wanted.attach(load_mjcf(fork.file), pos=fork.pos)
    assert scene._description.spec == wanted


def test_a_twin_is_the_same_scene_with_a_life_of_its_own(fork):
    scene = lt.Scene("lab", up="y", sim_options=lt.options.SimOptions(density=1))
    ball = scene.sphere("shin", 0.1, position=(3, 0, 0))
    scene.site("s", "shin")
    scene.fixed("weld", scene.add_entity(fork).links[1], scene.sphere("knob", 0.1))
    scene.build()
    twin = unbuilt_copy(scene)
    assert twin._description.spec == scene._description.spec
    assert (twin.name, twin.up, list(twin._description.sources.values())) == ("lab", "y", [fork])
    twin._description.settings = twin._description.settings.with_step(0.02, 5)
    assert (
        twin.dt,
        twin._description.spec.physics.timestep,
        twin._description.spec.physics.density,
    ) == (0.02, 0.004, 1)
    for n_envs in (3, 2):
        twin._world.built = None
        twin.build(n_envs)
        twin.step(10)
        fallen = twin.get_link("lab/shin").get_pos()[:, 1]
        assert fallen == pytest.approx(np.full(n_envs, -9.81 * 0.2**2 / 2), rel=0.03)
    assert (scene.dt, ball.get_pos()[1]) == (0.01, 0)
