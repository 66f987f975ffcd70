"""Makes the calls of several threads on one scene take turns."""

import inspect
from collections.abc import Callable
from functools import wraps
from threading import RLock, get_ident
from typing import Any, TypeVar

T = TypeVar("T")


class FairLock:
    """A reentrant lock that goes to a waiting thread, even if its last holder asks again at once.

    The next in line holds `_gate` while it waits, and the last holder has to pass that too.
    """

    def __init__(self) -> None:
        self._gate, self._turn = RLock(), RLock()
        self.holder: int | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return FairLock, ()

    def call(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> T:
        """Call a function in this thread's turn."""
        thread = get_ident()
        if self.holder == thread:
            return function(*args, **kwargs)
        try:  # from before the lock is taken, so that Ctrl-C at any point leaves it free
            with self._gate:
                self._turn.acquire()
            self.holder = thread
            return function(*args, **kwargs)
        finally:
            if self.holder == thread:
                self.holder = None
            try:  # noqa: SIM105 - entering `suppress` would be another point for Ctrl-C
                self._turn.release()
            except RuntimeError:  # interrupted while it waited
                pass

    def call_unlocked(self, function: Callable[..., T], /, *args: Any) -> T:
        """Let other threads take their turns during a function that only waits."""
        if self.holder != get_ident():
            return function(*args)
        try:
            self.holder = None
            self._turn.release()
            return function(*args)
        finally:
            with self._gate:
                self._turn.acquire()
            self.holder = get_ident()


def synchronized(cls: type[T]) -> type[T]:
    """Each public method and property of the class holds the instance's `_lock` while it runs."""
    for name in dir(cls):
        member = None if name.startswith("_") else inspect.getattr_static(cls, name)
        if inspect.isfunction(member):
            setattr(cls, name, _locked(member))
        elif isinstance(member, property) and member.fget:
            setattr(cls, name, member.getter(_locked(member.fget)))
    return cls


def _locked(method: Callable[..., T]) -> Callable[..., T]:
    @wraps(method)
    def locked(self: Any, *args: Any, **kwargs: Any) -> T:
        lock: FairLock = self._lock
        if lock.holder == get_ident():
            return method(self, *args, **kwargs)
        return lock.call(method, self, *args, **kwargs)

    return locked
