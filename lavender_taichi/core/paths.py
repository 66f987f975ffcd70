"""Where the bundled files and the cache are, and how a model file is found."""

import os
from pathlib import Path

from platformdirs import user_cache_dir

from lavender_taichi.core.errors import ModelError


def _bundled(name: str) -> Path:
    """A folder that is inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    inside = package / name
    # Git on Windows may check the package's links out as text files.
    return inside.resolve() if inside.is_dir() else package.parent / name


ASSETS_DIR = _bundled("assets")
CONFIGS_DIR = _bundled("configs")


def cache_dir() -> Path:
    return Path(os.environ.get("LAVENDER_CACHE_DIR") or user_cache_dir("lavender_taichi"))


def is_yaml(file: object) -> bool:
    return isinstance(file, str | os.PathLike) and str(file).lower().endswith((".yaml", ".yml"))


def expanded(file: str | os.PathLike[str], folder: Path) -> Path:
    """The absolute path of a file that is named from `folder`, and perhaps with `~`."""
    return folder.absolute() / os.path.expanduser(file)  # noqa: PTH111 - pathlib's can raise


def find_model_file(file: str | os.PathLike[str], folder: Path | None = None) -> Path:
    """The absolute path of `file`: from `folder` (the current one by default), else bundled."""
    given = os.path.expanduser(file)  # noqa: PTH111 - pathlib's raises for an unknown user
    places = dict.fromkeys([(folder or Path.cwd()).absolute() / given, ASSETS_DIR / given])
    for place in places:
        if os.path.isfile(place):  # noqa: PTH113 - pathlib's raises for an over-long name
            return place
    looked_at = " and ".join(f"{place}" for place in places)
    raise ModelError(f"there is no model file {os.fspath(file)!r}; looked for {looked_at}")
