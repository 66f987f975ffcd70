"""What the plots and the report of a run show."""

import re
import subprocess
import sys

import numpy as np
import pytest
from experiment_files import with_stages
from matplotlib.figure import Figure
from sweep_files import ENVIRONMENT

from lavender_taichi.core.figures import scale_across
from lavender_taichi.experiments.running.run_folder import run_into_folder
from lavender_taichi.experiments.schema.config import load_experiment


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        (np.geomspace(0.1, 10, 64), "log"),
        ([1, 2, 4, 8, np.nan], "log"),
        (10 ** np.random.default_rng(0).uniform(-3, 0, 50), "log"),
        (np.linspace(0.1, 10, 64), "linear"),
        (np.random.default_rng(0).uniform(0, 1, 50), "linear"),
        ([0, 1, 10, 100], "linear"),
        ([np.nan], "linear"),
    ],
)
def test_an_axis_is_logarithmic_for_values_that_are(values, scale):
    scale_across(axes := Figure().subplots(), values)
    assert axes.get_xscale() == scale


def test_the_report_plots_a_log_grid_as_one_and_has_no_empty_section(tmp_path, monkeypatch):
    figures, save = [], Figure.savefig
    monkeypatch.setattr(Figure, "savefig", lambda f, *a, **k: figures.append(f) or save(f, *a, **k))
    path = with_stages(
        tmp_path,
        "type: snapshot, name: Remember",
        "type: wait, steps: 1, name: Judge, criteria: {twice: {of: 2 * k, max: 5}}",
        top="vary: {k: {grid: {start: 0.1, stop: 10, count: 3, log: true}}}\n"
        "plots: {huge: (k - 1) * 1e307, none: k / 0, tiny: k * 1e-320}",
    )
    run_into_folder(load_experiment(path), tmp_path / "out")
    (axes,) = figures[-1].axes
    marks = {line.get_label(): line.get_xydata() for line in axes.lines}
    assert axes.get_xscale() == "log"
    assert marks["pass"] == pytest.approx(np.array([[0.1, 0.2], [1, 2]]))
    assert (marks["fail"].tolist(), marks["limit"][0, 1]) == ([[10, 20]], 5)
    page = (tmp_path / "out" / "report.html").read_text()
    assert re.findall(r"<h2>(\w+)", page) == ["Judge", "Resolved"]
    assert re.findall(r"<li>(\w+)", page) == ["Remember", "Judge"]


def test_a_run_without_a_folder_does_not_import_matplotlib(tmp_path):
    code = "import sys; sys.modules['matplotlib'] = None; "
    code += "from lavender_taichi.cli import main; main()"
    command = [sys.executable, "-c", code, "run", with_stages(tmp_path, "type: wait, steps: 1")]
    assert b"pass: 3 of 3" in subprocess.check_output(command, env=ENVIRONMENT)
