"""A kill, Ctrl-C, a full disk and a slow one."""

import errno
import os
import subprocess
import sys
import threading
import time
from pathlib import Path

import counting
import numpy as np
import pytest

from lavender_taichi.recording import Recording, RecordingError, RecordingWriter


def test_a_killed_recording_is_readable(tmp_path):
    program = "import counting, sys; counting.record(sys.argv[1], 10**9, chunk_bytes=2000)"
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-c", program, tmp_path]
    with subprocess.Popen(command, cwd=Path(__file__).parent, env=environment) as process:
        try:
            while not (tmp_path / "chunk-00000005.npz").exists():
                assert process.poll() is None
                time.sleep(0.01)
        finally:
            process.kill()
    recording = Recording(tmp_path)
    steps, episodes = recording.read(), recording.episodes()
    assert not recording.complete
    assert len(list(recording.chunks())) == len(list(tmp_path.glob("*.npz"))) >= 6
    counting.assert_is_counted(steps, closed=False)
    assert episodes.length.sum() == steps.step.size
    assert (episodes.end == "").sum() == (steps.end[-1] == "").sum()


@pytest.mark.parametrize("n_steps", [4, 10**9], ids=["at close", "while running"])
def test_a_full_disk_is_reported_and_spares_the_finished_chunks(tmp_path, monkeypatch, n_steps):
    savez = np.savez

    def fill_up(file, **arrays):
        if arrays["number"] == 3:
            file.write(b"PK half a chunk")
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(file, **arrays)

    monkeypatch.setattr(np, "savez", fill_up)
    with pytest.raises(RecordingError, match=r"chunk-00000003\.npz: No space left"):
        counting.record(tmp_path, n_steps, chunk_bytes=1)
    recording = Recording(tmp_path)
    assert not recording.complete
    assert len(recording.read().step) == 3
    counting.assert_is_counted(recording.read(), closed=False)
    assert len(list(tmp_path.iterdir())) == 4


def test_a_slow_disk_holds_the_run_back_and_drops_nothing(tmp_path, monkeypatch):
    savez, may_write, taken = np.savez, threading.Event(), []
    monkeypatch.setattr(np, "savez", lambda *a, **k: may_write.wait() and savez(*a, **k))

    def run():
        with RecordingWriter(tmp_path, [0], n_envs=1, chunk_bytes=1) as writer:
            for count in range(1, 31):
                writer.step([-count], [count])
                taken.append(count)

    thread, held = threading.Thread(target=run), 2  # one written, one filled
    thread.start()
    try:
        while len(taken) < held and thread.is_alive():
            time.sleep(0.01)
        thread.join(0.3)
        assert len(taken) == held
    finally:
        may_write.set()
        thread.join()
    assert Recording(tmp_path).read().next_observation[:, 0].tolist() == list(range(1, 31))


def test_ctrl_c_keeps_every_step(tmp_path):
    def run():
        with RecordingWriter(tmp_path, [0], n_envs=1) as writer:
            writer.step([0], [1])
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run()
    assert Recording(tmp_path).read().end.tolist() == [["interrupted"]]
