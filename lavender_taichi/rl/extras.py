"""The packages of the `rl` extra."""

from importlib.util import find_spec

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.extras import install_command


def require(purpose: str, *packages: str, command: str = "") -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        command = command or install_command("rl")
        raise ConfigError(f"{purpose} needs {' and '.join(missing)}: {command}")
