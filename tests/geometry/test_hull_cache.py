"""Hulls that come from the disk are those that were computed."""

from dataclasses import asdict

import numpy as np
from numpy.testing import assert_equal

from lavender_taichi.geometry import hulls
from lavender_taichi.geometry.hull_cache import cached_polytope


def test_a_kept_hull_is_reused_and_a_damaged_one_replaced(tmp_path, monkeypatch):
    monkeypatch.setenv("LAVENDER_CACHE_DIR", str(tmp_path))
    points = np.random.default_rng(0).normal(size=(300, 3))
    wanted = asdict(hulls.convex_polytope(points))
    cached_polytope(points)
    (path,) = tmp_path.rglob("*.npz")
    path.write_bytes(path.read_bytes()[:500])
    assert_equal(asdict(cached_polytope(points)), wanted)
    monkeypatch.delattr(hulls, "convex_polytope")
    assert_equal(asdict(cached_polytope(points)), wanted)
