"""A camera frame as the pipeline takes it."""

from dataclasses import dataclass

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


def working_picture(frame: Frame, shrink: int) -> np.ndarray:
    """The frame with each side divided by `shrink`, a power of two, and with black at 0 and white at 255."""
    # Imported only now, so that video can be opened, and refused, before any kernel is compiled.
    from core.shrink import shrunk

    return frame.luma if shrink == 1 and not frame.limited_range else shrunk(frame.luma, shrink, frame.limited_range)
