"""What the builder's calls put in the spec, and what they refuse."""

import inspect
import json
import warnings

import numpy as np
import pytest
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.core.transforms import quat_to_matrix
from lavender_taichi.scene.description import description
from lavender_taichi.scene.scene import unbuilt_copy
from lavender_taichi.spec.parts import SignalSpec, SurfaceSpec


@pytest.fixture
def scene():
    scene = lt.Scene("arm", up="y")
    base = scene.box("base", size=(0.3, 0.2, 0.3), position=(0, 0.1, 0), mass=0)
    link = scene.capsule("link", radius=0.05, length=0.8, position=(0, 0.55, 0), mass=1)
    scene.revolute("shoulder", base, link, anchor=(0, 0.2, 0), pd=lt.PD(30, 2, 20))
    scene.site("tip", body=link, position=(0, 0.4, 0))
    return scene


def last(scene, parts):
    return getattr(scene._description.spec.entities[-1], parts)[-1]


def test_materials_and_servos(scene):
    scene.plane()
    assert last(scene, "bodies").geoms[0].surface == SurfaceSpec()
    keys = {"torsional_friction": 0.1, "contact_radius": 0.2, "restitution": 0.3, "compliance": 0.4}
    ball = scene.sphere("ball", 1, friction=(0.8, 0.6, 0.02), color=(1, 0, 0), **keys)
    scene.prismatic("passive", None, ball)
    (geom,), (passive,) = last(scene, "bodies").geoms, last(scene, "bodies").joints
    friction = {"static_friction": 0.8, "dynamic_friction": 0.6, "rolling_friction": 0.02}
    assert (geom.surface, geom.rgba) == (SurfaceSpec(**friction, **keys), (1, 0, 0, 1))
    (servo,) = scene._description.spec.entities[0].bodies[2].joints
    assert (servo.pd, servo.actuation_range) == ((30, 2), (-20, 20))
    assert (passive.pd, passive.gains, passive.damping) == (None, "none", 0)


BOUNDED = {"gear": 0.5, "control_range": (-1, 3), "force_range": (-40, 10)}


@pytest.mark.parametrize(
    ("keys", "gain", "bias", "ratio", "per_inertia"),
    [
        (BOUNDED, 200, (0, -400, 0), 1, False),
        (BOUNDED | {"kd": 3}, 200, (0, -400, -3), 0, False),
        ({"gear": 2}, 2e4, (0, -1e4, 0), 1, True),
        (BOUNDED | {"mode": "velocity"}, 200, (0, 0, -400), 0, False),
        ({"mode": "velocity"}, 100, (0, 0, -100), 0, True),
        ({"mode": "effort", "gear": -7}, -7, (0, 0, 0), 0, False),
    ],
)
def test_the_gains_of_actuators(scene, keys, gain, bias, ratio, per_inertia):
    scene.actuator("motor", "shoulder", **keys)
    spec = last(scene, "actuators")
    assert (*spec.gain, *spec.bias) == pytest.approx((gain, 0, 0, *bias))
    assert (spec.damping_ratio, spec.per_inertia, spec.gear[0]) == (ratio, per_inertia, 1)


def test_a_real_motor_on_a_tendon(scene):
    cable = scene.fixed_tendon("cable", {"shoulder": 2}, limits=(-1, np.inf))
    scene.actuator("motor", cable, max_speed=5, delay=0.02, **BOUNDED)
    spec = last(scene, "actuators")
    assert (spec.transmission, spec.target, spec.max_speed, spec.delay) == (
        "tendon",
        "cable",
        5,
        0.02,
    )
    assert (spec.ctrl_range, spec.force_range) == ((-1, 3), (-40, 10))
    assert last(scene, "tendons").range == (-1, np.inf)


def test_fans_turn_about_the_up_axis_of_their_site(scene):
    config = lt.SensorConfig({"distance": 0.005}, 20, delay=0.016)
    scene.rangefinder("half", "tip", fan=(3, np.pi), max_distance=4, sensor=config)
    spec = last(scene, "instruments")
    assert (spec.kind, spec.site, spec.max_distance) == ("rangefinder", "tip", 4)
    assert spec.signal == SignalSpec(noise=(("distance", 0.005),), cutoff_hz=20, delay=0.016)
    assert np.allclose(spec.directions, [(0, 0, 1), (1, 0, 0), (0, 0, -1)])
    robot = scene.add_entity(lt.morphs.MJCF(file=FRANKA))
    scene.rangefinder("ring", scene.site("top", robot.links[0]), fan=(4, 6.28), direction=(0, 2, 0))
    (spec,) = scene._description.spec.entities[0].instruments
    assert np.allclose(spec.directions, [(0, -1, 0), (1, 0, 0), (0, 1, 0), (-1, 0, 0)])


