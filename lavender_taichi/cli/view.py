"""`lavender view`, and the watching of `lavender run`."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lavender_taichi.cli.options import AnyBackend
from lavender_taichi.core.enums import Backend
from lavender_taichi.core.errors import ConfigError

if TYPE_CHECKING:
    from lavender_taichi.experiments.report.results import Result
    from lavender_taichi.scene import Scene
    from lavender_taichi.viewer import Viewer

LOOPBACK = "127.0.0.1"
Host = Annotated[
    str,
    typer.Option(metavar="ADDRESS", help="Where the viewer listens. It has no password."),
]
Port = Annotated[
    int | None, typer.Option(metavar="N", help="The viewer's port: else the first free from 8080.")
]
_ENDINGS = {"finished": "ended", "interrupted": "was interrupted", "error": "stopped on an error"}
_SUNK = 0.1  # of a model's radius: the boxes round its feet may dip this far into a floor


def view(
    file: Annotated[
        str,
        typer.Argument(
            metavar="FILE", help="A model, a YAML file, a bundled name or a training run."
        ),
    ],
    n_envs: Annotated[int | None, typer.Option(metavar="N", help="Run N environments.")] = None,
    backend: AnyBackend = None,
    keyframe: Annotated[
        str | None, typer.Option(metavar="NAME", help="Start here, and not at the first one.")
    ] = None,
    floor: Annotated[bool, typer.Option("--floor", help="Add a ground plane.")] = False,
    free: Annotated[bool, typer.Option("--free", help="Let a URDF's root move.")] = False,
    paused: Annotated[bool, typer.Option("--paused", help="Start paused.")] = False,
    task: Annotated[
        str | None,
        typer.Option("--task", metavar="TASK", help="A training run's task, if it is your own."),
    ] = None,
    export: Annotated[
        Path | None,
        typer.Option(metavar="PAGE", help="Write a .html page that runs by itself, and end."),
    ] = None,
    host: Host = LOOPBACK,
    port: Port = None,
) -> None:
    """Show a robot, a config's scene or a trained policy in the browser, until Ctrl-C."""
    from lavender_taichi.loaders.yaml.format import bundled_configs
    from lavender_taichi.viewer import Viewer
    from lavender_taichi.viewer.server import require_viser
    from lavender_taichi.web.export import checked_path

    if export:
        checked_path(export)
    else:
        require_viser()
    is_run = os.path.isdir(file) and file not in bundled_configs()  # noqa: PTH112 - Path's can raise
    if (keyframe or floor or free) if is_run else task:
        raise ConfigError(
            "--task is for a training run's folder, and --keyframe, --floor and --free for a file"
        )
    if is_run:
        from lavender_taichi.rl import load_policy
        from lavender_taichi.rl.live import LivePolicy

        policy = load_policy(file)
        _start(backend or Backend.cpu, steps_here=not export)
        envs = policy.make_vec(1 if n_envs is None else n_envs, task=task)
        if export:
            envs.reset(seed=0)
            _export(envs.sim.scene, export, type(envs.task).__name__, paused, policy)
            return
        with suppress(KeyboardInterrupt), Viewer(envs.sim.scene, host=host, port=port) as viewer:
            live, viewer.paused = LivePolicy(policy, envs, viewer), paused
            viewer.run(live.step)
        return
    scene, start = _built(file, n_envs, backend, keyframe, floor, free, steps_here=not export)
    if export:
        path = Path(file).absolute()  # many robots come as FOLDER/scene.xml
        _export(scene, export, path.parent.name if path.stem == "scene" else path.stem, paused)
        return
    with suppress(KeyboardInterrupt), Viewer(scene, host=host, port=port) as viewer:
        viewer.on_reset, viewer.paused = lambda: scene.reset(keyframe=start), paused
        while True:
            scene.step(2**30)


def _start(backend: str | None, steps_here: bool) -> None:
    import lavender_taichi as lt
    from lavender_taichi.engine.backends import start as backends

    lt.init(backend=backend)
    backends.current().compiles_ahead = steps_here


def _built(
    file: str,
    n_envs: int | None,
    backend: str | None,
    keyframe: str | None,
    floor: bool,
    free: bool,
    steps_here: bool,
) -> tuple["Scene", str | int | None]:
    """A file's scene, and the keyframe that it is at."""
    import lavender_taichi as lt
    from lavender_taichi.cli.progress import progress_on_stderr
    from lavender_taichi.loaders.yaml.format import find_config
    from lavender_taichi.scene.internals import internals
    from lavender_taichi.viewer.drawing import Drawing

    path = file if Path(file).suffix else find_config(file)
    scene = lt.Scene.from_file(path, fixed=False if free else None)
    plane = scene.add_entity(lt.morphs.Plane()) if floor else None
    description = internals(scene).description
    _start(backend or description.settings.backend, steps_here)
    description.settings = replace(description.settings, backend=None)
    with progress_on_stderr() as progress:
        scene.build(n_envs, progress=lambda done, of, name: progress(done, of, f"compiling {name}"))
    start = keyframe or (0 if internals(scene).world.model.keyframes else None)
    scene.reset(keyframe=start)
    if plane is not None:
        drawing = Drawing(scene, None)
        if (lowest := drawing.lowest()) < -_SUNK * drawing.reach:  # as a URDF's legs usually are
            plane.set_pos(lowest * drawing.up)
    return scene, start


def _export(scene: "Scene", page: Path, title: str, paused: bool, policy: object = None) -> None:
    from lavender_taichi.cli.progress import progress_on_stderr
    from lavender_taichi.cli.terminal import printable
    from lavender_taichi.web.export import MOST_ENVS, export

    with progress_on_stderr() as show:
        export(
            scene, page, policy, paused, lambda k, of, name: show(k, of, f"compiling {name}"), title
        )
    cut = f", with the first {MOST_ENVS} environments" * (scene.n_envs > MOST_ENVS)
    print(printable(f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB){cut}"))


@contextmanager
def watching(
    scene: "Scene", *, live: bool, host: str, port: int | None, replay: Path | None
) -> Iterator["RunCaption | None"]:
    """The page cannot change the scene, so the verdict is that of a run without it."""
    from lavender_taichi.viewer import Replay, Viewer

    with ExitStack() as stack:
        viewer = None
        if live:
            viewer = stack.enter_context(Viewer(scene, host=host, port=port, read_only=True))
        if replay:
            stack.enter_context(Replay(scene, replay))
        if viewer:
            print("the run starts when that page is opened", file=sys.stderr, flush=True)
            while not viewer.n_tabs:
                time.sleep(0.05)
        yield RunCaption(viewer) if viewer else None


class RunCaption:
    """Tells the page which experiment and stage it shows, and how the run ended."""

    def __init__(self, viewer: "Viewer") -> None:
        self._viewer = viewer

    def show_run(self, result: "Result", stage: str, stage_count: int) -> None:
        from lavender_taichi.experiments.report.digest import verdict_of

        number = min(len(result.stages) + 1, stage_count)
        lines = [result.config.stem, f"Stage {number} of {stage_count}: {stage}"]
        if ending := _ENDINGS.get(result.status):
            lines += [f"The run {ending}.", *[verdict_of(result)] * (result.status == "finished")]
        self._viewer.set_caption("\n".join(lines), result.passed if ending else None)
        if result.status == "finished":
            self._viewer.update()
