"""Lists and reads the files of a data folder, within limits."""

import os
from pathlib import Path

from core.errors import InputError

MAX_FILES = 500_000
# For a COCO file, which holds a whole set, and for the others, which hold one picture's boxes or the classes' names.
MAX_SET_BYTES, MAX_LABEL_BYTES = 256 << 20, 1 << 20

# Masks share their names with the photos, and archives made on a Mac bring a shadow of every file.
_SKIPPED_FOLDERS = {"masks", "segmentationclass", "segmentationobject", "__macosx"}


def files_under(folder: Path) -> list[Path]:
    """Every file at any depth, sorted, without hidden files and masks."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}") from error

    files: list[Path] = []
    visited: set[Path] = set()
    for parent, folders, names in os.walk(folder, onerror=refuse, followlinks=True):
        here = Path(parent)
        if here.resolve() in visited:  # A link may lead back up.
            folders.clear()
            continue
        visited.add(here.resolve())
        folders[:] = sorted(name for name in folders if name[0] != "." and name.lower() not in _SKIPPED_FOLDERS)
        files += (here / name for name in names if name[0] != ".")
        if len(files) > MAX_FILES:
            raise InputError(f"{folder}: holds more than {MAX_FILES:,} files; name a smaller folder")
    return sorted(files)


def read_label_bytes(path: Path, limit_bytes: int = MAX_LABEL_BYTES) -> bytes:
    if len(data := read_start(path, limit_bytes + 1)) > limit_bytes:
        raise InputError(f"{path}: such a label file may hold at most {limit_bytes >> 20} MB")
    return data


def read_start(path: Path, count_bytes: int = 1 << 16) -> bytes:
    """Enough to tell what kind of file it is."""
    try:
        with path.open("rb") as file:
            return file.read(count_bytes)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
