"""A camera frame as the pipeline takes it."""

from dataclasses import dataclass

import cv2
import numpy as np


@dataclass(frozen=True, slots=True)
class Frame:
    """An upright grey picture and the time at which it was taken.

    `luma` is uint8 (rows, columns) and may be a read-only view of the decoder's own plane.
    With `limited_range`, black is 16 and white 235; the pipeline stretches that after shrinking, where it is cheap.
    """

    luma: np.ndarray
    capture_s: float
    limited_range: bool = False
    # Parts of the picture may be stale or made up, because data was lost.
    damaged: bool = False


def halved(picture: np.ndarray) -> np.ndarray:
    """Means of 2×2 pixels. An odd last row or column is dropped, which keeps OpenCV on its fast path."""
    rows, columns = picture.shape[0] // 2, picture.shape[1] // 2
    return cv2.resize(picture[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)


def working_picture(frame: Frame, shrink: int) -> np.ndarray:
    """The frame with each side divided by `shrink`, a power of two, and with black at 0 and white at 255."""
    picture = frame.luma
    for _ in range(shrink.bit_length() - 1):
        picture = halved(picture)
    return cv2.addWeighted(picture, 255 / 219, picture, 0, -16 * 255 / 219) if frame.limited_range else picture
