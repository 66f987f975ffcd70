"""The files that a training run writes."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.loaders.yaml.writing import typed_text
from lavender_taichi.rl.checkpoint import FILE_NAME, Checkpoint, replace_file, write_checkpoint
from lavender_taichi.rl.trainer import Row

_LOCK, _EVENTS = ".lock", "tensorboard"


def check_is_free(folder: Path, overwrite: bool) -> None:
    with _writing(folder):
        names = {each.name for each in folder.iterdir()} - {_LOCK} if folder.exists() else set()
    if FILE_NAME in names and not overwrite:
        raise ConfigError(
            f"{folder} holds a run already; give --resume to go on with it, --overwrite to "
            "replace it, or another --out"
        )
    if FILE_NAME not in names and names - {f"{FILE_NAME}.partial"}:
        raise ConfigError(f"{folder} holds other files than a run's; give a new or empty --out")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lets go of the lock when its process is killed."""
    lock = FileLock(folder / _LOCK, timeout=0)
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout:
            raise ConfigError(f"another process is training in {folder}") from None
    try:
        yield
    finally:
        lock.release()


class RunFolder:
    """The checkpoint holds the whole curve, so a start writes the other files anew from it."""

    def __init__(self, folder: Path, start: Checkpoint) -> None:
        self._folder, self._columns = folder, list[str]()
        write_checkpoint(folder, start)
        settings = typed_text(start.config.model_dump(mode="json"))
        replace_file(folder / "config.yaml", lambda file: file.write(settings.encode()))
        with _writing(folder):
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
        with _writing(self._folder):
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
        from lavender_taichi.rl.plot import plot_curve

        self._events.close()
        if curve:
            replace_file(self._folder / "curve.png", lambda file: plot_curve(curve, file))


def _cell(value: float) -> str:
    return f"{value:.0f}" if float(value).is_integer() else f"{value:.6g}"


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"cannot write to {folder}: {error.strerror or error}") from None
