"""The files that a training run writes."""

import csv
import io
import math
from collections.abc import Sequence
from pathlib import Path

from torch.utils.tensorboard import SummaryWriter

from lavender_taichi.core.files import is_file, replacing, write_whole
from lavender_taichi.core.folders import OutputFolder, writing
from lavender_taichi.loaders.yaml.writing import typed_text
from lavender_taichi.rl.checkpoint import FILE_NAME, Checkpoint, write_checkpoint
from lavender_taichi.rl.plot import plot_curve
from lavender_taichi.rl.trainer import Row

TRAINING_FOLDER = OutputFolder(
    "run",
    lambda folder: is_file(folder / FILE_NAME),
    "give --resume to go on with it, --overwrite to replace it, or another --out",
)
_EVENTS = "tensorboard"


class RunFolder:
    """The checkpoint holds the whole curve, so a start writes the other files anew from it."""

    def __init__(self, folder: Path, start: Checkpoint) -> None:
        self._folder, self._columns = folder, list[str]()
        write_checkpoint(folder, start)
        settings = typed_text(start.config.model_dump(mode="json"))
        with writing(folder, "a run"):
            write_whole(folder / "config.yaml", settings.encode())
            for name in ("curve.csv", "curve.png", f"{_EVENTS}/events.out.tfevents.*"):
                for old in folder.glob(name):
                    old.unlink()
            self._events = SummaryWriter(str(folder.absolute() / _EVENTS), max_queue=1000)
        self.log(start.curve)

    def log(self, rows: Sequence[Row]) -> None:
        if not rows:
            return
        text, is_first = io.StringIO(), not self._columns
        self._columns = self._columns or list(rows[0])
        table = csv.DictWriter(text, self._columns, extrasaction="ignore", lineterminator="\n")
        if is_first:
            table.writeheader()
        with writing(self._folder, "a run"):
            for row in rows:
                known = {name: value for name, value in row.items() if not math.isnan(value)}
                table.writerow({name: _cell(value) for name, value in known.items()})
                for name in known.keys() - {"update", "steps"}:
                    self._events.add_scalar(name, row[name], int(row["steps"]))
            with (self._folder / "curve.csv").open("a", encoding="utf-8", newline="") as file:
                file.write(text.getvalue())

    def save(self, checkpoint: Checkpoint) -> None:
        write_checkpoint(self._folder, checkpoint)
        self._events.flush()

    def close(self, curve: Sequence[Row]) -> None:
        self._events.close()
        if curve:
            with writing(self._folder, "a run"), replacing(self._folder / "curve.png") as file:
                plot_curve(curve, file)


def _cell(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() else f"{value:.6g}"
