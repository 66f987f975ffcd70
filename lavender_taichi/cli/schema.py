"""`lavender schema`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lavender_taichi.core.errors import ConfigError


def schema(
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save it there instead of printing it.")
    ] = None,
) -> None:
    """Print the JSON Schema of scene files and experiments, for an editor."""
    from lavender_taichi.core.files import write_whole
    from lavender_taichi.core.folders import writing
    from lavender_taichi.loaders.yaml.json_schema import json_schema
    from lavender_taichi.sweeps.config import SweepFile

    text = json.dumps(json_schema(SweepFile), indent=1, allow_nan=False) + "\n"
    if out is None:
        print(text, end="")
        return
    if out.suffix.lower() != ".json":
        raise ConfigError(f"--out: expected a name that ends in .json, got {str(out)!r}")
    with writing(out):
        write_whole(out, text.encode())
