"""Calls one of our functions in another process."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

# For `Popen`: a group of its own, which the terminal's Ctrl-C does not reach.
OWN_GROUP: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    OWN_GROUP = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}


def command_to_call(function: Callable[..., None], *arguments: str | int) -> list[str]:
    """A plain interpreter, which unlike `multiprocessing` never runs the user's script again."""
    program = (
        "import sys; sys.path[:] = sys.argv[1:]; "
        f"from {function.__module__} import {function.__name__} as call; call(*{arguments!a})"
    )
    return [sys.executable, "-c", program, *(str(Path(place).absolute()) for place in sys.path)]
