"""The results of an experiment on stdout: tables with a row per environment, or JSON."""

import json

from rich import box
from rich.table import Table
from rich.text import Text

from lavender_taichi.cli.profile import print_profile
from lavender_taichi.cli.terminal import plain_console, printable
from lavender_taichi.experiments.metrics import METRICS
from lavender_taichi.experiments.results import EnvResult, Result, StageResult


def print_json(result: Result) -> None:
    print(json.dumps(result.to_json(), indent=2, allow_nan=False))


def print_tables(result: Result) -> None:
    console = plain_console()
    for stage in result.stages:
        console.print(printable(stage.name), style="bold")
        console.print(_table(stage))
        if any(env.failed_criteria for env in stage.envs):
            console.print("* not within its limit")
        for env in stage.envs:
            if env.status:
                console.print(f"environment {env.env}: {', '.join(env.faults)}", style="red")
        console.print()
    if result.profile:
        print_profile(result.profile)
        console.print()
    n_passed = result.n_envs - len(result.failed_envs)
    summary = f": {n_passed} of {result.n_envs} environments passed on {result.backend.value}"
    console.print(_verdict(result.passed).append(summary, style="default"))


def _table(stage: StageResult) -> Table:
    measured = [name for name in METRICS if any(name in env.metrics for env in stage.envs)]
    names = list(stage.limits) or measured
    # Six metrics, as many as one target has, fit in 80 columns.
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=0, show_footer=bool(stage.limits))
    table.add_column("env", footer="limit", justify="right", no_wrap=True, footer_style="dim")
    for name in names:
        words = [*name.replace("ik_", "IK_").split("_"), f"({METRICS[name].unit})"]
        table.add_column(
            "\n".join(words),
            footer=f"{stage.limits[name]:9.2e}" if stage.limits else "",
            justify="right",
            overflow="fold",
            footer_style="dim",
        )
    table.add_column(" result", justify="right", no_wrap=True)
    for env in stage.envs:
        table.add_row(str(env.env), *(_cell(env, name) for name in names), _verdict(env.passed))
    return table


def _cell(env: EnvResult, name: str) -> Text:
    if name not in env.metrics:
        return Text("-", style="dim")
    if name in env.failed_criteria:
        return Text(f"*{env.metrics[name]:.2e}", style="bold red")
    return Text(f"{env.metrics[name]:9.2e}")


def _verdict(passed: bool) -> Text:
    return Text("pass", style="green") if passed else Text("FAIL", style="bold red")
