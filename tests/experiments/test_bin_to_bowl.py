"""The workcell's example. Its experiment runs with the other bundled ones."""

import runpy
from pathlib import Path


def test_nine_in_ten_blocks_reach_their_bowls():
    example = runpy.run_path(Path(__file__).parents[2] / "examples" / "bin_to_bowl.py")
    assert example["success_rate"](n_envs=10) >= 0.9
