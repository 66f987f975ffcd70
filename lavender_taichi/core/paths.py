"""Where the bundled files and the cache are, and how a model file is found."""

import os
import re
from collections.abc import Sequence
from itertools import chain, filterfalse
from pathlib import Path
from typing import Any

from platformdirs import user_cache_dir

from lavender_taichi.core.errors import ModelError

Folders = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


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


def with_home(file: str | os.PathLike[str]) -> str:
    """On Windows, `expanduser` takes any `~name` for a user. Unlike pathlib's, it never raises."""
    text, home = os.fspath(file), os.path.expanduser
    first = re.split(r"[\\/]", text)[0]
    return home(text) if first == "~" or os.path.isdir(home(first)) else text  # noqa: PTH112


def expanded(file: str | os.PathLike[str], folder: Path) -> Path:
    """The absolute path of a file that is named from `folder`, and perhaps with `~`."""
    return folder.absolute() / with_home(file)


def find_model_file(file: str | os.PathLike[str], folder: Path | None = None) -> Path:
    """The absolute path of `file`: from `folder` (the current one by default), else bundled."""
    given = with_home(file)
    places = dict.fromkeys([(folder or Path.cwd()).absolute() / given, ASSETS_DIR / given])
    for place in places:
        if os.path.isfile(place):  # noqa: PTH113 - pathlib's raises for an over-long name
            return place
    looked_at = " and ".join(f"{place}" for place in places)
    raise ModelError(f"there is no model file {os.fspath(file)!r}; looked for {looked_at}")


class SearchPath:
    """The folders where a model's files are sought when they are not where it says."""

    def __init__(self, folders: Folders = ()) -> None:
        listed: Any = folders if isinstance(folders, list | tuple) else [folders]
        if not all(isinstance(folder, str | os.PathLike) for folder in listed):
            raise ModelError(f"assets must be a folder or a list of them, not {folders!r:.80}")
        self.folders = tuple(expanded(folder, Path.cwd()) for folder in listed)
        for folder in filterfalse(os.path.isdir, self.folders):
            raise ModelError(f"assets must be folders, but there is none at {folder}")

    def find(self, *places: Path) -> Path:
        """The first place that is a file, or else the longest end of `places[0]` in a folder.

        If there is neither it is `places[0]`, for an error to name.
        """
        parts = Path(os.path.normpath(places[0])).parts
        ends = (Path(*parts[start:]) for start in range(1, len(parts)))
        elsewhere = (folder / end for end in ends for folder in self.folders)
        return next(filter(os.path.isfile, chain(places, elsewhere)), places[0])
