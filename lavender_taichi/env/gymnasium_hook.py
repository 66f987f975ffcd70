"""Registers the bundled tasks with Gymnasium, which is too slow to import just for that."""

import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def register_with_gymnasium() -> None:
    """Now if it has been imported, and otherwise as soon as it is."""
    if "gymnasium" in sys.modules:
        _register()
    else:
        sys.meta_path.insert(0, _AfterGymnasium())


def _register() -> None:
    import lavender_taichi.env.registry  # noqa: F401 - its import registers them


class _AfterGymnasium:
    """Gymnasium has no plug-in hook, so this lets Python find it as usual and then follows it."""

    _searching = False

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name != "gymnasium" or self._searching:
            return None
        self._searching = True
        try:
            found = find_spec(name)
        finally:
            self._searching = False
        if found and found.loader:
            loader: Any = found.loader
            execute = loader.exec_module

            def execute_and_register(module: ModuleType) -> None:
                execute(module)
                if module.__name__ == name:
                    _register()

            loader.exec_module = execute_and_register
        return found
