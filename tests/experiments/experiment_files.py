"""Variants of the format 1 sample, for the tests of experiments."""

import shutil
from pathlib import Path

SAMPLE = Path(__file__).parent / "files" / "version_1.yaml"
TEXT = SAMPLE.read_text(encoding="utf-8")


def save(folder: Path, content: str | bytes) -> Path:
    """Write an experiment beside a copy of the sample's model."""
    shutil.copy(SAMPLE.with_name("gantry.xml"), folder)
    path = folder / "trial.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def edited(old: str, new: str) -> str:
    assert old in TEXT
    return TEXT.replace(old, new, 1)


def line_of(text: str) -> int:
    return TEXT[: TEXT.index(text)].count("\n") + 1
