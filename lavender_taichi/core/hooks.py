"""What a lower layer needs from one above it. The package's `__init__` fills these in."""

from collections.abc import Callable
from typing import Any

# For `Scene(show_viewer=True)`. It returns the class `Viewer`, or raises if that cannot run.
load_viewer: Callable[[], Callable[[Any], object]]
# For `Scene.export_html`. It returns the function that writes a page.
load_exporter: Callable[[], Callable[..., None]]
