"""Finds the picture that a label means, and reads its size from the header."""

import re
import struct
import warnings
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath, PureWindowsPath
from unicodedata import normalize
from urllib.parse import unquote

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from core.errors import InputError

PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm")
MAX_PIXELS = 64_000_000
MAX_SIDE_PX = 65_535
MAX_BYTES = 512 << 20


def pictures_among(files: Iterable[Path]) -> list[Path]:
    return [file for file in files if file.suffix.lower() in PICTURE_SUFFIXES]


@dataclass(frozen=True)
class Header:
    """A picture's (width, height) as stored, and its EXIF orientation, 1 to 8."""

    stored_size: tuple[int, int]
    orientation: int

    @property
    def upright_size(self) -> tuple[int, int]:
        return self.stored_size[::-1] if self.orientation >= 5 else self.stored_size

    def turn_upright(self, boxes: np.ndarray) -> np.ndarray:
        """Rows of (left, top, width, height) on the stored picture, moved to the upright one."""
        turned = boxes[:, [1, 0, 3, 2]] if self.orientation >= 5 else boxes.copy()
        for axis, mirrored in enumerate([(2, 3, 6, 7), (3, 4, 7, 8)]):
            if self.orientation in mirrored:
                turned[:, axis] = self.upright_size[axis] - turned[:, axis] - turned[:, axis + 2]
        return turned


def read_header(path: Path) -> Header:
    too_large = f"{path}: a picture may have at most {MAX_PIXELS // 10**6} megapixels, and {MAX_SIDE_PX:,} px a side"
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a picture may hold at most {MAX_BYTES >> 20} MB")
        with warnings.catch_warnings(action="ignore"), Image.open(path) as picture:
            size, orientation = picture.size, _orientation(picture)
    except Image.DecompressionBombError as error:
        raise InputError(too_large) from error
    except (UnidentifiedImageError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not a picture, or a damaged one") from error
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or 'not a picture, or a damaged one'}") from error
    if size[0] * size[1] > MAX_PIXELS or max(size) > MAX_SIDE_PX:
        raise InputError(too_large)
    return Header(size, orientation)


def _orientation(picture: Image.Image) -> int:
    # Image.getexif() would decode a whole PNG, and would also obey XMP tags, which OpenCV does not.
    exif = Image.Exif()
    with suppress(SyntaxError, struct.error):  # OpenCV, too, passes over damaged tags.
        exif.load(picture.info.get("exif", b""))
        if (orientation := exif.get(ExifTags.Base.Orientation, 1)) in range(1, 9):
            return orientation
    return 1


class PictureIndex:
    """The pictures of one set by name. Labels name them by paths of another machine, or by stem alone."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.paths = pictures_among(files)
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for path in self.paths:
            self._by_stem[_folded(path.stem)].append(path)

    def has_namesake(self, label_file: Path) -> bool:
        return _folded(label_file.stem) in self._by_stem

    def find(self, name: str, label_file: Path) -> Path:
        """The picture with the stem of `name`; among several, the one that fits `name` and `label_file` best."""
        stated = PureWindowsPath(name)  # Splits at both kinds of slash.
        if _folded(stated.stem) not in self._by_stem:
            stated = PureWindowsPath(unquote(name))  # Label Studio writes the path of a URL.
        found = self._by_stem.get(_folded(stated.stem), [])
        if not found:
            wanted = f"{stated.stem}.*" if name == label_file.name else name
            raise InputError(f"{label_file}: its picture {wanted!r} is missing; export the pictures with the labels")
        if len(found) == 1:
            return found[0]
        best, second = sorted(found, key=lambda path: _fit(path, stated, label_file), reverse=True)[:2]
        if _fit(best, stated, label_file) == _fit(second, stated, label_file):
            raise InputError(f"{label_file}: could mean {best} or {second}; rename or remove one")
        return best


def _folded(name: str) -> str:
    # Windows ignores case, and macOS stores accents as separate characters.
    return normalize("NFC", name).casefold()


def _fit(picture: Path, stated: PurePath, label_file: Path) -> tuple[int, bool, int, int]:
    same_ending = 0
    for ours, theirs in zip(reversed(picture.parts), reversed(stated.parts), strict=False):
        if _folded(ours) != _folded(theirs):
            break
        same_ending += 1
    # labels/val/1.txt and annotations/instances_val.json both mean images/val/1.jpg.
    hints = {*label_file.parent.parts, *re.split("[_.]", label_file.name)}
    folders = set(picture.parent.parts)
    return same_ending, picture.parent == label_file.parent, len(folders & hints), -len(folders - hints)