@pytest.mark.parametrize(
    ("method", "keys", "facing"),
    [("tactile", {}, (-1, 0, 0)), ("tactile", {"normal": (-1, 0, 0)}, (0, -1, 0)),
     ("height_scan", {}, (-1, 0, 0))],
)  # fmt: skip
def test_grids_get_a_site_that_faces_z(scene, method, keys, facing):
    site = scene.site("pad", "link", position=(1, 2, 3), euler=(0, 0, 90))
    getattr(scene, method)("grid", site, size=(0.2, 0.1), cells=(4, 2), **keys)
    spec, own = last(scene, "instruments"), last(scene, "bodies").sites[-1]
    assert (spec.site, spec.size, spec.cells, spec.up) == (own.name, (0.2, 0.1), (4, 2), (0, 1, 0))
    assert own.pos == (1, 2, 3)
    assert np.allclose(quat_to_matrix(own.quat)[:, 2], facing)


def test_declarations_are_the_calls_as_plain_data(scene):
    scene.plane(friction=0.5, collides_with="default")
    scene.heightfield("land", np.eye(3), (2, 2), rotation=(0.3, 0.1, 0.7, 0.2))
    scene.fixed("weld", "link", scene.cylinder("drum", 1, 1, euler=(1, 2, 3)))
    slide = scene.prismatic("slide", None, scene.sphere("ball", np.float32(1)), limits=(0, 1))
    scene.actuator("motor", scene.fixed_tendon("cable", {slide: 1}))
    scene.joint_sensor("joints", [slide, "shoulder"], sensor=lt.SensorConfig({"effort": 1}))
    for method in ("imu", "rangefinder", "force_torque", "contact_sensor"):
        getattr(scene, method)(method, scene.get_link("drum"), sensor=lt.SensorConfig(0.1))
    for method in ("tactile", "height_scan"):
        getattr(scene, method)(method, "tip", size=(1, 1))
    copy = lt.Scene("arm", up="y")
    for declaration in scene._description.declarations:
        kind = type(declaration)
        arguments = inspect.signature(getattr(scene, kind.method)).parameters
        assert set(arguments) == set(kind.model_fields)
        for key, argument in arguments.items():
            if argument.default is not argument.empty:
                assert argument.default == kind.model_fields[key].default
        copy._internals.declare(
            kind(**json.loads(json.dumps(declaration.model_dump(exclude_defaults=True))))
        )
    assert copy._description.spec == scene._description.spec
    assert len({each.method for each in scene._description.declarations}) == 19
    assert scene._description.spec.entities[0].instruments[0].joints == ("slide", "shoulder")


