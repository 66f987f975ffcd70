"""A kernel is a short list of stages. It depends on no model, only on the features that need it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from lavender_taichi.kernels.data.plan import Plan
from lavender_taichi.kernels.sensors.signals import Audience
from lavender_taichi.model.tables import Model


@dataclass(frozen=True)
class Occasion:
    """What decides which kernels run."""

    model: Model
    plan: Plan
    last: bool = True  # a user may read after this substep
    traced: bool = False
    first_stage: bool = True  # RK4 evaluates the forces three more times
    audience: Audience = Audience.MEMORY  # of the signals


@dataclass(frozen=True)
class Kernel:
    name: str
    stages: list[Any]
    needed: Callable[[Occasion], Any] = lambda occasion: True  # or a number of launches


@dataclass(frozen=True)
class Group:
    """Kernels that are needed together, or are repeated together."""

    members: list["Kernel | Group"]
    needed: Callable[[Occasion], Any]


def launches(schedule: Iterable[Kernel | Group], occasion: Occasion) -> tuple[str, ...]:
    names: list[str] = []
    for each in schedule:
        if times := int(each.needed(occasion)):
            once = (each.name,) if isinstance(each, Kernel) else launches(each.members, occasion)
            names += once * times
    return tuple(names)


def by_name(schedule: Iterable[Kernel | Group]) -> dict[str, Kernel]:
    kernels: dict[str, Kernel] = {}
    for each in schedule:
        kernels |= {each.name: each} if isinstance(each, Kernel) else by_name(each.members)
    return kernels
