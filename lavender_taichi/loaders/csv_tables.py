"""Tables of numbers, as people type them and spreadsheets save them."""

import csv
import io
import math
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lavender_taichi.core.columns import Floats
from lavender_taichi.core.errors import ConfigError, ModelWarning
from lavender_taichi.core.files import decode
from lavender_taichi.core.validation import describe

MAX_BYTES = 64_000_000
MAX_CELLS = 5_000_000
_STATED_SEPARATOR = re.compile(r'\s*"?sep=(.)"?[,;\t ]*$', re.IGNORECASE | re.MULTILINE)
_NUMBER = re.compile(r"[+-]?(?:[.,]?\d[\d.,]*(?:e[+-]?\d+)?|nan|inf)", re.IGNORECASE)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?])")
_LIKE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_DECIMAL_COMMA = re.compile(r"[+-]?\d+,\d+")


class Table(NamedTuple):
    names: tuple[str, ...] | None  # of the columns, if the file has a header
    values: Floats  # (rows, columns), all finite


class _Row(NamedTuple):
    line: int
    cells: list[str]


_Refuse = Callable[[_Row, str], ConfigError]


def read_table(path: str | os.PathLike[str], is_read: Callable[[str], Any] | None = None) -> Table:
    """Commas, semicolons, tabs or spaces part the cells. Titles and blank rows are passed over.

    So is a named column of notes: one with text if `is_read(name)` is false or, where every
    column is read, one without any number.
    """

    def refuse(row: _Row, problem: str) -> ConfigError:
        return ConfigError(f"{path}:{row.line}: {problem}")

    text = _read_text(Path(path))
    if stated := _STATED_SEPARATOR.match(text):
        text = "\n" * stated[0].count("\n") + text[stated.end() :]
    separator = stated[1] if stated else _separator_of(text)
    if text.count(separator) + text.count("\n") > MAX_CELLS:
        raise ConfigError(f"{path}: a table may have {MAX_CELLS:,} cells at most")
    rows = _rows(text, separator, refuse)
    width = len(rows[-1].cells) if rows else 0
    start = next((i for i, row in enumerate(rows) if _holds_values(row, width)), None)
    if start is None:
        raise ConfigError(f"{path}: there is no row of numbers in this file")
    above, body = rows[:start], rows[start:]
    _refuse_row_numbers(rows[max(start - 1, 0) :], refuse)
    if separator == "," and not stated:
        _refuse_one_column_of_commas(above, body, refuse)
    width = len(body[0].cells)
    if above and len(above[-1].cells) > width and above[-1].cells[0] != "#":
        width = len(above[-1].cells)  # a row without a note ends early
    names = _names(above, width, refuse) if above else None
    if names is None:
        _doubt_numbered_header(body, refuse)
    columns = [k for k in range(width) if not (names and _is_notes(body, k, names[k], is_read))]
    _check_commas(body, columns, separator, refuse)
    numbers = np.array([_numbers(row, width, columns, refuse) for row in body], np.float64)
    return Table(names and tuple(names[k] for k in columns), numbers)


def _cell(row: _Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""


def _is_notes(
    body: list[_Row], column: int, name: str, is_read: Callable[[str], Any] | None
) -> bool:
    numbers = (math.isfinite(_number(_cell(row, column))) for row in body)
    return not (is_read(name) or all(numbers)) if is_read else not any(numbers)


def _refuse_row_numbers(rows: list[_Row], refuse: _Refuse) -> None:
    """pandas and R write them first, under an empty name or under none."""
    for header, *body in (rows, rows[1:] or rows):
        is_unnamed = body and (
            not header.cells[0] or 1 < len(header.cells) == len(body[0].cells) - 1
        )
        start = int(bool(body) and body[0].cells[0] == "1")
        if is_unnamed and all(row.cells[0] == str(k) for k, row in enumerate(body, start)):
            raise refuse(
                header,
                "the first column has no name, and looks like the index of the rows; save the "
                "table with index=False in pandas, or row.names=FALSE in R",
            )


def _doubt_numbered_header(body: list[_Row], refuse: _Refuse) -> None:
    first, *others = (row.cells for row in body)
    if len(first) > 1 and first == list(map(str, range(len(first)))) and first not in others:
        doubt = refuse(
            body[0],
            "this line could be values, or the numbers that pandas gives to columns; remove it "
            "(header=False) if it is a header, and otherwise write its 0 as 0.0",
        )
        if not all(cell.lstrip("-").isdigit() for cells in others for cell in cells):
            raise doubt
        # Among whole numbers it is likely to be values.
        warnings.warn(f"{doubt}. It is read as values", ModelWarning, stacklevel=1)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}") from None
    if len(raw) > MAX_BYTES:
        raise ConfigError(f"{path}: a table may be {MAX_BYTES / 1e6:g} MB at most")
    if raw.startswith(b"PK\x03\x04"):
        raise ConfigError(f"{path}: this is a workbook or an archive; save the sheet as CSV")
    text = decode(raw).replace("\N{MINUS SIGN}", "-").replace("\xa0", " ").rstrip("\x1a")
    if "\0" in text:
        raise ConfigError(f"{path}: this is not text; save the file as UTF-8")
    return text


