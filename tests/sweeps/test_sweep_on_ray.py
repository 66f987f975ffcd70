"""A sweep on a real Ray instance, which listens on loopback only and contacts nothing else."""

import ipaddress
import os
import secrets
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import pytest
from sweep_files import (
    ENDLESS,
    ENVIRONMENT,
    height_after,
    interruptible,
    lavender,
    points_in,
    processes_in,
    save,
    wait_for,
)

from lavender_taichi.core.extras import install_command
from lavender_taichi.recording import Recording

SWEEP = [sys.executable, "-m", "lavender_taichi", "sweep"]
needs_ray = pytest.mark.skipif(
    not (find_spec("ray") and sys.platform == "linux"), reason="needs Linux and the extra [cluster]"
)


@pytest.fixture(scope="module")
def cluster():
    # Not `tmp_path`, which is too long for the name of a socket.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        environment = ENVIRONMENT | {
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # or it looks for its address on the network
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": folder,
        }
        with subprocess.Popen(
            [sys.executable, Path(__file__).parents[1] / "support" / "ray_head.py", folder],
            env=environment | {"TMPDIR": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        ) as head:
            try:
                yield head.stdout.readline().strip(), environment, head.pid, Path(folder)
                head.communicate(timeout=60)
            finally:
                with suppress(ProcessLookupError):
                    os.killpg(head.pid, signal.SIGKILL)


def addresses_of(session):
    """Both ends of each TCP and UDP socket that the processes of a session hold."""
    held = set()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.getsid(int(process.name)) == session:
                held |= {str(link.readlink()) for link in (process / "fd").iterdir()}
    for table in [*Path("/proc/net").glob("tcp*"), *Path("/proc/net").glob("udp*")]:
        for columns in map(str.split, table.read_text().splitlines()[1:]):
            ends = columns[1:2] if columns[2].endswith(":0000") else columns[1:3]
            for end in ends if f"socket:[{columns[9]}]" in held else ():
                raw = bytes.fromhex(end.split(":")[0])
                address = ipaddress.ip_address(
                    b"".join(raw[k : k + 4][::-1] for k in range(0, len(raw), 4))
                )
                yield getattr(address, "ipv4_mapped", None) or address


@needs_ray
@pytest.mark.slow
def test_ray_gives_the_same_results_as_local_processes(cluster, tmp_path, capsys):
    study = save(tmp_path, "record: {observe: [time]}\nsweep: {grid: {stages.0.steps: [20, 40]}}")
    here, there = tmp_path / "here", tmp_path / "there"
    address, environment, session, nodes_disk = cluster
    assert address.startswith("127.0.0.1:")
    done = subprocess.run(
        [*SWEEP, study, "--out", there, "--ray", address, "--json"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )
    assert {address.is_loopback for address in addresses_of(session)} == {True}
    assert not list(nodes_disk.glob("lavender-point-*"))
    assert done.returncode == 1, done.stderr
    assert done.stdout == (there / "table.json").read_text()
    assert lavender(capsys, "sweep", study, "--out", here, "--jobs", 2)[0] == 1
    assert points_in(there) == points_in(here)
    point = points_in(there)[1]
    assert point["metrics"]["stages.0.height"]["worst"] == height_after(40)
    run = there / point["folder"] / "run"
    assert str(nodes_disk) in (run / "run.json").read_text()
    assert Recording(run / "recording").read().step.shape == (40, 2)


@needs_ray
@pytest.mark.slow
def test_ctrl_c_leaves_nothing_on_the_cluster(cluster, tmp_path):
    address, environment, _, nodes_disk = cluster
    flags = ["--out", tmp_path / "out", "--ray", address, "--point", ENDLESS % 1]
    with interruptible([*SWEEP, save(tmp_path), *flags], env=environment) as sweep:
        try:
            (log,) = wait_for(lambda: list(nodes_disk.glob("lavender-point-*/log.txt")))
            (worker,) = wait_for(lambda: processes_in(log.parent))
            sweep.send_signal(signal.SIGINT)
            assert sweep.wait(120) == 130
        finally:
            sweep.kill()
    wait_for(lambda: not Path("/proc", str(worker)).exists())
    assert not log.parent.exists()
    assert points_in(tmp_path / "out")[0]["status"] == "pending"


@needs_ray
def test_a_wrong_address_is_refused_at_once(tmp_path, capsys):
    study = save(tmp_path, "sweep: {grid: {seed: [1]}}")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        for address, words in [
            (f"127.0.0.1:{deaf.getsockname()[1]}", "nothing answers there"),
            ("127.0.0.1", "expected HOST:PORT"),
        ]:
            status, _, errors = lavender(capsys, "sweep", study, "--ray", address)
            assert status == 2
            assert words in errors


def test_a_missing_ray_gives_the_install_command(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "ray", None)
    study = save(tmp_path, "sweep: {grid: {seed: [1]}}")
    status, _, errors = lavender(capsys, "sweep", study, "--ray", "127.0.0.1:1")
    assert status == 2
    assert install_command("cluster") in errors
