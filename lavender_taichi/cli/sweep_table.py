"""A sweep's table on stdout, with a row for each point."""

from rich import box
from rich.table import Table
from rich.text import Text

from lavender_taichi.cli.terminal import plain_console, printable, say
from lavender_taichi.sweeps.folder import place_of
from lavender_taichi.sweeps.outcomes import Metric
from lavender_taichi.sweeps.table import SweepResult

_FIXED_WIDTH, _COLUMN_WIDTH = 22, 14


def print_sweep(result: SweepResult) -> None:
    console, rows, keys = plain_console(), result.rows, result.keys
    failing = {name for row in rows for name, m in row.outcome.metrics.items() if m.n_failed}
    room = max(1, (console.width - _FIXED_WIDTH) // _COLUMN_WIDTH - len(keys))
    shown = sorted(result.units, key=lambda name: name in failing)[-room:]
    metrics = {name: unit for name, unit in result.units.items() if name in shown}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    titles = [
        *(printable(key).replace(".", ".\n") for key in keys),
        *(
            printable(f"{name} ({unit})" if unit else name).replace("_", " ").replace(".", " ")
            for name, unit in metrics.items()
        ),
    ]
    for title in ("point", *titles, "envs\npassed", "result"):
        table.add_column(Text(title), justify="right", overflow="fold")
    for row in rows:
        outcome = row.outcome
        table.add_row(
            str(row.point.number),
            *(Text(printable(row.point.values.get(key, "-"))) for key in keys),
            *(_cell(outcome.metrics.get(name)) for name in metrics),
            f"{outcome.n_passed}/{outcome.n_envs}" if outcome.finished else "-",
            Text(outcome.status, "green" if outcome.status == "passed" else "bold red"),
        )
    console.print(table)
    if metrics:
        console.print("Each value is that of the worst environment; * is not within its limit.")
    for row in rows:
        if row.outcome.message:
            line = f"{row.point}, in {place_of(row.point.job)}: {row.outcome.message}"
            say(line, "red")
    n_passed = sum(row.outcome.status == "passed" for row in rows)
    n_reused = sum(row.reused for row in rows)
    earlier = f", {n_reused} had finished before" if n_reused else ""
    summary = f"{n_passed} of {len(rows)} points passed{earlier}; see {result.folder}"
    say(summary)


def _cell(metric: Metric | None) -> Text:
    if metric is None:
        return Text("-", style="dim")
    number = "not finite" if metric.worst is None else f"{metric.worst:.2e}"
    return Text(f"*{number}", style="bold red") if metric.n_failed else Text(number)
