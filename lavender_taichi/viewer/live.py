"""A live view of a scene, in the browser."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, closing, nullcontext
from itertools import count
from time import monotonic

from lavender_taichi.core.arrays import Indices
from lavender_taichi.core.columns import Ints
from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.validation import describe, require_count
from lavender_taichi.scene import Scene
from lavender_taichi.scene.internals import internals
from lavender_taichi.viewer import access
from lavender_taichi.viewer.additions import Additions
from lavender_taichi.viewer.commands import CommandQueue, number
from lavender_taichi.viewer.controls import Widgets
from lavender_taichi.viewer.drawing import Drawing
from lavender_taichi.viewer.pace import FRAME, Pace
from lavender_taichi.viewer.page import Page
from lavender_taichi.viewer.server import Server, require_viser

PATIENCE = 10.0  # seconds that a pause or a speed outlasts the last tab, as over a reload


class Viewer(Additions):
    """Serves a page for a built scene, whose `step` then keeps time and obeys that page.

    It listens at `url`: on `host`, at `port` or else the first free one from 8080. `speed` is
    relative to real time, or None for no limit. `envs_idx` are the environments on the grid. With
    `read_only`, the page can pause and look but not change the scene. Its Reset button calls
    `on_reset`, which is `scene.reset` until you replace it.

    The page's commands, and all functions given to a viewer, run in the thread that steps. As a
    context manager, it closes when the block ends.
    """

    def __init__(
        self,
        scene: Scene,
        *,
        host: str = access.LOOPBACK,
        port: int | None = None,
        speed: float | None = 1.0,
        envs_idx: Indices = None,
        read_only: bool = False,
    ) -> None:
        require_viser()
        if speed is not None and number("speed", speed) < 1e-3:
            raise ConfigError(f"speed must be at least 0.001, or None for no limit, got {speed!r}")
        drawing = Drawing(scene, envs_idx)
        self._world = internals(scene).world
        if other := self._world.viewer:
            raise ConfigError(f"the scene has a viewer already, at {other.url}; close that first")
        self.on_reset: Callable[[], object] = scene.reset
        self._scene, self._queue, self._pace = scene, CommandQueue(), Pace(scene.dt, speed)
        self._own_speed, self._own_pause, self._last_watched = speed, False, monotonic()
        self._is_busy = self._is_closed = False
        self._free_until = 0.0  # before then, steps at full speed pass without a look at the page
        with ExitStack() as undo:
            listener = undo.enter_context(access.listen(host, port))
            self.url, self._server = access.url_of(listener), Server(listener, host)
            undo.callback(self._server.close)
            reset = None if read_only else lambda: self.on_reset()  # noqa: PLW0108
            widgets = Widgets(self._server, self._queue)
            self._page = Page(scene, drawing, widgets, self._pace, reset)
            self._page.draw(fully=True)
            undo.pop_all()
        self._world.viewer = self
        self._world.watchers.insert(0, self)
        print(f"viewer: {self.url}", file=sys.stderr, flush=True)

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def n_tabs(self) -> int:
        """How many browser tabs are connected."""
        return len(self._server.tabs)

    @property
    def envs_idx(self) -> Ints | None:
        """The environments that are shown, for getters and setters. None if there is no batch."""
        return self._page.frame().envs.copy() if self._scene.n_envs else None

    @property
    def paused(self) -> bool:
        """Whether `scene.step` waits for Play or Step. It can be set."""
        return self._pace.paused

    @paused.setter
    def paused(self, paused: bool) -> None:
        self._pace.paused = self._own_pause = bool(paused)
        self._free_until = 0.0

    def update(self) -> None:
        """Carry out the page's commands and draw, without a step."""
        self._require_open()
        self._obey()
        if not self._is_closed:
            self._page.draw(fully=True)

    def run(self, step: Callable[[], object] | None = None, n_steps: int | None = None) -> None:
        """Call `step`, by default the scene's, `n_steps` times or until the viewer is closed.

        The page's commands, pauses and single steps then come only between those calls.
        """
        self._require_open()
        if not (step is None or callable(step)):
            raise ConfigError(
                f"step must be a function, got {describe(step)}; for a count, give n_steps="
            )
        if n_steps is not None:
            require_count("n_steps", n_steps, 0, 2**62)
        for _ in count() if n_steps is None else range(n_steps):
            self._wait_for_turn()
            if self._is_closed:
                return
            self._pace.begin(1)
            before, self._is_busy = self._pace.steps, True
            try:
                (step or self._scene.step)()
            finally:
                self._is_busy = False
            self._pace.end(max(self._pace.steps - before, 1))
            self._draw_if_due()

    def close(self) -> None:
        """Free the port. The page keeps its last picture, and the scene goes on without it."""
        if not self._is_closed:
            self._is_closed, self._world.viewer = True, None
            self._world.watchers.remove(self)
            with closing(self._server):
                self._page.show_closed()

    def _around_steps(self, wanted: int, step: Callable[[int], int]) -> int:
        if wanted == 1 and monotonic() < self._free_until:
            self._pace.steps += 1
            return step(1)
        is_own_turn, pace, perturbation = not self._is_busy, self._pace, self._page.perturbation
        if is_own_turn:
            self._wait_for_turn()
            wanted = pace.begin(wanted)
        is_perturbed = perturbation is not None and perturbation.is_active
        with perturbation.applied() if perturbation and is_perturbed else nullcontext():
            taken = step(1 if is_perturbed else wanted)
        pace.steps += taken
        if is_own_turn:
            pace.end(taken)
            self._draw_if_due()
            if not (pace.speed or pace.paused or is_perturbed):
                self._free_until = monotonic() + FRAME / 2
        return taken

    def _wait_for_turn(self) -> None:
        while True:
            self._obey()
            if self._is_closed or not (seconds := self._pace.wait()):
                return
            self._pace.rest()
            self._draw_if_due()
            self._world.lock.call_unlocked(self._queue.wait, min(seconds, FRAME / 2))

    def _obey(self) -> None:
        self._free_until = 0.0
        was_busy, self._is_busy = self._is_busy, True  # a command may step, as a reset that settles
        try:
            self._queue.carry_out()
        finally:
            self._is_busy = was_busy
        pace, now = self._pace, monotonic()
        self._own_pause &= pace.paused
        if self._server.tabs:
            self._last_watched = now
        elif now > self._last_watched + PATIENCE:
            pace.paused = self._own_pause
            if pace.speed != self._own_speed:
                pace.set_speed(self._own_speed)

    def _draw_if_due(self) -> None:
        if not self._is_closed and self._pace.is_picture_due(bool(self._server.tabs)):
            self._page.draw()

    def _require_open(self) -> None:
        if self._is_closed:
            raise ConfigError("this Viewer is closed; make a new one")
