"""How the layer treats each of Genesis's arguments: it honours it, notes it or refuses it."""

import logging
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, ClassVar, NoReturn

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, listed, suggest

logger = logging.getLogger(__package__)
SOFT = "only rigid bodies are simulated, and no soft bodies or fluids"
_GUIDE = "see docs/porting.md"


@cache
def note(name: str) -> None:
    logger.info("%s is ignored: it changes only how things look, or how they are computed", name)


def refuse(name: str, reason: str = _GUIDE) -> NoReturn:
    raise ConfigError(f"{name} is not supported: {reason}")


def require_default(name: str, given: Any, default: Any) -> None:
    value = listed(given)
    if (tuple(value) if isinstance(value, list) else value) != default:
        refuse(f"{name}={describe(given)}", f"it can only be {default!r}")


def refused(name: str, reason: str = _GUIDE) -> Callable[..., NoReturn]:
    """In place of a class. The refusal comes when one is made."""
    return lambda *_, **__: refuse(name, reason)


class Partial:
    """It has only some of the names of its namesake, and says so when another is asked for."""

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"{type(self).__name__}.{name} is not in this layer; {_GUIDE}")


class Arguments(Partial):
    """Each subclass adds to three tables. Honoured and pinned arguments become attributes."""

    honoured: ClassVar[Mapping[str, Any]] = {}  # with Genesis's defaults
    pinned: ClassVar[Mapping[str, Any]] = {}  # they change physics, and can have only this value
    ignored: ClassVar[str] = ""

    def __init_subclass__(cls) -> None:
        parent = cls.__mro__[1]
        assert issubclass(parent, Arguments)
        cls.honoured = {**parent.honoured, **cls.honoured}
        cls.pinned = {**parent.pinned, **cls.pinned}
        cls.ignored = f"{parent.ignored} {cls.ignored}"

    def __init__(self, **given: Any) -> None:
        owner, ignored = type(self).__name__, self.ignored.split()
        for key, value in given.items():
            if key in self.pinned:
                require_default(f"{owner}.{key}", value, self.pinned[key])
            elif key in ignored:
                note(f"{owner}.{key}")
            elif key not in self.honoured:
                advice = suggest(key, [*self.honoured, *self.pinned, *ignored])
                raise ConfigError(f"{owner} has no argument {key!r}; {advice}")
        vars(self).update({**self.honoured, **self.pinned, **given})

    def stated(self, names: str) -> dict[str, Any]:
        """Those of these that are not None."""
        return {
            key: listed(value) for key in names.split() if (value := vars(self)[key]) is not None
        }


class Looks(Partial):
    """All of its arguments change only looks."""

    def __init__(self, *_: Any, **given: Any) -> None:
        for key in given:
            note(f"{type(self).__name__}.{key}")
