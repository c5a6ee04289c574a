"""Reads and writes the user's files, with errors of one line."""

import os
import secrets
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from core.errors import InputError


def read_bytes(path: Path, limit_bytes: int, what: str) -> bytes:
    """`what` names the kind of file in messages, as in "lane file"."""
    try:
        with path.open("rb") as file:
            data = file.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot read the {what}: {error.strerror}") from error
    except ValueError as error:
        raise InputError(f"{str(path)!r}: cannot read the {what}: no file can have this name") from error
    if not data:
        raise InputError(f"{path}: the {what} is empty")
    if len(data) > limit_bytes:
        raise InputError(f"{path}: too large for a {what}, which holds at most {limit_bytes:,} bytes")
    return data


def write_atomically(path: Path, data: bytes) -> None:
    """After a crash or a power cut, `path` holds either its old content or all of `data`."""
    try:
        if _is_device_or_pipe(path):
            path.write_bytes(data)
        else:
            replace_file(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def check_writable(path: Path, inputs: Iterable[Path | None] = ()) -> None:
    """Refuses, before long work, an output that could not be written or that is one of `inputs`."""
    try:
        if path.is_dir():
            raise InputError(f"{path}: is a folder; name a file to write")
        if path.exists():
            if any(source and source.exists() and path.samefile(source) for source in inputs):
                raise InputError(f"{path}: is also an input and would be overwritten; name another output")
            if not os.access(path, os.W_OK):
                raise InputError(f"{path}: cannot write: the file is read-only")
        if not path.parent.is_dir():
            raise InputError(f"{path}: cannot write: there is no folder {path.parent}")
        if not _is_device_or_pipe(path):
            tempfile.TemporaryFile(dir=Path(os.path.realpath(path)).parent).close()
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from error


def _is_device_or_pipe(path: Path) -> bool:
    # A rename would put a plain file in the place of /dev/null.
    return path.exists() and not path.is_file() and not path.is_dir()


def replace_file(path: Path, data: bytes) -> None:
    """As `write_atomically`, for a plain file of our own. Raises OSError."""
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path, encoding: str | None = None) -> Iterator[IO[Any]]:
    """A file, binary without `encoding`, that takes the place of `path` once it is whole and on disk."""
    temporary = path.with_name(f".wheelset-{secrets.token_hex(8)}.tmp")
    try:
        with temporary.open("x" if encoding else "xb", encoding=encoding) as file:
            if path.exists():
                # Or a change under sudo would take the file from the group that the service reads it by.
                with suppress(OSError):
                    os.fchown(file.fileno(), (old := path.stat()).st_uid, old.st_gid)
                shutil.copymode(path, temporary)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
