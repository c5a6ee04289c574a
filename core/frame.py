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
