import sys
from threading import Timer

import pytest

from lavender_taichi.core.files import decode, replacing, write_whole


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
def test_a_failure_leaves_the_old_file_and_no_draft(tmp_path, error):
    write_whole(tmp_path / "kept", b"old")
    with pytest.raises(error), replacing(tmp_path / "kept") as file:  # noqa: PT012
        file.write(b"new")
        raise error
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"kept": b"old"}


def test_two_writers_of_one_file_do_not_mix(tmp_path):
    path = tmp_path / ("x" * 255)
    with replacing(path) as outer:
        outer.write(b"first")
        write_whole(path, b"second")
        assert path.read_bytes() == b"second"
    assert path.read_bytes() == b"first"


def test_a_file_is_replaced_although_someone_is_reading_it(tmp_path):
    write_whole(tmp_path / "kept", b"old")
    Timer(0.2, (tmp_path / "kept").open("rb").close).start()
    write_whole(tmp_path / "kept", b"new")
    assert (tmp_path / "kept").read_bytes() == b"new"


@pytest.mark.skipif(sys.platform == "win32", reason="making a link needs a privilege")
def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to("real")
    write_whole(tmp_path / "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_an_empty_text_is_decoded_without_a_complaint(encoding, caplog):
    assert decode("".encode(encoding)) == ""
    assert caplog.messages == []
