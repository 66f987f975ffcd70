"""What the writer is given is what the reader returns, and bad input changes nothing."""

import json
import re
import shutil
import sys
from urllib.parse import unquote

import counting
import numpy as np
import pytest
from released import FILES

import lavender_taichi as lt
from lavender_taichi.core.extras import install_command
from lavender_taichi.recording import Recording, RecordingError, RecordingWriter

VERSION_1 = FILES / "recording"
ROWS = np.zeros((2, 3), np.float32)


@pytest.mark.parametrize("chunk_bytes", [1, 700, 2**20])
def test_steps_stay_aligned_across_partial_resets_and_chunks(tmp_path, chunk_bytes):
    counting.record(tmp_path, 23, chunk_bytes=chunk_bytes)
    recording = Recording(tmp_path)
    steps, episodes = recording.read(), recording.episodes()
    assert steps.step.shape == (23, 4)
    counting.assert_is_counted(steps)
    assert np.bincount(episodes.env).tolist() == [12, 8, 6, 5]
    assert np.bincount(episodes.env, episodes.length).tolist() == [23] * 4
    assert (episodes.marked == (episodes.end == "timeout")).all()
    assert (episodes.passed == episodes.marked & (episodes.episode % 2 == 0)).all()


def test_frames_are_stored_about_once_in_chunks_of_bounded_size(tmp_path):
    frame = np.zeros((2, 100, 100), np.uint8)
    with RecordingWriter(tmp_path, frame, n_envs=2, chunk_bytes=500_000) as writer:
        for count in range(1, 101):
            frame[:] = count  # the caller's own buffer, used again
            writer.step(None, frame)
    sizes = [file.stat().st_size for file in tmp_path.glob("*.npz")]
    assert max(sizes) < 500_000 + frame.nbytes + 3000
    assert sum(sizes) < 1.1 * 100 * frame.nbytes
    assert Recording(tmp_path).read().observation[:, 1, 5, 5].tolist() == list(range(100))


def test_marks_come_at_any_time_and_the_last_one_holds(tmp_path):
    with RecordingWriter(tmp_path, ROWS, n_envs=2, chunk_bytes=1) as writer:
        writer.mark(True)
        for _ in range(3):
            writer.step(ROWS, ROWS)
            writer.reset(ROWS, [0])
            writer.reset(ROWS + 1, [0], "again")  # no step was taken, so no episode ends
        writer.mark([False, True], [1, 0], episode=[0, 1])
        writer.mark(True, [0], episode=3)  # it never takes a step
    recording = Recording(tmp_path)
    episodes = recording.episodes()
    assert episodes.end.tolist() == ["reset", "reset", "reset", "closed"]
    assert episodes.passed.tolist() == [True, True, False, False]
    assert episodes.marked.tolist() == [True, True, False, True]
    assert recording.read().observation[:, :, 0].tolist() == [[0, 0], [1, 0], [1, 0]]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda w: w.step(ROWS[:1], {"q": ROWS}), r"action has shape \(1, 3\)"),
        (lambda w: w.step(ROWS, {"p": ROWS}), r"observation\['p'\] is new"),
        (lambda w: w.step(ROWS, {}), r"observation\['q'\] is missing"),
        (lambda w: w.step(ROWS, {"q": ROWS.astype(float)}), "would lose digits"),
        (lambda w: w.step(ROWS, {1: ROWS}), "keys must be text"),
        (lambda w: w.reset({"q": ROWS + 1}, [2]), "there are 2 environments"),
        (lambda w: w.reset({"q": ROWS + 1}, reason=""), "a reason is"),
        (lambda w: w.mark([0.5, 1]), "true or false"),
        (lambda w: w.mark(True, episode=1), "has no episode 1"),
    ],
)
def test_a_refused_call_changes_nothing(tmp_path, call, words):
    with RecordingWriter(tmp_path, {"q": ROWS}, n_envs=2) as writer:
        writer.step(ROWS, {"q": ROWS})
        with pytest.raises(lt.LavenderError, match=words):
            call(writer)
        writer.step(ROWS, {"q": ROWS})
    assert Recording(tmp_path).read().step.tolist() == [[0, 0], [1, 1]]
    assert not Recording(tmp_path).episodes().marked.any()
    with pytest.raises(lt.ConfigError, match="is closed"):
        writer.step(ROWS, {"q": ROWS})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"observation": {"q": ["a", "b"]}}, "must hold numbers"),
        ({"n_envs": 3}, r"expected \(3, 3\)"),
        ({"metadata": {"a": object()}}, "metadata must"),
        ({"subsets": {("camera",): [0]}}, "subsets names"),
    ],
)
def test_a_refused_writer_leaves_no_folder(tmp_path, options, words):
    with pytest.raises(lt.LavenderError, match=words):
        RecordingWriter(tmp_path / "new", **{"observation": ROWS, "n_envs": 2, **options})
    assert not (tmp_path / "new").exists()


