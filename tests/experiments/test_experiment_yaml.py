"""YAML as people save and type it is read right, or refused with the cause."""

import pytest
from experiment_files import SAMPLE, TEXT, edited, line_of, save
from hypothesis import given, settings
from hypothesis import strategies as st

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.experiments.schema.config import load_experiment
from lavender_taichi.loaders.yaml.yaml_text import MAX_BYTES


def bomb(use: str) -> str:
    lines = (f"a{i + 1}: &a{i + 1} {use.format(', '.join([f'*a{i}'] * 9))}" for i in range(9))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


SAME_MEANING = {
    "bom": TEXT.encode("utf-8-sig"),
    "crlf": TEXT.replace("\n", "\r\n"),
    "utf-16": TEXT.replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": ("\ufeff" + TEXT).encode("utf-16-be"),
    "utf-32": TEXT.encode("utf-32"),
    "latin-1": ("# 45°\n" + TEXT).encode("latin-1"),
    "unmarked utf-16": TEXT.encode("utf-16-le"),
    "tabs between words": TEXT.replace(": ", ":\t").replace("\n", "\t\n"),
    "quoted number": edited("steps: 100", 'steps: "100"'),
    "leading zero": edited("steps: 100", "steps: 0100"),
    "decimal notation": edited("pos_tol: 1e-4", "pos_tol: .0001"),
    "letter case": edited("type: reach", "type: Reach").replace("cpu", "CPU"),
    "yes and no": edited("collision: false", "collision: no"),
    "one name for a list": edited("joints: [on]", "joints: on"),
    "merge key": edited("envs_idx: [1]", "<<: [{envs_idx: [1]}, {envs_idx: [2], keyframe: a}]"),
    "alias": edited("{max: 1e-3}", "&tight {max: 0.001}").replace("{max: 1e-3}", "*tight"),
}
REFUSED = {
    "empty": ("", "trial.yaml: expected keys, such as version, got nothing"),
    "tab": (edited("  n_envs", "\tn_envs"), f":{line_of('n_envs')}: this line is indented with a"),
    "twice": (edited("  n_envs: 3", "  n_envs: 3\n  n_envs: 4"), "'n_envs' was already given on"),
    "unclosed": (edited("[x, y]", "[x, y"), f"flow sequence from line {line_of('[x, y]')}"),
    "two documents": (TEXT + "---\n" + TEXT, "expected a single document"),
    "python tag": ("a: !!python/object/apply:os.getcwd []", "os.getcwd' is not supported"),
    "list as key": ("[a]: 1", "a key must be a name"),
    "bad escape": ('a: "\\U99999999"', "not valid YAML"),
    "huge": (TEXT + "#" * MAX_BYTES, "2 MB at most"),
    "deep": ("a: " + "[" * 5000, "nested too deeply"),
    "cycle": ("a: &a [*a]", "an alias contains itself"),
    "merge cycle": ("a: &a {<<: *a}", "an alias contains itself"),
    "alias bomb": (bomb("[{}]"), "counting each use of an alias"),
    "merge bomb": (bomb("{{<<: [{}]}}"), "counting each use of an alias"),
}


@pytest.mark.parametrize("variant", SAME_MEANING)
def test_other_spellings_mean_the_same(tmp_path, variant):
    expected = load_experiment(save(tmp_path, TEXT))
    experiment = load_experiment(save(tmp_path, SAME_MEANING[variant]))
    assert (experiment.scene, experiment.stages) == (expected.scene, expected.stages)


@pytest.mark.parametrize("variant", REFUSED)
def test_what_cannot_be_read_names_the_cause(tmp_path, variant):
    content, cause = REFUSED[variant]
    path = save(tmp_path, content)
    with pytest.raises(ConfigError) as caught:
        load_experiment(path)
    assert str(caught.value).startswith(str(path))
    assert cause in str(caught.value)


def test_a_folder_is_not_an_experiment():
    with pytest.raises(ConfigError, match="cannot be read"):
        load_experiment(SAMPLE.parent)


@settings(max_examples=200, deadline=None, derandomize=True, database=None)
@given(
    start=st.integers(0, len(TEXT)),
    length=st.integers(0, 12),
    typed=st.text("[]{}:,-~&*!<'\"\n 019.eé\\", max_size=4),
)
def test_a_slip_of_the_keys_raises_only_our_error(tmp_path_factory, start, length, typed):
    path = save(tmp_path_factory.getbasetemp(), TEXT[:start] + typed + TEXT[start + length :])
    message = str(path)
    try:
        load_experiment(path)
    except ConfigError as error:
        message = str(error)
    assert message.startswith(str(path))