def _separator_of(text: str) -> str:
    """That of the last row of numbers, since a title, a name or a note may hold any mark."""
    lines = (line for line in reversed(text[-100_000:].split("\n")) if re.search(r"\d", line))
    last = next(lines, "").strip()
    marks = [mark for mark in ";\t|," if mark in last] or [" " if " " in last else ","]
    return max(
        marks, key=lambda m: sum(bool(_NUMBER.fullmatch(c.strip(' "'))) for c in last.split(m))
    )


def _rows(text: str, separator: str, refuse: _Refuse) -> list[_Row]:
    """Those that are not blank, without the empty columns at either side."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    rows = []
    try:
        for record in reader:
            cells = [cell.strip() for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(_Row(reader.line_num, cells))
    except csv.Error as error:
        raise refuse(_Row(reader.line_num, []), f"not valid CSV: {error}") from None
    margin = min((next(i for i, c in enumerate(row.cells) if c) for row in rows), default=0)
    return [_Row(row.line, row.cells[margin:]) for row in rows] if margin else rows


def _holds_values(row: _Row, width: int) -> bool:
    """A title may have a number in it, but a first row with a slip must not pass for one."""
    numbers = [bool(_NUMBER.fullmatch(cell)) for cell in row.cells]
    if numbers[0] or _SPREADSHEET_ERROR.fullmatch(row.cells[0]):
        return True
    return any(numbers) and len(numbers) == width and not row.cells[0].startswith("#")


def _names(above: list[_Row], width: int, refuse: _Refuse) -> tuple[str, ...] | None:
    *titles, row = above
    for title in titles:
        if len(title.cells) == width > 1 and not title.cells[0].startswith("#"):
            raise refuse(
                row,
                f"either this line or line {title.line} could name the columns; keep one, and "
                "remove any row of units",
            )
    cells = [row.cells[0].removeprefix("#").strip(), *row.cells[1:]]
    names = tuple(cells[1:] if row.cells[0] == "#" and len(cells) > width else cells)
    if len(names) == 1 and width > 1:
        return None  # a title
    if len(names) != width or not all(names):
        count = sum(map(bool, names))
        raise refuse(row, f"this header names {count} columns, but the next row has {width}")
    if len(set(names)) < width:
        twice = next(name for name in names if names.count(name) > 1)
        raise refuse(row, f"two columns are named {describe(twice)}; give each its own name")
    return names


def _refuse_one_column_of_commas(above: list[_Row], body: list[_Row], refuse: _Refuse) -> None:
    pairs = [row for row in body if len(row.cells) > 1]
    looks_single = len(pairs) < len(body) or (above and len(above[-1].cells) == 1)
    if pairs and looks_single and all(_DECIMAL_COMMA.fullmatch(",".join(r.cells)) for r in pairs):
        raise refuse(
            pairs[0],
            f"{describe(','.join(pairs[0].cells))} could be two columns, or one number with a "
            "decimal comma; put the line `sep=;` first for one column, or `sep=,` for two",
        )


def _check_commas(body: list[_Row], columns: list[int], separator: str, refuse: _Refuse) -> None:
    """A comma in a cell is a decimal mark, unless the file leaves that in doubt."""

    def marked(mark: str) -> list[tuple[_Row, str]]:
        cells = ((row, _cell(row, column)) for row in body for column in columns)
        return [(r, c) for r, c in cells if mark in c and _NUMBER.fullmatch(c)]

    if not (commas := marked(",")):
        return
    row, cell = commas[0]
    if points := marked("."):
        raise refuse(
            row,
            f"{describe(cell)} has a comma, and {describe(points[0][1])} on line "
            f"{points[0][0].line} a point, so one of them may group thousands; use one decimal "
            "mark throughout, and no grouping",
        )
    if separator != ";" and all(_LIKE_THOUSANDS.fullmatch(each) for _, each in commas):
        raise refuse(
            row,
            f"{cell!r} could be {cell.replace(',', '.')} or {cell.replace(',', '')}; write one "
            "of those",
        )


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def _numbers(row: _Row, width: int, columns: list[int], refuse: _Refuse) -> list[float]:
    if not max(columns, default=0) < len(row.cells) <= width:
        raise refuse(row, f"expected {width} numbers, as in the first row, got {len(row.cells)}")
    numbers = [_number(row.cells[column]) for column in columns]
    for column, number in zip(columns, numbers, strict=True):
        if not math.isfinite(number):
            got = describe(row.cells[column] or None)
            raise refuse(row, f"column {column + 1}: expected a finite number, got {got}")
    return numbers
