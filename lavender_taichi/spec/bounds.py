"""What the numbers of a spec's field must satisfy, as a part of that field's type."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Bound:
    demand: str
    holds: Callable[[Sequence[float]], bool]


FINITE = Bound("must be finite", lambda numbers: all(map(math.isfinite, numbers)))
NOT_NEGATIVE = Bound("cannot be negative", lambda numbers: min(numbers) >= 0)
NOT_ZERO = Bound("cannot be 0", all)
HAS_LENGTH = Bound("must have a length above 0", lambda numbers: math.hypot(*numbers) >= 1e-10)
RISING = Bound("must go from low to high", lambda ends: ends[0] < ends[1])
NOT_FALLING = Bound(RISING.demand, lambda ends: ends[0] <= ends[1])
ONE_FORM = Bound(
    "must be two positive numbers, or a negated stiffness and damping",
    lambda solref: (solref[0] > 0) == (solref[1] > 0),
)
