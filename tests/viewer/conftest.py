import contextlib
from importlib.util import find_spec

import pytest
from browser_tools import browser, lacking  # noqa: F401 - the first is a fixture
from viewer_tools import Tab

from lavender_taichi.viewer import Viewer


@pytest.fixture(scope="session", autouse=True)
def _viser():
    if not find_spec("viser"):
        lacking("needs viser, from the viewer extra")


@pytest.fixture
def watch():
    """Opens a viewer of a scene, and returns a tab on it."""
    with contextlib.ExitStack() as opened:

        def open_tab(scene, **options):
            viewer = opened.enter_context(Viewer(scene, **{"port": 0, "speed": None} | options))
            opened.enter_context((tab := Tab(viewer)).socket)
            return tab

        yield open_tab
