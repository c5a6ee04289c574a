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
    """Boxes are float rows of (left, top, width, height), in pixels of the upright picture."""

    path: Path
    set_name: str
    wheels: np.ndarray = field(default_factory=no_boxes)
    # Regions that count as neither wheel nor background, such as other traffic or cargo.
    ignored: np.ndarray = field(default_factory=no_boxes)
    # Photos of one run share a camera and a background, so a split must keep them together.
    run: str | None = None


def read_grey(path: Path) -> np.ndarray:
    """The upright picture as uint8 (rows, columns)."""
    read_header(path)  # A small file can unpack to gigabytes.
    try:
        encoded = np.fromfile(path, np.uint8)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    grey = cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE)
    if grey is None:
        raise InputError(f"{path}: not a picture, or a damaged one")
    return grey
