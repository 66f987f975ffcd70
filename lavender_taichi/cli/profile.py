"""A profile on stdout."""

from typing import Any

from rich import box
from rich.table import Table

from lavender_taichi.cli.terminal import plain_console


def print_profile(summary: dict[str, Any]) -> None:
    console, times = plain_console(), summary["microseconds"]
    whole = sum(times.values()) or 1.0
    table = Table("kernel", box=box.SIMPLE_HEAD, show_edge=False, show_footer=True)
    table.add_column("us per environment\nand substep", f"{whole:.3f}", justify="right")
    table.add_column("share", justify="right")
    for name, duration in times.items():
        table.add_row(name.replace("_", " "), f"{duration:.3f}", f"{duration / whole:.0%}")
    console.print(table)
    for count, occupancy in (("contacts", "contact"), ("sweeps", "solver")):
        busy = summary[f"{occupancy}_lane_occupancy"]
        console.print(
            f"{summary[count]:.1f} {count} in a substep, with {busy:.0%} of the lanes busy"
        )
