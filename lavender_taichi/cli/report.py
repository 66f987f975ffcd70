"""The results of an experiment on stdout: tables, or JSON."""

import json
import re
from collections.abc import Iterator

import rich.table
from rich import box
from rich.cells import cell_len
from rich.text import Text

from lavender_taichi.cli.profile import print_profile
from lavender_taichi.cli.terminal import plain_console, printable, say
from lavender_taichi.experiments.report.digest import Cell, Table, notes_of, tables_of, verdict_of
from lavender_taichi.experiments.report.results import Result

_WIDTH_OF_A_NUMBER, _WIDTH_OF_THE_REST = 11, 13
_WIDEST_HEADER, _WIDEST_NAME = 12, 28
_STYLES = {"pass": "green", "-": "dim"}


def print_json(result: Result) -> None:
    print(json.dumps(result.to_json(), indent=2, allow_nan=False))


def print_tables(result: Result) -> None:
    console = plain_console()
    room = (console.width - _WIDTH_OF_THE_REST) // _WIDTH_OF_A_NUMBER
    for stage in result.stages:
        console.print(printable(stage.name), style="bold")
        for table in tables_of(stage, result.varied, room):
            if table.caption:
                console.print(f"\n{table.caption}", style="dim")
            for part in _drawn(table, console.width):
                console.print(part)
        for note in notes_of(stage):
            console.print(note, style="red")
        console.print()
    if result.profile:
        print_profile(result.profile)
        console.print()
    if result.folder:
        say(f"report: {result.folder / 'report.html'}")
    if result.folder and result.video:
        say(f"video: {result.folder / result.video.name}")
    console.print(verdict_of(result), style="green" if result.passed else "bold red")


def _words(header: str) -> list[str]:
    """A line for each."""
    return re.split(r"_|(?<=\.)(?=\D)| (?=\()|(?<=,) ", printable(header).replace("ik_", "IK_"))


def _drawn(table: Table, room: int) -> Iterator[rich.table.Table]:
    """Numbers are never folded: a wide table becomes several, each with both of its ends."""
    footer, widths = table.footer or [""] * len(table.header), []
    for column, header in enumerate(table.header):
        texts = "\n".join([footer[column], *(row[column].text for row in table.rows)])
        longest_word = min(max(map(cell_len, _words(header))), _WIDEST_HEADER)
        widths.append(max(longest_word, *map(cell_len, texts.split("\n"))))
    widths = [width + (width < _WIDTH_OF_A_NUMBER - 2) for width in widths]
    widths[0], last = min(widths[0], _WIDEST_NAME), len(widths) - 1
    groups: list[list[int]] = [[]]
    for column in range(1, last):
        if groups[-1] and sum(widths[k] + 1 for k in (0, *groups[-1], column, last)) > room + 1:
            groups.append([])
        groups[-1].append(column)
    for columns in ([0, *group, last] for group in groups):
        drawn = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, padding=0, show_footer=bool(table.footer)
        )
        for column in columns:
            drawn.add_column(
                "\n".join(_words(table.header[column])),
                footer=footer[column],
                justify="right",
                overflow="fold",
                width=widths[column],
                footer_style="dim",
            )
        for row in table.rows:
            drawn.add_row(*(_styled(row[column]) for column in columns))
        yield drawn


def _styled(cell: Cell) -> Text:
    text = "\n".join(map(printable, cell.text.split("\n")))
    return Text(text, style="bold red" if cell.failed else _STYLES.get(text, ""))
