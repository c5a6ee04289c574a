import errno
import os

import pytest

from core.errors import InputError
from lane_app.files import check_writable, read_bytes, write_atomically


def test_read_bytes(tmp_path):
    (tmp_path / "four").write_bytes(b"1234")
    (tmp_path / "empty").touch()
    assert read_bytes(tmp_path / "four", 4, "model") == b"1234"
    for name, message in {"four": "at most 3", "empty": "empty", "gone": "No such file", ".": "directory"}.items():
        with pytest.raises(InputError, match=message):
            read_bytes(tmp_path / name, 3, "model")


def test_writing_keeps_links_and_modes(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    write_atomically(link, b"new")
    assert (real.read_bytes(), real.stat().st_mode & 0o777, link.is_symlink()) == (b"new", 0o600, True)


def test_writing_keeps_the_owner_and_group(tmp_path):
    (path := tmp_path / "lane.toml").touch(0o640)
    owners = (4321, 4322) if os.geteuid() == 0 else (os.geteuid(), max([os.getegid(), *os.getgroups()]))
    os.chown(path, *owners)
    write_atomically(path, b"new")
    assert (path.stat().st_uid, path.stat().st_gid) == owners


def test_writing_to_a_pipe_leaves_the_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(tmp_path / "pipe", b"new")
    assert os.read(reader, 9) == b"new"
    os.close(reader)


def test_a_full_disk_leaves_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "a").write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_atomically(tmp_path / "a", b"new")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_check_writable(tmp_path):
    clip = tmp_path / "clip"
    clip.touch()
    (tmp_path / "alias").hardlink_to(clip)
    check_writable(tmp_path / "new", [clip, None])
    assert not (tmp_path / "new").exists()
    for name, message in {"alias": "also an input", ".": "is a folder", "gone/new": "no folder"}.items():
        with pytest.raises(InputError, match=message):
            check_writable(tmp_path / name, [None, clip])
