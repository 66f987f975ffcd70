"""`extends` and `--set`: what is merged, where paths start, and who is blamed."""

import re
from pathlib import Path

import pytest
from scenes import FRANKA

import lavender_taichi as lt
from lavender_taichi.loaders.yaml.composition import MAX_CHAIN, MAX_FILES
from lavender_taichi.loaders.yaml.document import Document
from lavender_taichi.loaders.yaml.scene_config import scene_config_of

BASED = "extends: lib/base.yaml\n"
BASE = """version: 1
scene:
  backend: cpu
  sim_options: {dt: 0.02, gravity: [0, 0, -1]}
  entities:
    arm: {type: MJCF, file: model.xml}
  bodies:
    a: {type: sphere, radius: 1, friction: [0.8, 0.6]}
    b.c: {type: sphere, radius: 2}
    hills: {type: heightfield, heights: hills.csv, size: [1, 1]}
"""


@pytest.fixture(autouse=True)
def _base_in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lib").mkdir()
    Path("lib/base.yaml").write_text(BASE)
    Path("lib/model.xml").write_text("<mujoco/>")
    Path("lib/hills.csv").write_text("0,1\n2,3\n")


def document(text, *overrides, **others):
    for name, content in {"top": text, **others}.items():
        Path(f"{name}.yaml").write_text(content)
    made = Document(Path("top.yaml"))
    for assignment in overrides:
        made.override(assignment)
    return made


def load(*texts, **others):
    return scene_config_of(document(*texts, **others))


def test_mappings_merge_lists_replace_and_null_removes():
    scene = load("""extends: lib/base.yaml
Scene:
  Backend: CUDA
  sim_options: {gravity: null, substeps: 5}
  bodies: {A: {type: plane}, b.c: null, a: {Friction: [0.3]}}""")
    assert scene.backend == lt.cuda
    assert scene.sim_options.model_dump(exclude_unset=True) == {"dt": 0.02, "substeps": 5}
    assert list(scene.bodies) == ["a", "hills", "A"]
    assert (scene.bodies["a"].radius, scene.bodies["a"].friction) == (1, (0.3,))


def test_later_files_win_and_a_shared_base_is_applied_once():
    scene = load(
        "extends: [one.yaml, two.yaml]",
        one="extends: lib/base.yaml\nscene: {n_envs: 2, sim_options: {dt: 1}, bodies: {a: ~}}",
        two="extends: lib/base.yaml\nscene: {n_envs: 3, bodies: {a: ~}}",
    )
    assert (scene.n_envs, scene.sim_options.dt, list(scene.bodies)) == (3, 1, ["b.c", "hills"])


def test_a_bundled_experiment_can_be_extended():
    assert load("extends: franka_reach").entities["franka"].file.name == "panda.xml"


def test_each_path_starts_at_the_file_that_states_it(tmp_path):
    Path("model.xml").write_text("<mujoco/>")
    text = BASED + "scene: {entities: {arm: {scale: 2}, b: {type: MJCF, file: model.xml}}}"
    files = [morph.file for morph in load(text).entities.values()]
    assert files == [tmp_path / "lib/model.xml", tmp_path / "model.xml"]
    assert load(text, "scene.entities.arm.file=model.xml").entities["arm"].file == files[1]


def test_set_acts_on_the_merged_values():
    changes = ["scene.bodies.b.c.radius=5", "Scene.BODIES.a.friction[1]=0.1", "scene.bodies.hills="]
    bodies = load("extends: lib/base.yaml", *changes).bodies
    assert list(bodies) == ["a", "b.c"]
    assert (bodies["b.c"].radius, bodies["a"].friction) == (5, (0.8, 0.1))


def test_the_resolved_text_means_the_same_elsewhere(monkeypatch):
    names = "{'null': {type: plane}, '<<': {type: plane}, on: {type: plane}, 'a: b': {type: plane}}"
    made = document(
        BASED + f"scene: {{bodies: {names}, sites: {{s: {{body: 'null'}}, w: {{body: ~}}}}}}",
        f"scene.entities.franka={{type: MJCF, File: {FRANKA}}}",
    )
    expected, text = scene_config_of(made), made.resolved_text()
    assert f"File: {FRANKA}" in text
    assert "{dt: 0.02, gravity: [0, 0, -1]}" in text
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    assert load(text) == expected


def chained(count, body=""):
    return {f"f{i}": f"extends: f{i + 1}.yaml\n{body}" for i in range(count)}


REFUSED = {
    "inherited key": (
        BASED + "scene: {bodies: {a: {type: plane}}}",
        {},
        "base.yaml:8: scene.bodies.a.radius: unknown",
    ),
    "own key": (
        BASED + "scene: {bodies: {a: {radius: x}}}",
        {},
        "top.yaml:2: scene.bodies.a.radius: expected a",
    ),
    "misspelt removal": (
        BASED + "scene: {backnd: null}",
        {},
        "top.yaml:2: scene.backnd: unknown key",
    ),
    "two spellings": (BASED + "scene: {BACKEND: cpu, Backend: gpu}", {}, "was already given"),
    "missing": ("\nextends: franka_rech", {}, "did you mean 'franka_reach'"),
    "folder": ("extends: lib", {}, "lib is not a file"),
    "not a name": ("extends: {a: b}", {}, "top.yaml:1: extends: expected a path or a bundled name"),
    "cycle": (
        "extends: b.yaml",
        {"b": "\nextends: top.yaml"},
        "b.yaml:2: extends: a file cannot extend itself, but top.yaml extends b.yaml extends top",
    ),
    "newer base": (
        "version: 1\nextends: b.yaml",
        {"b": "version: 2"},
        "b.yaml:1: version: this file is in format 2",
    ),
    "long chain": ("extends: f0.yaml", chained(MAX_CHAIN + 1), f"{MAX_CHAIN} in a chain"),
    "many files": (
        f"extends: {[f'f{i}.yaml' for i in range(MAX_FILES)]}",
        {f"f{i}": "version: 1" for i in range(MAX_FILES)},
        f"{MAX_FILES} files at most",
    ),
    "bytes in sum": ("extends: f0.yaml", chained(3, "#" * 700_000), "2 MB at most"),
    "values in sum": (
        "extends: f0.yaml",
        chained(3, f"a: &a [{'1, ' * 400}]\nb: [{'*a, ' * 300}]"),
        "f2.yaml:2: there are more than 300,000 values",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_error_names_where_the_value_was_written(case):
    text, others, message = REFUSED[case]
    with pytest.raises(lt.ConfigError, match=re.escape(message)):
        load(text, **others)
