"""The process's one GL context, and whether there can be one."""

import importlib.util
import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from lavender_taichi.core.errors import BackendError
from lavender_taichi.render.gl import shims

PLATFORMS = ("egl", "osmesa")
_PROBE_SECONDS = 120
_lock = threading.RLock()


def unavailable() -> str | None:
    """Why `GlRenderer` cannot be used here, with the cure; or None if it can."""
    found = _platform()
    return found if isinstance(found, str) else None


@contextmanager
def current() -> Iterator[None]:
    """GL may be called inside this, by one thread at a time."""
    with _lock:
        context, owner = _opened()
        if owner != os.getpid():
            raise BackendError(
                "OpenGL does not survive a fork: start the process with 'spawn', or use "
                "renderer='raycast'"
            )
        context.take()
        try:
            yield
        finally:
            context.release()


@cache
def _opened() -> tuple[shims.Context, int]:
    found = _platform()
    if isinstance(found, str):
        raise BackendError(found)
    return shims.open_context(*found), os.getpid()


@cache
def _platform() -> tuple[str, int] | str:
    """Tried in another process: a driver may crash or print, and PyOpenGL chooses only once."""
    if not importlib.util.find_spec("pyrender"):
        return "pyrender is not installed: pip install pyrender==0.1.45"
    problems = []
    for platform in _candidates():
        try:
            tried = subprocess.run(
                [sys.executable, shims.__file__, platform],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                errors="replace",
                timeout=_PROBE_SECONDS,
                check=False,
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            problems.append(f"{platform}: {error}")
            continue
        if not tried.returncode:
            return platform, int(tried.stdout.split()[-1])
        said = tried.stderr.strip().rpartition("\n")[2][:200]
        problems.append(f"{platform}: {said or f'it ended with status {tried.returncode}'}")
    return (
        f"OpenGL cannot be opened without a screen ({'; '.join(problems)}). On Debian or Ubuntu: "
        "apt install libegl1 libgl1 libgl1-mesa-dri"
    )


def _candidates() -> tuple[str, ...]:
    if loaded := sys.modules.get("OpenGL.platform"):
        # pyrender can put EGL in the place of GLX, since they share a library. OSMesa has its own.
        return ("osmesa",) if "OSMesa" in type(loaded.PLATFORM).__name__ else ("egl",)
    wanted = os.environ.get("PYOPENGL_PLATFORM")
    return (wanted,) if wanted in PLATFORMS else PLATFORMS
