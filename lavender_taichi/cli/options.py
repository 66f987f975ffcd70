"""Options that several commands take."""

from typing import Annotated

import typer

from lavender_taichi.core.enums import Backend

Texts = list[str] | None  # of an option that may be repeated

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON instead of text.")]
Overrides = Annotated[
    Texts, typer.Option("--set", metavar="KEY=VALUE", help="Replace a value. KEY may have dots.")
]
TaskOptions = Annotated[
    Texts, typer.Option("--set", metavar="options.KEY=VALUE", help="Give the task an option.")
]
Threads = Annotated[int | None, typer.Option(metavar="N", help="Use only N of the CPU's cores.")]
Where = Annotated[Backend, typer.Option(case_sensitive=False, help="Where the physics runs.")]
AnyBackend = Annotated[Backend | None, typer.Option(case_sensitive=False, help="Where to run it.")]
