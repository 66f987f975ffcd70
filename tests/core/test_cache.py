"""What comes from the disk is what was computed."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_equal

from lavender_taichi.core import cache
from lavender_taichi.geometry import hulls


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LAVENDER_CACHE_DIR", str(tmp_path / "cache"))


def test_a_kept_hull_is_reused_and_one_with_a_flipped_bit_replaced(tmp_path, monkeypatch):
    points = np.random.default_rng(0).normal(size=(300, 3))
    wanted = hulls.convex_polytope(points)
    hulls.cached_polytope(points)
    (path,) = tmp_path.rglob("*.bin")
    damaged = bytearray(path.read_bytes())
    damaged[500] ^= 1
    path.write_bytes(damaged)
    assert_equal(hulls.cached_polytope(points), wanted)
    monkeypatch.delattr(hulls, "hull_triangles")
    assert_equal(hulls.cached_polytope(points), wanted)


def test_inputs_with_the_same_bytes_are_told_apart():
    def shape(array):
        return [array.shape]

    for wanted in ((2, 3), (3, 2)):
        assert_equal(cache.cached_arrays("shapes", shape, np.zeros(wanted)), [wanted])


def test_those_who_want_one_entry_at_once_make_it_once():
    made = []

    def make():
        made.append(b"code")
        time.sleep(0.1)
        return b"code"

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(cache.made_once, ["code/step.bin"] * 3, [make] * 3)) == made * 3


def test_a_folder_that_cannot_be_written_costs_a_warning(tmp_path):
    (tmp_path / "cache").write_text("a file is in the way")
    with pytest.warns(UserWarning, match="LAVENDER_CACHE_DIR"):
        assert cache.made_once("code/step.bin", lambda: b"code") == b"code"
    assert cache.load("code/step.bin") is None
