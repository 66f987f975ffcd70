"""What `lavender check` prints of a task."""

import numpy as np
from rich import box
from rich.table import Table

from lavender_taichi.cli.terminal import plain_console, printable, say
from lavender_taichi.env.checklist import Checklist

_ENDINGS = {
    "success": "ended in success",
    "failure": "ended in failure",
    "horizon": "reached the horizon",
    "diverged": "diverged",
    "unfinished": "still running",
}


def print_checklist(result: Checklist) -> None:
    console, trials = plain_console(), result.trials.values()
    console.print(printable(f"{result.task} (task): {result.summary}"), style="bold")
    table = Table("first episodes, under actions", *result.trials, box=box.SIMPLE)
    for ending, label in _ENDINGS.items():
        table.add_row(label, *(str(trial.endings[ending]) for trial in trials))
    counts = (np.concatenate(trial.contacts) for trial in trials)
    table.add_row("contacts: mean, most", *(f"{each.mean():.1f}, {each.max()}" for each in counts))
    for term in dict.fromkeys(name for trial in trials for name in trial.terms):
        means = (f"{np.mean(trial.terms.get(term, 0)):.3g}" for trial in trials)
        table.add_row(printable(f"reward: {term}"), *means)
    console.print(table)
    for name, problem in result.checks.items():
        text = f"FAIL  {name}: {problem}" if problem else f"ok    {name}"
        say(text, "red" if problem else "")
