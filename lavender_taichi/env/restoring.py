"""Gives a task and its helpers their own variables back, after a step on stand-ins."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def restored(holders: list[dict[str, Any]]) -> Iterator[None]:
    copies = list(map(dict, holders))
    try:
        yield
    finally:
        for holder, copy in zip(holders, copies, strict=True):
            holder.clear()
            holder.update(copy)
