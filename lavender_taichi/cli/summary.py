"""What `lavender check` prints."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import fields
from enum import Enum

from lavender_taichi.cli.checking import Outcome
from lavender_taichi.cli.terminal import say
from lavender_taichi.core.enums import EqualityType, JointType
from lavender_taichi.model.tables import Model, Physics
from lavender_taichi.spec.parts import SceneSpec

_ALWAYS_SHOWN = ("timestep", "gravity", "integrator", "cone", "impratio")


def print_check(outcome: Outcome) -> None:
    say(outcome.file + (f" ({outcome.kind})" if outcome.kind else ""), "bold")
    if outcome.spec and outcome.model:
        for label, value in _facts(outcome.spec, outcome.model):
            say(f"  {label:11} {value}")
    for message in outcome.warnings:
        say(f"warning: {message}", "yellow")
    for message in outcome.problems:
        say(f"error: {message}", "red")
    counts = f"{_count(len(outcome.problems), 'error')}, {_count(len(outcome.warnings), 'warning')}"
    say(f"{'FAIL' if outcome.problems else 'ok'}: {counts}", "bold")


def _facts(spec: SceneSpec, model: Model) -> Iterator[tuple[str, object]]:
    geoms = [geom for entity in spec.entities for body in entity.bodies for geom in body.geoms]
    yield "entities", ", ".join(entity.name for entity in spec.entities)
    yield "bodies", len(model.body) - 1
    yield "mass", f"{model.body.mass.sum():.6g} kg"
    yield "joints", _by_kind(JointType(kind).name for kind in model.joint.type)
    yield "dofs", f"{len(model.dof)}, in {_count(len(model.coordinate), 'coordinate')}"
    yield "geoms", _by_kind(geom.shape.name for geom in geoms)
    yield "pairs", f"{model.pair_count} can collide, among {_count(len(model.geom), 'geom')}"
    yield "actuators", len(model.actuator)
    yield "tendons", len(model.tendon)
    yield "sensors", sum(len(each.sensors) + len(each.instruments) for each in spec.entities)
    yield "equalities", _by_kind(EqualityType(kind).name for kind in model.equality.type)
    yield "keyframes", len(model.keyframes)
    yield "options", ", ".join(_options(model.physics))


def _options(physics: Physics) -> Iterator[str]:
    """The main ones, and any other that differs from a Scene's default."""
    for option in fields(physics):
        value = getattr(physics, option.name)
        if option.name in _ALWAYS_SHOWN or value != option.default:
            yield f"{option.name}={value.value if isinstance(value, Enum) else value}"


def _by_kind(kinds: Iterable[str]) -> str:
    counts = Counter(kinds)
    each = ", ".join(f"{count} {kind.lower()}" for kind, count in counts.most_common())
    return f"{counts.total()}: {each}" if counts else "0"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