def test_nothing_is_overwritten(tmp_path):
    counting.record(tmp_path, 3)
    for taken in (tmp_path, tmp_path / "recording.json"):
        with pytest.raises(RecordingError, match="never overwrites"):
            counting.record(taken, 5)
    assert len(Recording(tmp_path).read().step) == 3


def edit_header(folder, **changes):
    path = folder / "recording.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[data.index(b"frames_0") + 200] ^= 1
    path.write_bytes(data)


FIRST, SECOND = "chunk-00000000.npz", "chunk-00000001.npz"


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda f: edit_header(f, version=2), "version 2.*upgrade"),
        (lambda f: edit_header(f, n_envs=5), "do not fit the header"),
        (lambda f: edit_header(f, observation=[{}]), "damaged: it has no 'path'"),
        (lambda f: (f / "recording.json").write_text("[1"), "recording.json is damaged"),
        (lambda f: (f / "recording.json").unlink(), "is not a recording"),
        (shutil.rmtree, "is not the folder of a recording"),
        (lambda f: (f / SECOND).unlink(), f"{SECOND} is missing"),
        (lambda f: (f / SECOND).write_bytes((f / SECOND).read_bytes()[:900]), f"{SECOND} is dam"),
        (lambda f: shutil.copy(f / FIRST, f / SECOND), "a copy of chunk 0"),
        (lambda f: flip_a_bit(f / FIRST), "CRC"),
        (lambda f: np.savez(f / FIRST, number=np.array([{}])), "Object arrays"),
    ],
)
def test_damage_is_named(tmp_path, harm, words):
    harm(shutil.copytree(VERSION_1, tmp_path / "copy"))
    with pytest.raises(RecordingError, match=words):
        Recording(tmp_path / "copy").read()


@pytest.mark.parametrize("only_passed", [False, True])
def test_export_to_hdf5(tmp_path, only_passed):
    h5py = pytest.importorskip("h5py")
    count = Recording(VERSION_1).export_hdf5(tmp_path / "a.h5", only_passed=only_passed)
    expected = [
        (env, *divmod(time, env + 2))
        for time in range(7)
        for env in range(4)
        if not only_passed or (time // (env + 2) % 2 == 0 and time < 7 - 7 % (env + 2))
    ]
    with h5py.File(tmp_path / "a.h5") as file:
        env, episode, step = (file[name][:] for name in ("env", "episode", "step"))
        assert list(zip(env, episode, step, strict=True)) == expected
        np.testing.assert_array_equal(file["observation/place"], expected)
        np.testing.assert_array_equal(file["next_observation/place"], np.add(expected, [0, 0, 1]))
        np.testing.assert_array_equal(file["action"], 100 * episode + step + 1)
        rows = file["rows/camera/rgb"][:]
        assert sorted(rows) == np.flatnonzero(env % 2).tolist()
        assert (file["observation/camera/rgb"][:, 0, 0] == (16 * episode + step)[rows]).all()
        assert count == file["last"][:].sum() == len(file["episodes/env"]) == (11, 5)[only_passed]
        assert file["episodes/end"].asstr()[0] == "timeout"
        assert json.loads(file.attrs["metadata"])["intrinsics"][2] == [0, 0, 1]
    with pytest.raises(RecordingError, match="already exists"):
        Recording(VERSION_1).export_hdf5(tmp_path / "a.h5")
    with pytest.raises(RecordingError, match="cannot write"):
        Recording(VERSION_1).export_hdf5(tmp_path / "no" / "a.h5")
    assert [path.name for path in tmp_path.iterdir()] == ["a.h5"]


def test_names_stay_text(tmp_path):
    h5py = pytest.importorskip("h5py")
    names = ["../up", "a/b", "a%2Fb", ".", "..", "", "%", "a\0b", "bras levé", "x" * 300]
    tree = {name: np.full(1, k) for k, name in enumerate(names)}
    with RecordingWriter(tmp_path / "data", tree, n_envs=1) as writer:
        writer.step(tree, tree)
    recording = Recording(tmp_path / "data")
    assert list(recording.read().action) == names
    assert sorted(p.name for p in tmp_path.rglob("*")) == [FIRST, "data", "recording.json"]
    with pytest.raises(RecordingError, match="is marked"):
        recording.export_hdf5(tmp_path / "a.h5", only_passed=True)
    recording.export_hdf5(tmp_path / "a.h5")
    with h5py.File(tmp_path / "a.h5") as file:
        assert len(file["action"]) == len(names)
        for name, dataset in file["action"].items():
            given = names[dataset[0]]
            assert json.loads(dataset.attrs["path"]) == [given]
            assert unquote(name) == (given or "%")


def test_a_missing_h5py_gives_the_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(RecordingError, match=re.escape(install_command("data"))):
        Recording(VERSION_1).export_hdf5(tmp_path / "a.h5")
