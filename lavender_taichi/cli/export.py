"""`lavender export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="A recording, or a run folder that has one.")
    ],
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The HDF5 file to make.")],
    only_passed: Annotated[
        bool, typer.Option("--only-passed", help="Only the episodes that met their criteria.")
    ] = False,
) -> None:
    """Export a recording to HDF5.

    Exits with 0, or with 2 for bad input.
    """
    from lavender_taichi.cli.terminal import say
    from lavender_taichi.core.files import is_file
    from lavender_taichi.experiments.running.episodes import RECORDING
    from lavender_taichi.recording import Recording
    from lavender_taichi.recording.header import HEADER_NAME

    inside = folder / RECORDING
    recording = Recording(inside if is_file(inside / HEADER_NAME) else folder)
    count = recording.export_hdf5(file, only_passed=only_passed)
    if not recording.complete:
        typer.echo("warning: the recording was cut off; its finished chunks were used", err=True)
    say(f"wrote {count:,} episode{'s' * (count != 1)} to {file}")
