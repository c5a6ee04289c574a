"""A photo and what is known of the wheels in it."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from calibration.datasets.pictures import read_header
from core.errors import InputError


def no_boxes() -> np.ndarray:
    return np.zeros((0, 4))


@dataclass(frozen=True, eq=False)
class Photo:
    """Boxes are float rows of (left, top, width, height), in pixels of the picture that `grey` gives."""

    path: Path
    set_name: str
    wheels: np.ndarray = field(default_factory=no_boxes)
    # Regions that count as neither wheel nor background, such as other traffic or cargo.
    ignored: np.ndarray = field(default_factory=no_boxes)
    # Photos of one run share a camera and a background, so a split must keep them together.
    run: str | None = None
    # The (width, height) that undoes an export's stretch, if it has one.
    size: tuple[int, int] | None = None

    def grey(self) -> np.ndarray:
        """uint8 (rows, columns): upright, and in its true shape."""
        grey = read_grey(self.path)
        if self.size is None:
            return grey
        # In two steps, as OpenCV averages over areas only if neither side grows.
        shrunk = cv2.resize(grey, np.minimum(self.size, grey.shape[::-1]).tolist(), interpolation=cv2.INTER_AREA)
        return cv2.resize(shrunk, self.size, interpolation=cv2.INTER_CUBIC)


def read_grey(path: Path) -> np.ndarray:
    """The upright picture as uint8 (rows, columns). For a photo with boxes, use `Photo.grey`."""
    read_header(path)  # A small file can unpack to gigabytes.
    try:
        encoded = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    grey = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise InputError(f"{path}: not a picture, or a damaged one")
    return grey
