"""Finds the top of whatever hides the remembered lane, in the columns around the counting line."""

import cv2
import numpy as np
from numba import njit

from core.lane import Lane
from core.scene.columns import LOG_LEVELS
from core.scene.thumbnail import COLUMNS, Thumbnail

# Rows of the outline's picture to the smallest wheel, which makes a row about 2 cm.
ROWS_A_WHEEL = 24
# A row is hidden if its edges differ from the remembered ones by this much, in the logarithm: more than noise does.
# A white roof against the sky differs by little more.
HIDDEN = 0.045


@njit("f4[::1](f4[:, ::1])", cache=True, nogil=True)
def _tops(difference: np.ndarray) -> np.ndarray:
    """For each column, the first row at which the difference steps and stays: a roof's edge. A speck does not stay,
    and a change of light does not step. 0 if the very first rows are hidden.
    """
    rows, columns = difference.shape
    tops = np.full(columns, rows, np.float32)
    for x in range(columns):
        for y in range(rows - 6):
            above, step = difference[max(y - 2, 0), x], difference[y + 1, x] - difference[max(y - 1, 0), x]
            stays = np.abs(difference[y + 1 : y + 7, x] - above).mean() > HIDDEN
            if (abs(step) > HIDDEN and stays) or (y == 0 and abs(above) > 3 * HIDDEN):
                # The edge lies where the difference is half-way.
                after = abs(difference[y + 2, x] - difference[y, x]) > abs(step)
                tops[x] = y + 1 + after if y > 1 else 0
                break
    return tops


class Roof:
    def __init__(self, lane: Lane, thumbnail: Thumbnail) -> None:
        geometry, shrink = lane.geometry, lane.picture.shrink
        rows = min(round(geometry.far_ground_row_px / shrink), lane.picture.height_px // shrink)
        left_px, right_px = thumbnail.left_px, thumbnail.left_px + thumbnail.width_px
        self._crop = (slice(rows), slice(round(left_px / shrink), round(right_px / shrink)))
        self._size = (COLUMNS, max(min(rows, round(ROWS_A_WHEEL * rows * shrink / geometry.min_wheel_px)), 8))
        self._row_px = rows * shrink / self._size[1]
        self._memory: np.ndarray | None = None

    def rows_px(self, working: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """The outline's row in each column. `shares` says how far each column's memory is to follow the picture."""
        now = cv2.LUT(cv2.resize(cv2.blur(working[self._crop], (3, 1)), self._size), LOG_LEVELS)
        if self._memory is None:
            self._memory = now.copy()
        difference = now - self._memory
        self._memory += shares * difference
        # The exposure may have changed since.
        return _tops(difference - np.median(difference[:4])) * self._row_px
