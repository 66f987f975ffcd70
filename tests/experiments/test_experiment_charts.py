"""Where a chart puts its marks and its ticks."""

import io

import numpy as np
import pytest
from PIL import Image

from lavender_taichi.experiments.report.charts import Axis, Mark, Panel, chart


def places(*marks):
    """Of the red pixels, as shares of the 400 by 180 pixels inside the axes."""
    png = chart([Panel("title", "x", list(marks))], 1, 510)
    pixels = np.array(Image.open(io.BytesIO(png)), int)[40:220, 90:490]
    down, right = np.nonzero(pixels[..., 0] - pixels[..., 1] > 100)
    return (right + 0.5) / 400, 1 - (down + 0.5) / 180


def test_a_point_lies_where_the_ticks_say():
    corners = Mark("dots", "a", "blue", np.array([0.0, 10]), np.array([-1.0, 1]))
    point = Mark("dots", "b", "red", np.array([2.0, 3, 4]), np.array([0.5, np.nan, 1e300]))
    x, y = places(corners, point)
    assert (x.mean(), y.mean()) == pytest.approx((2.5 / 11, 1.6 / 2.2), abs=0.004)
    assert Axis([corners.x]).ticks() == pytest.approx({"0": 1 / 22, "5": 0.5, "10": 21 / 22})
    assert Axis([corners.y]).ticks()["0.5"] == pytest.approx(1.6 / 2.2)


def test_a_line_has_a_gap_where_it_is_not_finite():
    x, y = places(Mark("line", "a", "red", np.arange(5.0), np.array([0, 1, np.inf, 3, 4])))
    assert y == pytest.approx(x, abs=0.015)
    assert (x.min(), x.max()) == pytest.approx((1 / 22, 21 / 22), abs=0.01)
    assert np.abs(x - 0.5).min() == pytest.approx(1 / 4.4, abs=0.01)


@pytest.mark.parametrize("values", [[0], [7], [np.nan], [1e-320, 0], [-1e29, 1e29], [1, 1 + 1e-6]])
def test_any_values_get_an_axis(values):
    y = np.array(values, float)
    assert 2 <= len(Axis([y]).ticks()) <= 6
    band = Mark("band", "a", "red", y, np.column_stack([y, y]))
    places(band, *(Mark(kind, "b", "red", y, y) for kind in ("line", "level", "dots", "dashes")))
