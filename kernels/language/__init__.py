"""The layer between the physics and Taichi: the only code that knows about lanes.

A stage is a plain Python function about one environment. Calling it traces a Taichi kernel,
which runs a tile of environments in the lanes of a CPU's vectors or one in each thread of a GPU.
"""

from lavender_taichi.kernels.language.control import (
    any_lane,
    break_if,
    each_lane,
    each_value,
    gathered,
    largest_lane,
    loop,
    loop_down,
    repeat,
    when,
)
from lavender_taichi.kernels.language.functions import (
    HUGE,
    TINY,
    clamp,
    epsilon,
    first_quadrant_angle,
    floor,
    log_of_share,
    power,
    sign,
    sin_cos,
    sqrt,
    to_integer,
    to_real,
)
from lavender_taichi.kernels.language.graph import differentiating
from lavender_taichi.kernels.language.memory import Array
from lavender_taichi.kernels.language.values import Number, Value, as_value, maximum, minimum
from lavender_taichi.kernels.language.vectors import (
    Vector,
    frozen,
    select,
    shared_var,
    total,
    var,
    with_slope,
)

__all__ = [
    "HUGE",
    "TINY",
    "Array",
    "Number",
    "Value",
    "Vector",
    "any_lane",
    "as_value",
    "break_if",
    "clamp",
    "differentiating",
    "each_lane",
    "each_value",
    "epsilon",
    "first_quadrant_angle",
    "floor",
    "frozen",
    "gathered",
    "largest_lane",
    "log_of_share",
    "loop",
    "loop_down",
    "maximum",
    "minimum",
    "power",
    "repeat",
    "select",
    "shared_var",
    "sign",
    "sin_cos",
    "sqrt",
    "to_integer",
    "to_real",
    "total",
    "var",
    "when",
    "with_slope",
]
