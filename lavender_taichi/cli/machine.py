"""What `lavender info` prints."""

import platform
import sys
from contextlib import redirect_stdout

from rich import box
from rich.table import Table

from lavender_taichi.cli.terminal import plain_console, printable, say
from lavender_taichi.core.extras import installed_versions
from lavender_taichi.core.paths import cache_dir
from lavender_taichi.core.version import __version__
from lavender_taichi.engine.backends.start import survey


def print_info() -> None:
    console = plain_console()
    facts = {
        "lavender_taichi": __version__,
        "python": platform.python_version(),
        **installed_versions("taichi", "llvmlite", "numpy"),
        "platform": platform.platform(),
        "kernel cache": str(cache_dir()),
    }
    for name, value in facts.items():
        say(f"{name:16} {value}")
    console.print()

    with redirect_stdout(sys.stderr):
        reports = survey()
    table = Table("backend", "works", "float64", "device", box=box.SIMPLE_HEAD, show_edge=False)
    for report in reports:
        table.add_row(
            report.backend.value,
            "yes" if report.available else "no",
            ("yes" if report.float64 else "no") if report.available else "-",
            printable(report.device),
        )
    console.print(table)
