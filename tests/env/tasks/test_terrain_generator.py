"""The kinds and levels of generated terrain."""

import numpy as np
import pytest

import lavender_taichi as lt
from lavender_taichi.locomotion import Terrain


def outwards(kind, level=4, **keys):
    """The heights from the middle of a patch to its edge, at each line of the grid."""
    terrain = Terrain(kinds=("flat", kind), **keys)
    ((x, y),) = terrain.centres(np.array([level]), np.array([1]))
    along = np.arange(41) * 0.1 * terrain.scale
    return terrain.height_at(x + along, np.full(41, y))


@pytest.mark.parametrize(("way", "sign"), [("up", 1), ("down", -1)])
@pytest.mark.parametrize("level", [0, 4])
def test_stairs_and_slopes_grow_with_the_level(way, sign, level):
    rises = np.diff(outwards(f"stairs_{way}", level))
    steps = np.flatnonzero(np.abs(rises) > 1e-3)
    assert rises[steps] == pytest.approx(sign * 0.03 * (level + 1), abs=1e-4)
    assert set(np.diff(steps)) == {3}
    slopes = np.diff(outwards(f"slope_{way}", level))[10:] / 0.1
    assert slopes == pytest.approx(sign * 0.06 * (level + 1), abs=1e-3)


def test_gaps_widen_and_scale():
    for level, lines in ((0, 1), (4, 4)):
        is_gap = outwards("gaps", level, scale=2) < -1.99
        assert np.flatnonzero(is_gap).tolist() == [a + n for a in (10, 25) for n in range(lines)]


@pytest.mark.parametrize(("kind", "most"), [("rough", 0.04), ("boxes", 0.08)])
def test_random_kinds_follow_their_seed(kind, most):
    one, same, other = (
        np.array(Terrain(kinds=kind, levels=1, seed=seed).morph().height_field)
        for seed in (1, 1, 2)
    )
    assert np.abs(one).max() == pytest.approx(most, rel=1e-3)
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_what_cannot_be_made_is_refused():
    with pytest.raises(lt.ConfigError, match="larger cell"):
        Terrain(levels=10**9)
    with pytest.raises(lt.ConfigError, match="boxes"):
        Terrain(kinds=["box"])
