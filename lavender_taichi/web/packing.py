"""Puts the scripts and a scene's data into one text. `js/unpack.js` reads the data again."""

import base64
import gzip
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

SCRIPTS = Path(__file__).with_name("js")
_IMPORT = re.compile(r'^import .* from "\./([\w.]+)";\n', re.MULTILINE)


def packed(contents: dict[str, Any]) -> str:
    """JSON in which arrays may stand, as base64. So no user's text is ever part of a script."""
    blob = bytearray()

    def stow(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        blob.extend(bytes(-len(blob) % 8))
        place = {"dtype": value.dtype.name, "offset": len(blob), "size": value.size}
        blob.extend(value.tobytes())
        return place

    text = json.dumps(contents, default=stow, allow_nan=False).encode()
    whole = blob + text + len(text).to_bytes(4, "little")
    return base64.b64encode(gzip.compress(whole, compresslevel=4, mtime=0)).decode()


def linked(entry: str) -> str:
    """A module, after all that it imports. They then share one scope, and export nothing."""
    sources: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in sources:
            source = (SCRIPTS / name).read_text(encoding="utf-8")
            for other in _IMPORT.findall(source):
                add(other)
            sources[name] = re.sub(r"(?m)^export\s", "", _IMPORT.sub("", source))

    add(entry)
    return "\n".join(sources.values())
