"""A viser server behind our own checks. No other module uses viser's private names."""

import asyncio
import logging
import math
import socket
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent import futures
from contextlib import asynccontextmanager, contextmanager, suppress
from http import HTTPStatus
from importlib.util import find_spec
from types import SimpleNamespace
from typing import Any

from lavender_taichi.core.errors import ConfigError
from lavender_taichi.core.extras import install_command
from lavender_taichi.viewer import access
from lavender_taichi.viewer.commands import number

# It is given a tab's number and the fields of its message, in the server's thread. It may correct
# the fields, and says whether the other tabs are to see them.
Receiver = Callable[[int, dict[str, Any]], bool]

_LONGEST_MESSAGE = 2**16  # bytes, from a page
_SHARED = ("GuiUpdateMessage", "TransformControlsUpdateMessage")
_LONGEST_DELIVERY = 5.0  # seconds that closing waits for a slow tab
_starting = threading.Lock()
_log = logging.getLogger("lavender_taichi.viewer")
_log.addHandler(logging.NullHandler())  # a refused or broken connection is not the user's concern


def require_viser() -> None:
    if find_spec("viser") is None:
        raise ConfigError(f"the viewer and replays need viser: {install_command('viewer')}")


class Server:
    """Without a listener it has no socket, and serves only to write a replay."""

    def __init__(self, listener: socket.socket | None = None, host: str = access.LOOPBACK) -> None:
        import viser

        self._listener, self._host, self._guarded = listener, host, False
        self._receivers: dict[tuple[str, str], Receiver] = {}
        self._ready = threading.Event()
        with _starting, _quiet(), self._own_listening():
            self.viser = viser.ViserServer(access.LOOPBACK, 0, verbose=False)
        self._sockets = vars(self.viser)["_websock_server"]
        if not (self._guarded and hasattr(self._sockets, "_handle_incoming_message")):
            self.close()
            raise ConfigError(
                f"the viewer cannot guard viser {viser.__version__}: {install_command('viewer')}"
            )
        # All else that a page can ask of viser ends here: a public link, uploads, any attribute.
        self._share = self._sockets._handle_incoming_message
        self._sockets._handle_incoming_message = self._receive
        self._ready.set()

    @property
    def tabs(self) -> set[int]:
        return set(self._sockets._live_connections.copy())

    def on_input(self, handle: Any, receiver: Receiver) -> None:
        self._receivers["GuiUpdateMessage", handle._impl.uuid] = receiver

    def on_move(self, node: str, receiver: Receiver) -> None:
        self._receivers["TransformControlsUpdateMessage", node] = receiver

    def on_drag(self, handle: Any, receiver: Receiver) -> None:
        handle.on_drag("left", modifier="cmd/ctrl")(lambda event: None)
        self._receivers["SceneNodeDragMessage", handle.name] = receiver

    def on_click(self, receiver: Receiver) -> None:
        self.viser.scene.on_click()(lambda event: None)
        self._receivers["ScenePointerMessage", ""] = receiver

    def keep_field_of_view(self, angle: float) -> None:
        """Each tab sees at least this angle both ways, whatever the shape of its window."""
        from viser._messages import SetCameraFovMessage

        def receive(tab: int, fields: dict[str, Any]) -> bool:
            width, height, fov = (
                number(key, fields[key]) for key in ("image_width", "image_height", "fov")
            )
            wanted = 2 * math.atan(math.tan(angle / 2) * max(height / max(width, 1), 1))
            if abs(fov - wanted) > 0.01 and (state := self._sockets._client_state_from_id.get(tab)):
                state.message_buffer.push(SetCameraFovMessage(wanted))
            return False

        self._receivers["ViewerCameraMessage", ""] = receive

    def update(self, node: str, props: dict[str, Any]) -> None:
        """One message for all of them. It replaces any like it that a tab has yet to take."""
        from viser._messages import SceneNodeUpdateMessage

        self._sockets.queue_message(SceneNodeUpdateMessage(node, props))

    def move_cameras(self, position: Any, look_at: Any) -> None:
        from viser import _messages

        for tab in self._sockets._client_state_from_id.copy().values():
            tab.message_buffer.push(_messages.SetCameraPositionMessage(tuple(position)))
            tab.message_buffer.push(_messages.SetCameraLookAtMessage(tuple(look_at)))

    def deliver(self) -> None:
        """Wait until the tabs have all that was sent, which `close` would otherwise drop."""
        sent = self._sockets._broadcast_buffer

        async def reach_tabs() -> None:
            last = sent.message_counter - 1
            while any(sent.generator_cursors.get(tab, -1) < last for tab in self.tabs):
                await asyncio.sleep(0.01)
            tabs = list(self._sockets._live_connections.values())
            pongs = await asyncio.gather(*(tab.ping() for tab in tabs), return_exceptions=True)
            await asyncio.gather(*filter(asyncio.isfuture, pongs), return_exceptions=True)

        if self.tabs:
            waiting = asyncio.run_coroutine_threadsafe(reach_tabs(), sent.event_loop)
            with suppress(futures.TimeoutError):
                waiting.result(_LONGEST_DELIVERY)
            waiting.cancel()

    def close(self) -> None:
        self._ready.set()
        with _quiet():
            self.viser.stop()

    async def _receive(self, tab: int, message: Any) -> None:
        kind, fields = type(message).__name__, vars(message)
        subject = fields.get("uuid", fields.get("name", ""))
        receiver = self._receivers.get((kind, subject)) if isinstance(subject, str) else None
        try:
            if receiver and receiver(tab, fields) and kind in _SHARED:
                await self._share(tab, message)
        except ConfigError as error:
            _log.info("ignored a message from a page: %s", error)

    @contextmanager
    def _own_listening(self) -> Iterator[None]:
        """viser has no setting for its socket or its handshake, so this stands in as it starts."""
        from websockets.asyncio import server as library

        serve: Any = library.serve

        def stand_in(handler: Any, *address: Any, **options: Any) -> Any:
            if not handler.__module__.startswith("viser."):
                return serve(handler, *address, **options)
            self._guarded = True
            if self._listener is None:
                return _nowhere()
            options |= {
                "process_request": self._checked(options["process_request"]),
                "max_size": _LONGEST_MESSAGE,
                "close_timeout": 0.5,
                "open_timeout": 3,  # closing waits for the sockets that a browser opens in advance
                "logger": _log,
            }
            return serve(handler, sock=self._listener, **options)

        vars(library)["serve"] = stand_in
        try:
            yield
        finally:
            vars(library)["serve"] = serve

    def _checked(self, answer: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        async def check(connection: Any, request: Any) -> Any:
            while not self._ready.is_set():
                await asyncio.sleep(0.01)
            if reason := access.refusal(request, self._host):
                return connection.respond(HTTPStatus.FORBIDDEN, reason + "\n")
            if page := answer(connection, request):
                page.headers.update(access.page_headers(request))
            return page

        return check


@asynccontextmanager
async def _nowhere() -> AsyncIterator[Any]:
    yield SimpleNamespace(server=SimpleNamespace(sockets=()))


@contextmanager
def _quiet() -> Iterator[None]:
    """viser prints banners on stdout, where results go."""
    import rich

    console = rich.get_console()
    before, console.quiet = console.quiet, True
    try:
        yield
    finally:
        console.quiet = before
