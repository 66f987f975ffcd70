"""The types of a spec's numbers, each with the bounds that the compiler checks.

A field whose type has no bound must be finite.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated


@dataclass(frozen=True)
class Bound:
    demand: str
    holds: Callable[[Sequence[float]], bool]


FINITE = Bound("must be finite", lambda numbers: all(map(math.isfinite, numbers)))
HAS_LENGTH = Bound("must have a length above 0", lambda numbers: math.hypot(*numbers) >= 1e-10)
_NOT_NEGATIVE = Bound("cannot be negative", lambda numbers: min(numbers) >= 0)
_RISING = Bound("must go from low to high", lambda ends: ends[0] < ends[1])
_ONE_FORM = Bound(
    "must be two positive numbers, or a negated stiffness and damping",
    lambda solref: (solref[0] > 0) == (solref[1] > 0),
)

Amount = Annotated[float, FINITE, _NOT_NEGATIVE]
Amounts = Annotated[tuple[float, ...], FINITE, _NOT_NEGATIVE]
Factors = Annotated[tuple[float, ...], FINITE, Bound("cannot be 0", all)]
Quat = Annotated[tuple[float, ...], FINITE, HAS_LENGTH]
Range = Annotated[tuple[float, ...], _RISING]
Interval = Annotated[tuple[float, ...], FINITE, Bound(_RISING.demand, lambda x: x[0] <= x[1])]
Solref = Annotated[tuple[float, ...], FINITE, _ONE_FORM]
