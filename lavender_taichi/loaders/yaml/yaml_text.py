"""From the bytes of a YAML file to its node tree, with a plain message for what cannot be read."""

import re
from collections.abc import Callable
from pathlib import Path

import yaml

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import decode

MAX_BYTES = 2_000_000
_ODD_INDENT = re.compile(r"^ *[\t\xa0][ \t\xa0]*[^\s#]", re.MULTILINE)

Locate = Callable[[int], str]  # from a line, counted from 1, to the place that a message names


def read_text(path: Path, room: int = MAX_BYTES) -> str:
    """`room` is how many bytes are left for it by the files that extend it."""
    try:
        with path.open("rb") as file:
            raw = file.read(room + 1)
    except OSError as error:
        raise ConfigError(f"{path}: cannot be read: {error.strerror}") from None
    if len(raw) > room:
        raise ConfigError(
            f"{path}: a file, with those that it extends, may be {MAX_BYTES / 1e6:g} MB at most"
        )
    return decode(raw)


def compose(text: str, locate: Locate) -> yaml.Node | None:
    """Parse one document. Nothing is constructed, so no tag can run code."""

    def line_at(position: int) -> int:
        return text.count("\n", 0, position) + 1

    # YAML allows a tab between words, but PyYAML does not.
    spaced = text.replace("\t", " ").replace("\xa0", " ")
    if odd := _ODD_INDENT.search(text):
        character = "a tab" if "\t" in odd[0] else "a no-break space"
        place = locate(line_at(odd.start()))
        raise ConfigError(f"{place}: this line is indented with {character}; use plain spaces")
    try:
        node: yaml.Node | None = yaml.compose(spaced, Loader=yaml.BaseLoader)
    except yaml.reader.ReaderError as error:
        raise ConfigError(
            f"{locate(line_at(error.position))}: the control character {chr(error.character)!r} "
            "is not allowed; save the file as UTF-8 text"
        ) from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        began = error.context_mark.line + 1 if error.context_mark else line
        context = f"{error.context}{f' from line {began}' if began != line else ''}, "
        raise ConfigError(
            f"{locate(line)}: not valid YAML: {context if error.context else ''}{error.problem}"
        ) from None
    except RecursionError:
        raise ConfigError(f"{locate(1)}: the values are nested too deeply") from None
    except (ValueError, OverflowError) as error:  # PyYAML lets an escape like \U99999999 through
        raise ConfigError(f"{locate(1)}: not valid YAML: {error}") from None
    return node
