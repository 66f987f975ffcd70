"""YAML and Python declare the same scenes, and a scene that is written out comes back."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from released import FILES
from scenes import FRANKA
from typer.testing import CliRunner

import lavender_taichi as lt
from lavender_taichi.builder.declarations import Declaration
from lavender_taichi.builder.methods import DECLARATIONS
from lavender_taichi.cli import app
from lavender_taichi.experiments.schema.config import ExperimentConfig
from lavender_taichi.loaders.yaml.scene_config import EXPERIMENT_KEYS, MORPH_TYPES, SceneConfig
from lavender_taichi.options import RigidOptions, SimOptions

SAMPLE = FILES / "scene.yaml"
TEXT = SAMPLE.read_text(encoding="utf-8")
MANUAL = (Path(__file__).parents[3] / "docs" / "yaml.md").read_text(encoding="utf-8")
HILLS = [[0, 0.1, 0.25], [0.5, -0.3, 0]]
URDF = """<robot name="brick"><link name="brick"><inertial><mass value="1"/>
<inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial></link></robot>"""


@pytest.fixture(autouse=True)
def _beside_the_hills(tmp_path):
    shutil.copy(SAMPLE.with_name("hills.csv"), tmp_path)


def read(text, **options):
    Path("scene.yaml").write_text(text, encoding="utf-8")
    return lt.Scene.from_file("scene.yaml", **options)


def workshop():
    """The sample, with the kinds of its parts interleaved as a script would have them."""
    scene = lt.Scene(
        "workshop",
        up="y",
        sim_options=SimOptions(dt=0.02, substeps=4),
        rigid_options=RigidOptions(cone="pyramidal"),
    )
    scene.plane(position=(0, -1, 0), friction=0.8)
    scene.heightfield("hills", HILLS, (2, 1), position=(9, 0, 0))
    crank = scene.box("crank", (0.1, 0.02, 0.02), position=(0.05, 0, 0), color=(1, 0, 0))
    shaft = scene.revolute("on", None, crank, anchor=(0, 0, 0))
    scene.actuator("motor", shaft, mode="velocity", kd=5)
    rod = scene.capsule("rod", 0.01, 0.3, position=(0.25, 0, 0), euler=(0, 0, 90))
    scene.revolute("big end", crank, rod, anchor=(0.1, 0, 0), pd=lt.PD(1, 0))
    piston = scene.sphere("piston", 0.03, position=(0.4, 0, 0), friction=(0.8, 0.6))
    pin = scene.revolute("no", rod, piston, limits=(-np.inf, 2))
    scene.fixed_tendon("cable", {shaft: 1, pin: -0.5}, damping=0.1)
    scene.prismatic("stroke", None, piston)
    cap = scene.cylinder("cap", 0.03, 0.01, position=(0.45, 0, 0), mass=0.1)
    scene.imu("cap.imu", cap, sensor=lt.SensorConfig(2e-3))
    scene.fixed("glue", piston, cap)
    scene.joint_sensor("encoders", [shaft, pin], sensor=lt.SensorConfig({"velocity": 0.1}))
    tip = scene.site("tip", cap, position=(0.01, 0, 0))
    scene.rangefinder("lidar", tip, fan=(3, 1.5))
    scene.tactile("skin", tip, size=(0.02, 0.02), cells=(2, 2))
    scene.force_torque("wrist", tip)
    scene.contact_sensor("bumper", cap)
    scene.height_scan("scan", tip, size=(1, 1))
    crate = lt.morphs.Box(size=(0.1, 0.2, 0.3), pos=(3, 1, 0), euler=(0, 45, 0))
    scene.add_entity(crate, name="crate")
    return scene


def assert_comes_back(scene, path="saved.yaml"):
    text = scene.to_yaml(path)
    again = lt.Scene.from_file(path)
    assert (again._description.spec, again.dt) == (scene._description.spec, scene.dt)
    assert again.to_yaml(path) == text
    return text


def test_both_routes_make_one_spec():
    scene = lt.Scene.from_file(SAMPLE)
    assert (scene._description.spec, scene.dt) == (workshop()._description.spec, 0.02)
    assert read(TEXT.replace("kd: 5", "kd: 6"))._description.spec != scene._description.spec


def test_every_method_of_the_builder_is_in_the_table():
    def descendants(kind):
        return [kind, *(each for sub in kind.__subclasses__() for each in descendants(sub))]

    methods = {kind.method for kind in descendants(Declaration) if "method" in vars(kind)}
    assert methods == {kind.method for kind in DECLARATIONS}


def test_a_scene_is_written_short_and_comes_back():
    text = assert_comes_back(workshop())
    assert "    motor: {target: 'on', mode: velocity, kd: 5}\n" in text
    assert read(workshop().to_yaml())._description.spec == workshop()._description.spec


def test_a_mixed_scene_comes_back_from_a_folder_that_has_moved(monkeypatch):
    Path("old/models").mkdir(parents=True)
    Path("old/models/brick.urdf").write_text(URDF)
    random = np.random.default_rng(0)
    scene = lt.Scene(up="z")
    franka = scene.add_entity(lt.morphs.MJCF(file=FRANKA, gravity_compensation=1))
    scene.fixed("mount", franka.get_link("hand"), scene.sphere("hand2", 0.01))
    scene.actuator("extra", franka.get_joint("joint1"), mode="effort")
    scene.add_entity(lt.morphs.URDF(file="old/models/brick.urdf", fixed=False))
    scene.add_entity(lt.morphs.Terrain(height_field=random.random((40, 50))))
    for quat in random.normal(size=(20, 4)):
        scene.add_entity(lt.morphs.Sphere(radius=0.1, quat=quat))
    monkeypatch.chdir("old")
    text = assert_comes_back(scene)
    assert f"file: {FRANKA}" in text
    assert len(text) < 5000
    monkeypatch.chdir("..")
    Path("old").rename("new")
    assert lt.Scene.from_file("new/saved.yaml").to_yaml("new/saved.yaml") == text


def test_a_whole_file_keeps_its_options_but_for_those_given():
    Path("a.xml").write_text('<mujoco><option timestep="0.003" gravity="0 0 -1"/></mujoco>')
    rigid = RigidOptions(impratio=RigidOptions().impratio)
    scene = lt.Scene.from_file("a.xml", sim_options=SimOptions(substeps=3), rigid_options=rigid)
    text = "version: 1\nscene: {file: a.xml, sim_options: {substeps: 3}}"
    assert read(text, rigid_options=rigid)._description.spec == scene._description.spec
    assert_comes_back(scene)
    Path("brick.urdf").write_text(URDF)
    free = lt.Scene.from_file("brick.urdf", fixed=False)
    assert (
        read("version: 1\nscene: {file: brick.urdf}", fixed=False)._description.spec
        == free._description.spec
    )
    assert "fixed: false" in assert_comes_back(free)


def test_options_override_one_key_at_a_time():
    scene = read(TEXT, sim_options=SimOptions(dt=0.04))
    assert (scene.dt, scene._description.spec.physics.timestep) == (0.04, 0.01)


AWKWARD = ["on", "no", "1e3", "010", "a: b", "null", "~", "<<", " x ", "a\tb", "a\xa0b", "a\nb"]
AWKWARD += ["#", "[", "=", "Ünï 関節 🦾", "\x85", "\ufeff", "Type", "type", "name", "a b " * 60]


def chain(names):
    scene = lt.Scene(names[0], up="z")
    for name in names:
        joint = scene.revolute(name, None, scene.sphere(name, 1, contact_group=name))
        scene.joint_sensor(name, [joint])
    return scene


def test_awkward_names_come_back():
    assert_comes_back(chain(AWKWARD))


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(name=st.text(min_size=1, max_size=6).filter(lambda name: name[0] != "·"))
def test_any_name_comes_back(tmp_path_factory, name):
    assert_comes_back(chain([name]), tmp_path_factory.getbasetemp() / "names.yaml")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("up: y", "Up: Y"),
        ("scene:", "SCENE:"),
        ("type: sphere, radius: 0.03", 'Type: Sphere, Radius: "3e-2"'),
        ("mode: velocity", "mode: Velocity"),
        ("heights: hills.csv", f"heights: {HILLS}"),
        ("heights: hills.csv", "Heights: hills.npy"),
        ("version: 1", "version: 1\nseed: 3\nstages: [{type: anything}]"),
    ],
)
def test_other_spellings_make_the_same_scene(old, new):
    np.save("hills.npy", HILLS)
    assert read(TEXT.replace(old, new))._description.spec == workshop()._description.spec


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  tendons:", "  tendon:", "scene.tendon: unknown key; did you mean 'tendons'?"),
        ("  sensors:", "sensors:", "sensors: this key belongs under `scene`"),
        ("type: sphere", "type: spere", "piston.type: 'spere' is not known; did you mean 'sphere'"),
        ("mass: 1e-1", "mas: 1", "cap.mas: unknown key; did you mean 'mass'?"),
        ("mass: 1e-1", "Mass: -1", "cap.mass: expected a value greater than or equal to 0"),
        ("mass: 1e-1", "mass: 1, MASS: 2", "cap.MASS: this key was already given, as 'mass'"),
        ("mass: 1e-1", "name: lid", "cap.name: a part is named by its key"),
        ("mass: 1e-1", "mass: 0,5", "YAML reads 0,5 as two values; for one number, write 0.5"),
        ("mass: 1e-1", "mass: '0,5'", "got '0,5'; a comma could mark decimals or thousands"),
        ("parent: rod", "parent: rood", "no.parent: the scene has no link named 'rood'; did you"),
        ("noise: 2e-3", "noise: much", "sensor.noise: expected a number of 0 or more"),
        ("hills.csv", "hill.csv", "hills.heights: expected rows of numbers, or a CSV or .npy"),
        ("hills.csv", "objects.npy", "objects.npy is not an array of numbers"),
        ("hills.csv", "line.npy", "heights: expected a grid of at least 2 by 2"),
        ("n_envs: 2", "fixed: false", "scene.fixed: this is for the root of a URDF"),
        ("n_envs: 2", "file: a.yaml", "scene.file: expected MJCF or URDF; for YAML, use `ext"),
    ],
)
def test_a_mistake_names_its_line(old, new, message):
    np.save("objects.npy", np.array([None]))
    np.save("line.npy", np.zeros(4))
    line = TEXT[: TEXT.index(old)].count("\n") + 1
    with pytest.raises(lt.ConfigError, match=f"^scene.yaml:{line}: .*{re.escape(message)}"):
        read(TEXT.replace(old, new))


def test_a_list_that_may_hold_a_decimal_comma_warns():
    with pytest.warns(lt.ModelWarning, match=r"yaml:\d+: YAML reads 1,5 as two values"):
        read(TEXT.replace("[9, 0, 0]", "[9, 1,5]"))


def test_a_failed_save_is_our_error():
    with pytest.raises(lt.ConfigError, match="cannot be written"):
        workshop().to_yaml("nowhere/scene.yaml")
    with pytest.raises(lt.ConfigError, match=r"ends in \.yaml"):
        workshop().to_yaml("robot.xml")
    scene = lt.Scene(up="z")
    scene.heightfield("wide", np.zeros((600, 600)), (1, 1))
    with pytest.raises(lt.ConfigError, match="too large to be read back"):
        scene.to_yaml()


def test_build_takes_the_batch_size_and_the_backend_from_the_file():
    text = "version: 1\nscene: {bodies: {ball: {type: sphere, radius: 1}}, KEYS}"
    lt.init(lt.cpu)
    for keys, n_envs, shape in [
        ("", None, (7,)),
        ("n_envs: 3", None, (3, 7)),
        ("n_envs: 3", 0, (7,)),
    ]:
        scene = read(text.replace("KEYS", keys))
        scene.build(n_envs)
        assert scene.get_qpos().shape == shape
    with pytest.warns(lt.ModelWarning, match="asks for the backend metal, but cpu is running"):
        read(text.replace("KEYS", "Backend: METAL")).build()
    if sys.platform != "darwin":
        script = "import lavender_taichi as lt; lt.Scene.from_file('scene.yaml').build()"
        done = subprocess.run([sys.executable, "-c", script], capture_output=True, check=False)
        assert b"the backend metal does not work here" in done.stderr


def test_check_tells_a_scene_from_an_experiment():
    done = CliRunner().invoke(app, ["check", str(SAMPLE)])
    assert done.exit_code == 0
    assert re.search(r"\(scene\)\n.*sensors +7\n", done.output, re.DOTALL)
    Path("slip.yaml").write_text(TEXT + "stage: []")
    done = CliRunner().invoke(app, ["check", "slip.yaml"])
    assert (done.exit_code, "did you mean 'stages'" in done.output) == (2, True)


def test_a_scene_can_be_read_from_any_experiment():
    assert set(ExperimentConfig.model_fields) <= set(EXPERIMENT_KEYS)
    assert lt.Scene.from_file("franka_reach.yaml").get_entity("franka").n_dofs == 9


def test_the_manual_names_every_key_and_its_examples_load():
    models = [SceneConfig, SimOptions, RigidOptions, *MORPH_TYPES.values()]
    names = {*MORPH_TYPES, *(kind.method for kind in DECLARATIONS)}
    names = names.union(*(model.model_fields for model in models))
    assert {name for name in names if f"`{name}`" not in MANUAL} == set()
    examples = re.findall(r"```yaml\n(# (\S+\.yaml)\n.*?)```", MANUAL, re.DOTALL)
    for text, name in examples:
        Path(name).write_text(text)
    assert [len(lt.Scene.from_file(name)._description.declarations) for _, name in examples] == [
        7,
        6,
    ]
