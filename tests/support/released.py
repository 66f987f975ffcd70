"""Files as commit 9a317cb read and wrote them. tests/promises/write_files.py says how."""

from pathlib import Path

FILES = Path(__file__).resolve().parents[1] / "promises" / "files"
