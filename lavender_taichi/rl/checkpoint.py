"""A checkpoint: named arrays and a JSON header in one .npz file, with nothing pickled."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import is_file, replacing
from lavender_taichi.core.folders import writing
from lavender_taichi.rl.config import TrainingConfig

VERSION = 2
FILE_NAME = "checkpoint.npz"
Arrays = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Checkpoint:
    config: TrainingConfig
    curve: list[dict[str, float]]  # a row for each update so far
    arrays: Arrays
    interface: dict[str, Any] = field(default_factory=dict)  # which version 1 lacks

    def section(self, name: str) -> Arrays:
        return {
            key.removeprefix(f"{name}/"): values
            for key, values in self.arrays.items()
            if key.startswith(f"{name}/")
        }


def in_sections(**sections: Mapping[str, NDArray[Any]]) -> Arrays:
    return {f"{name}/{key}": a for name, arrays in sections.items() for key, a in arrays.items()}


def write_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    columns = list(dict.fromkeys(name for row in checkpoint.curve for name in row))
    header = {"version": VERSION, "config": checkpoint.config.model_dump(), "columns": columns}
    header["interface"] = checkpoint.interface
    curve = [[row.get(name, np.nan) for name in columns] for row in checkpoint.curve]
    arrays: dict[str, Any] = checkpoint.arrays | {
        "header": np.frombuffer(json.dumps(header).encode(), np.uint8),
        "curve": np.array(curve, np.float64),
    }
    with writing(folder / FILE_NAME), replacing(folder / FILE_NAME) as file:
        np.savez(file, **arrays)


def read_checkpoint(run: Path) -> Checkpoint:
    """`run` is a run's folder, or the file itself."""
    path = run if is_file(run) else run / FILE_NAME
    if not is_file(path):
        raise ConfigError(f"{str(run)!r} is not a training run: there is no {path}")
    with damage_reported(path), path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
        assert stored.zip
        if sum(part.file_size for part in stored.zip.infolist()) > path.stat().st_size:
            raise ValueError("it would unpack to more than its size")
        header = json.loads(stored["header"].tobytes())
        if header["version"] > VERSION:
            raise ConfigError(
                f"{path} has format version {header['version']}, and this release reads up to "
                f"{VERSION}; upgrade lavender_taichi"
            )
        arrays = {name: stored[name] for name in stored if "/" in name}
        rows = stored["curve"].astype(np.float64).tolist()
        curve = [dict(zip(header["columns"], row, strict=True)) for row in rows]
        interface = dict(header.get("interface", {}))
        return Checkpoint(TrainingConfig(**header["config"]), curve, arrays, interface)


@contextmanager
def damage_reported(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ConfigError(f"cannot read {path}: {error.strerror or error}") from None
    except (
        zipfile.BadZipFile,
        AttributeError,
        EOFError,
        LookupError,
        RuntimeError,
        TypeError,
        ValueError,
    ) as error:
        raise ConfigError(f"{path} is damaged, or is not a checkpoint: {error}") from None
