"""A run as one HTML file, which plays with no Python and no network."""

import html
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.files import write_whole
from lavender_taichi.core.paths import expanded
from lavender_taichi.core.validation import describe, suggest
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer.access import OFFLINE_POLICY
from lavender_taichi.viewer.canvas import Canvas, Picture
from lavender_taichi.viewer.commands import label, number
from lavender_taichi.viewer.drawing import Drawing
from lavender_taichi.viewer.server import Server, require_viser

MOST_BYTES = 2**26  # of kept pictures. Beyond that, every other one is dropped
_BYTES_PER_ARRAY = 300  # besides its numbers


class Replay:
    """Records a built scene as it steps, for `close` to write as one HTML file at `path`.

    `fps` is frames in a simulated second, `envs_idx` the environments on the grid, and `overlays`
    any of "contacts", "forces", "sites", "collision shapes" and "rays". As a context manager, it
    closes when the block ends.
    """

    def __init__(
        self,
        scene: Scene,
        path: str | Path,
        *,
        fps: float = 30,
        envs_idx: Indices = None,
        overlays: Sequence[str] | None = None,
    ) -> None:
        require_viser()
        if not 0.001 <= number("fps", fps) <= 1000:
            raise ConfigError(f"fps must be from 0.001 to 1000, got {fps!r}")
        self._path, self._drawing = _writable(path), Drawing(scene, envs_idx)
        layers = self._drawing.overlays.layers
        is_one = isinstance(overlays, str) or not isinstance(overlays, Iterable | None)
        names: list[Any] = [overlays] if is_one else list(overlays or ())
        for name in names:
            if not (isinstance(name, str) and name in layers):
                raise ConfigError(f"there is no overlay {describe(name)}; {suggest(name, layers)}")
        self._scene, self._dt, self._layers = scene, scene.dt, [layers[name] for name in names]
        self._stride, self._steps, self._bytes = max(1, round(1 / fps / scene.dt)), 0, 0
        self._pictures: list[tuple[int, Picture]] = []
        self._view = self._drawing.view(self._drawing.frame(0, grid=True))
        self._is_closed = False
        internals(scene).world.watchers.append(self)

    def __enter__(self) -> "Replay":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop recording and write the file. If writing fails, it can be called again."""
        if self in internals(self._scene).world.watchers:
            internals(self._scene).world.watchers.remove(self)
            if not self._drawing.simulation.runtime.replaced:
                self._take()
        if not self._is_closed:
            page = self._page()
            with _explained(self._path):
                write_whole(self._path, page.encode())
            self._is_closed, self._pictures = True, []

    def _around_steps(self, wanted: int, step: Callable[[int], int]) -> int:
        """A picture is taken before its steps, so that it shows a reset or a new pose."""
        if self._steps % self._stride == 0:
            self._take()
        taken = step(min(wanted, self._stride - self._steps % self._stride))
        self._steps += taken
        return taken

    def _take(self) -> None:
        frame = self._drawing.frame(0, grid=True)
        picture = self._drawing.picture(frame)
        for layer in self._layers:
            picture |= layer(frame)
        if self._pictures:  # what has not changed is kept once
            _share(picture, self._pictures[-1][1])
        self._pictures.append((self._steps, picture))
        self._bytes += _size(picture)
        if self._bytes > MOST_BYTES and self._steps and self._steps % (2 * self._stride) == 0:
            self._stride *= 2
            self._pictures = [each for each in self._pictures if each[0] % self._stride == 0]
            self._bytes = sum(_size(picture) for _, picture in self._pictures)

    def _page(self) -> str:
        server = Server()
        try:
            canvas = Canvas(server, self._scene)
            canvas.aim(*self._view)
            recording = server.viser.get_scene_serializer()
            ends = [*(steps for steps, _ in self._pictures[1:]), self._steps + self._stride]
            for (steps, picture), end in zip(self._pictures, ends, strict=False):
                canvas.show(picture)
                recording.insert_sleep((end - steps) * self._dt)
            page = recording.as_html()
        finally:
            server.close()
        head = (
            f'<meta http-equiv="Content-Security-Policy" content="{OFFLINE_POLICY}">'
            f"<title>{html.escape(label(self._scene.name))}</title>"
        )
        return re.sub("<title>.*?</title>", lambda match: head, page, count=1)


def _share(picture: Picture, earlier: Picture) -> None:
    for node in picture.keys() & earlier.keys():
        for key, values in picture[node].items():
            if np.array_equal(values, earlier[node][key]):
                picture[node][key] = earlier[node][key]


def _size(picture: Picture) -> int:
    return sum(v.nbytes + _BYTES_PER_ARRAY for props in picture.values() for v in props.values())


def _writable(given: str | Path) -> Path:
    """Found out now, and not after the run."""
    if not isinstance(given, str | os.PathLike):
        raise ConfigError(f"a replay needs the path of a file, got {describe(given)}")
    path = expanded(given, Path.cwd())
    if path.suffix.lower() not in (".html", ".htm") or os.path.isdir(path):  # noqa: PTH112
        raise ConfigError(f"a replay is one file whose name ends in .html, got {str(given)!r}")
    with _explained(path), tempfile.TemporaryFile(dir=path.parent):
        return path


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = "make that folder first" if isinstance(error, FileNotFoundError) else error.strerror
        raise ConfigError(
            f"cannot write the replay {path.name} in {path.parent}: {cause}"
        ) from error
