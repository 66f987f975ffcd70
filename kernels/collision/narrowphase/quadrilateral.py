"""Thins a convex polygon down to four corners by their area alone, as MuJoCo does."""

from collections.abc import Callable

from lavender_taichi.kernels.language import (
    Number,
    Value,
    break_if,
    loop,
    repeat,
    select,
    shared_var,
    when,
)
from lavender_taichi.kernels.maths.algebra import Vec3


def widest_corners(
    count: Value,
    first: Number,
    after: Callable[[Value], Value],
    point_at: Callable[[Value], Vec3],
    starts: Number = 1,
) -> list[Value]:
    """Four of the `count` corners that `after` leads round, all the same in every lane.

    One is held, and three are pushed on for as long as the area grows. That is tried from the
    `first` corner, and from the next ones up to `starts` in all. Fewer than four repeat.
    """
    corners, widest = ([shared_var(first) for _ in range(4)] for _ in range(2))
    area, most = shared_var(0.0), shared_var(-1.0)

    def squared_area(quadrilateral: list[Value]) -> Value:
        a, b, c, d = map(point_at, quadrilateral)
        normal = (c - a).cross(d - b)
        return normal.dot(normal)

    def push(k: int) -> None:
        """Leaves the innermost loop if the area would not grow."""
        moved = after(corners[k].get())
        trial = squared_area([*corners[:k], moved, *corners[k + 1 :]])
        break_if(~(trial > area))
        corners[k].set(moved)
        area.set(trial)

    for _ in loop(select(count > 4, starts, 1)):
        for k in range(3):
            corners[k + 1].set(after(corners[k].get()))
        with when(count > 4):
            area.set(squared_area(corners))
            with repeat():
                push(3)
                for k in (2, 1):
                    with repeat():
                        push(k)
        with when(area > most):
            for kept, corner in zip([*widest, most], [*corners, area], strict=True):
                kept.set(corner)
        corners[0].set(after(corners[0].get()))
    return widest