def stranger():
    return lt.Scene(up="z").sphere("link", 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s: s.sphere("link", 1), "sphere 'link': .* of this name; choose another"),
        (lambda s: s.fixed_tendon("shoulder", {"shoulder": 1}), "has a joint of this name"),
        (lambda s: s.sphere("", 1), "name: expected a name"),
        (lambda s: s.sphere("\N{MIDDLE DOT}x", 1), "reserved"),
        (lambda s: s.sphere("x", 1, mass=-1), "sphere 'x': mass: .* greater than or equal to 0"),
        (lambda s: s.sphere("x", np.nan), "radius: expected a finite number"),
        (lambda s: s.sphere("x", 1, inertia=(1, 1, 3)), "no real body"),
        (lambda s: s.sphere("x", 1, mass=0, com=(0, 0, 1)), "give it a mass"),
        (lambda s: s.sphere("x", 1, rotation=(0, 0, 0, 0)), "rotation: .* wxyz"),
        (lambda s: s.sphere("x", 1, rotation=(1, 0, 0, 0), euler=(0, 0, 0)), "not both"),
        (lambda s: s.sphere("x", 1, friction=(0.5, 0.6)), "give the static one first"),
        (lambda s: s.sphere("x", 1, friction=(1, 1, 1), rolling_friction=1), "only once"),
        (lambda s: s.sphere("x", 1, restitution=1.1), "restitution"),
        (lambda s: s.capsule("x", 1, 2), "tip to tip"),
        (lambda s: s.box("x", (1, 1)), "size: expected a list of 3"),
        (lambda s: s.heightfield("x", [[0, 1], [0]], (1, 1)), "heightfield 'x': .* of one length"),
        (lambda s: s.revolute("x", None, stranger()), "revolute 'x': child: .* another scene"),
        (lambda s: s.revolute("x", None, "link", axis=(0, 0, 0)), "axis: .* give a direction"),
        (lambda s: s.revolute("x", None, "link", limits=(1, -1)), "limits: .* lower end first"),
        (lambda s: s.revolute("x", None, "link", limits=(np.nan, 1)), "limits"),
        (lambda s: s.revolute("x", None, "base"), "both static; give one of them a mass"),
        (lambda s: s.revolute("x", "link", "link"), "has 'link' twice"),
        (lambda s: s.revolute("x", "bsae", "link"), "parent: .*'bsae'; .* 'base'"),
        (lambda s: s.revolute("x", s.get_site("tip"), "link"), "expected a link, got <Site"),
        (lambda s: s.fixed("x", "link", "base"), "nothing can carry it"),
        (lambda s: s.fixed_tendon("x", {}), "at least one"),
        (lambda s: s.fixed_tendon("x", {"shoulder": 1, s.get_joint("shoulder"): 2}), "once"),
        (lambda s: s.actuator("x", "shoulder", mode="torque"), "mode: .*'effort'"),
        (lambda s: s.actuator("x", "shoulder", max_speed=1), "finite force_range"),
        (lambda s: s.actuator("x", "shoulder", kd=1), "give kp too"),
        (lambda s: s.actuator("x", "shoulder", mode="effort", kp=1), "only mode='position'"),
        (lambda s: s.imu("x"), "either a site or a body"),
        (lambda s: s.imu("x", "tip", sensor=lt.SensorConfig({"orientaton": 1})), "'orientation'"),
        (lambda s: s.rangefinder("x", "tip", fan=(9, 180)), "radians"),
        (lambda s: s.rangefinder("x", "tip", fan=(10**9, 1)), "4096"),
        (lambda s: s.rangefinder("x", "tip", fan=(3, 1), direction=(0, 1, 0)), "turn the site"),
    ],
)
def test_a_mistake_is_explained_and_changes_nothing(scene, call, message):
    before = unbuilt_copy(scene)._description.spec
    with pytest.raises(lt.ModelError, match=message):
        call(scene)
    assert unbuilt_copy(scene)._description.spec == before
    assert scene.sphere("x", 1).idx == 3


def test_welded_bodies_take_no_joint(scene):
    scene.fixed("weld", "link", scene.sphere("ball", 1))
    with pytest.raises(lt.ModelError, match="rigidly joined already"):
        scene.revolute("hinge", "ball", "link")


def test_settings_and_the_order_of_calls(scene):
    assert lt.PD(1, 2) == lt.PD(kd=2, kp=1)
    for call in (
        lambda: lt.PD(-1, 2),
        lambda: lt.PD(1, 2, kp=3),
        lambda: lt.SensorConfig(noise={"force": -1}),
        lambda: lt.Scene(up="x"),
        lambda: lt.Scene(lt.options.SimOptions()),
    ):
        with pytest.raises(lt.ConfigError):
            call()
    scene.build()
    with pytest.raises(lt.ConfigError, match=r"plane\('ground'\) was called after build"):
        scene.plane()


def test_the_builder_warns_once_if_up_is_not_stated():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        lt.Scene().add_entity(lt.morphs.Plane())
        lt.Scene(up="z").plane()
        assert not caught
        scene = lt.Scene()
        scene.plane()
        scene.sphere("ball", 1)
    assert [(each.category, each.filename) for each in caught] == [(lt.ModelWarning, __file__)]


def test_a_long_chain_is_assembled_only_once(monkeypatch):
    calls, assemble = [], description.assemble
    monkeypatch.setattr(description, "assemble", lambda *given: calls.append(1) or assemble(*given))
    scene, above = lt.Scene(up="z"), None
    for number in range(1200):
        scene.revolute(f"joint {number}", above, scene.sphere(f"bead {number}", 0.1))
        above = scene.get_link(f"bead {number}")
    assert (above.idx, scene.get_entity("scene").n_dofs, len(calls)) == (1200, 1200, 1)
