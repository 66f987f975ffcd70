"""Finding and saving files, and decoding the encodings and line endings that editors save."""

import codecs
import os
import re
import uuid
from pathlib import Path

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


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the old one as it was."""
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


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
