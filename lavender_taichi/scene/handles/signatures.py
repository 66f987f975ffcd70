"""Methods whose parameters are declared elsewhere."""

from collections.abc import Callable, Iterable
from functools import wraps
from inspect import Parameter, signature
from typing import Any


def with_parameters(method: Any, parameters: Iterable[Parameter], run: Callable[..., Any]) -> Any:
    """It is named and documented as `method`, and gives `run` all of its arguments by name."""
    whole = signature(method).replace(parameters=list(parameters))

    @wraps(method)
    def call(*positional: Any, **named: Any) -> Any:
        try:
            given = whole.bind(*positional, **named)
        except TypeError as error:
            raise TypeError(f"{method.__name__}() {error}") from None
        given.apply_defaults()
        return run(given.arguments)

    vars(call)["__signature__"] = whole
    return call
