"""Who may connect, and what they may say. Every server here is the test's own, on loopback."""

import contextlib
import http.client
import socket
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
from viewer_tools import connect, until, workshop

import lavender_taichi as lt
from lavender_taichi.viewer import Replay, Viewer, access


def ask(viewer, path="/", **headers):
    with contextlib.closing(http.client.HTTPConnection(urlsplit(viewer.url).netloc)) as connection:
        connection.request("GET", path, headers=headers)
        response = connection.getresponse()
        response.read()
        return response


def test_it_listens_on_loopback_and_leaves_stdout_alone(capsys, recwarn):
    with Viewer(workshop(), port=0) as viewer:
        assert viewer._server._listener.getsockname()[0] == "127.0.0.1"
        assert "frame-ancestors 'none'" in ask(viewer).headers["Content-Security-Policy"]
    assert capsys.readouterr() == ("", f"viewer: {viewer.url}\n")
    assert not [each for each in recwarn if "listens" in str(each.message)]
    socket.create_server(("127.0.0.1", urlsplit(viewer.url).port)).close()  # it is free again


def test_another_host_is_warned_of(monkeypatch):
    create, asked = socket.create_server, []

    def on_loopback(address, family):
        asked.append(address)
        return create(("127.0.0.1", 0))

    monkeypatch.setattr(socket, "create_server", on_loopback)
    with pytest.warns(RuntimeWarning, match="anyone who can reach"):
        Viewer(workshop(), host="0.0.0.0", port=0).close()
    assert asked == [("0.0.0.0", 0)]


def test_a_taken_port(monkeypatch):
    scene = workshop()
    with socket.create_server(("127.0.0.1", 0)) as other:
        port = other.getsockname()[1]
        with pytest.raises(lt.ConfigError, match=f"port {port} .* a free port"):
            Viewer(scene, port=port)
        monkeypatch.setattr(access, "_USUAL_PORTS", [port])
        with Viewer(scene) as viewer:
            assert urlsplit(viewer.url).port != port
            assert ask(viewer).status == 200


def test_origin_and_host_are_checked():
    from websockets.exceptions import InvalidStatus

    with Viewer(workshop(), port=0) as viewer:
        port = urlsplit(viewer.url).port
        for origin in (None, "null", "http://127.0.0.1:1", f"http://other.test:{port}"):
            with pytest.raises(InvalidStatus, match="403"):
                connect(viewer.url, origin=origin)
        # As after a stranger's name was pointed at this machine. No name is looked up.
        rebound = f"http://other.test:{port}"
        with (
            socket.create_connection(("127.0.0.1", port)) as own,
            pytest.raises(InvalidStatus, match="403"),
        ):
            connect(rebound, sock=own)
        assert ask(viewer, Host=rebound[7:]).status == 403
        assert ask(viewer, "/?websocket=ws://127.0.0.1:1").status == 403
        assert ask(viewer, Host="localhost:9000").status == 200  # as through an SSH tunnel
        assert viewer.n_tabs == 0


def test_no_public_link_can_be_asked_for(watch, monkeypatch):
    import msgspec
    import viser

    calls = []
    monkeypatch.setattr(viser.ViserServer, "request_share_url", lambda *_: calls.append("share"))
    tab = watch(workshop())
    tab.socket.send(msgspec.msgpack.encode({"type": "ShareUrlRequest"}))
    tab.sync()
    tab.viewer._server.viser._thread_executor.shutdown()
    assert calls == []


def test_bad_values_are_ignored(watch):
    scene = workshop(2)
    tab, before = watch(scene), scene.snapshot().to_bytes()
    for label in ("waist", "motor", "Environment", "Grid", "Speed", "Drag link", "Plot", ""):
        for value in (np.nan, np.inf, "no such", None, [1], {"a": 1}):
            tab.set(label, value)
        tab.send("GuiUpdate", uuid=tab.find(label)["uuid"], updates={"removed": True})
    for bad in ([np.nan, 0, 0], [0, 0, 1e300]):
        tab.move("/world/target 0", bad)
        tab.click(bad, [0, 0, -1])
        tab.drag("start", next(iter(tab.shown("bodies"))), 1, bad, bad)
    tab.move("/world/target 0", [0, 0, 1], [0, 0, 0, 0])
    tab.click([0, 0, 1], [0, 0, 0])
    for path in tab.shown("bodies"):
        for index in (None, -1, 10**6):
            tab.drag("start", path, index, [0, 0, 0], [0, 0, 1])
    tab.sync()
    assert scene.snapshot().to_bytes() == before
    assert tab.viewer.goal.value is None
    assert not tab.viewer._page.perturbation.is_active
    tab.set("Environment", 1e9)
    tab.set("Grid", False)
    tab.sync()
    assert tab.viewer.envs_idx.tolist() == [1]


def test_a_flood_of_commands_does_not_pile_up(watch):
    tab = watch(workshop())
    for k in range(500):
        tab.set("waist", k / 500)
        tab.press("Play")
    tab.set("Follow", True)
    until(lambda: tab.viewer._page._follow in tab.viewer._queue._commands.copy())
    assert len(tab.viewer._queue._commands) <= 102


def test_a_tab_that_reads_nothing_holds_nothing_up():
    scene = workshop()
    with Viewer(scene, port=0, speed=None) as viewer, connect(viewer.url, max_queue=1):
        rng, sockets = np.random.default_rng(0), viewer._server._sockets
        viewer.add_lines("heavy", lambda envs: rng.random((20_000, 2, 3)))
        (connection,) = until(lambda: list(sockets._live_connections.values()))

        def advance():
            scene.step()
            viewer.update()

        until(lambda: connection.paused, advance)  # the socket's buffers are full
        for _ in range(100):
            advance()
        assert len(sockets._broadcast_buffer.message_from_id) < 150
        assert connection.transport.get_write_buffer_size() < 2e6


def test_without_viser_it_says_what_to_install(monkeypatch, tmp_path):
    scene = workshop()
    monkeypatch.setitem(sys.modules, "viser", None)
    for start in (Viewer, lambda scene: Replay(scene, tmp_path / "run.html")):
        with pytest.raises(lt.ConfigError, match=r'pip install (-e )?"(viser|.\[viewer)'):
            start(scene)
