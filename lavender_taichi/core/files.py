"""Finding and saving files, and decoding the encodings and line endings that editors save."""

import codecs
import json
import os
import re
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

DRAFTS = ".*.partial"  # what a killed process may leave behind
# Windows refuses to replace a file while anyone reads it, as a virus scanner may.
_PAUSES = [0.1] * 30 if sys.platform == "win32" else []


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
        _rename(draft, target)
    finally:
        with suppress(OSError):
            draft.unlink()


def _rename(draft: Path, target: Path) -> None:
    for seconds in _PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(seconds)
    draft.replace(target)


def write_whole(path: Path, content: bytes) -> None:
    """`replacing`, for content that is already at hand."""
    with replacing(path) as file:
        file.write(content)


def decode(raw: bytes) -> str:
    """A file's text, with `\\n` ending its lines and without the NULs that may pad it."""
    from bs4.dammit import EncodingDetector, UnicodeDammit

    if raw in (b"", codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE):
        return ""  # which the library would log as a failure
    # Unicode comes first, as editors change a file's encoding and leave its XML declaration.
    declared = EncodingDetector.find_declared_encoding(raw) or "latin-1"
    encodings = [json.detect_encoding(raw), declared, "latin-1"]
    text = UnicodeDammit(raw, user_encodings=encodings).unicode_markup
    return re.sub(r"\r\r?\n|\r", "\n", text or "").rstrip("\0")
