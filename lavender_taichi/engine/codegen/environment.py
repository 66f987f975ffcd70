"""Keeps the user's settings for Taichi from our kernels, whose cache knows nothing of them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

_OURS = {
    "TI_SKIP_VERSION_CHECK": "ON",  # otherwise Taichi reports to a server
    "ENABLE_TAICHI_HEADER_PRINT": "0",
}
_HARMLESS = "TI_VISIBLE_DEVICE"  # it picks a card, and shapes no code


@contextmanager
def taichi_environment() -> Iterator[None]:
    """Taichi reads its variables when it is imported and started, and they beat its arguments."""
    names = [name for name in os.environ if name.startswith("TI_") and name != _HARMLESS]
    hidden = {name: os.environ.pop(name) for name in names}
    os.environ.update(_OURS)
    try:
        yield
    finally:
        os.environ.update(hidden | _OURS)
