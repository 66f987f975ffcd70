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
_BACKENDS = f"Where the physics runs: {', '.join(Backend.__members__)}, or a card such as cuda:1."
Where = Annotated[str, typer.Option(metavar="NAME", help=_BACKENDS)]
AnyBackend = Annotated[str | None, typer.Option(metavar="NAME", help=_BACKENDS)]
