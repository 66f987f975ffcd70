"""Finding and saving files, and decoding the encodings and line endings that editors save."""

import codecs
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFTS = ".*.partial"  # what a killed process may leave behind
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_DECLARED_ENCODING = re.compile(rb"\s*<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)")


def is_file(path: Path) -> bool:
    """Unlike `Path.is_file`, this does not raise for an overlong name or a forbidden folder."""
    return os.path.isfile(path)  # noqa: PTH113


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A draft to write, which takes the name `path` once the block has ended and it is on the disk.

    After any error the draft is gone and an earlier file is as it was. A link is written through.
    """
    target = Path(os.path.realpath(path))
    draft = target.with_name(DRAFTS.replace("*", uuid.uuid4().hex))
    try:
        with draft.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """`replacing`, for content that is already at hand."""
    with replacing(path) as file:
        file.write(content)


def decode(raw: bytes) -> str:
    """The text of a file, with `\\n` ending its lines and without the NULs that may pad it."""
    return raw.decode(_encoding(raw)).replace("\r\n", "\n").replace("\r", "\n").rstrip("\0")


def _encoding(raw: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if raw.startswith(mark):
            return encoding
    if b"\0" in raw[:2]:
        return "utf-16-be" if raw[0] == 0 else "utf-16-le"
    # Editors change a file's encoding and leave its declaration, so valid UTF-8 is taken as such.
    try:
        raw.decode("utf-8")
    except UnicodeDecodeError:
        declared = _DECLARED_ENCODING.match(raw)
        name = declared[1].decode().lower() if declared else "utf"
        return "latin-1" if name.startswith("utf") else name
    return "utf-8"
