"""Finds what stands before the lane: the columns in which passing traffic changes nothing."""

import cv2
import numpy as np

from core.lane import Geometry

COLUMNS, ROWS = 160, 90
_LOGARITHMS = np.log(np.arange(256, dtype=np.float32) + 30)
# A change in the logarithm that a night's noise seldom reaches.
CLEAR_CHANGE = 0.15
# A post's columns change less than this share of what the lane's do on both sides of it.
QUIET_SHARE = 0.55
# The widest thing that is taken for a post, and how far from the middle the line may go, in picture widths.
WIDEST_SHARE, REACH_SHARE = 0.25, 0.25
# The room that the line needs on each side, in the lane's largest wheels, so that a wheel on it is whole.
CLEARANCE_WHEELS = 0.5
# With fewer looks at traffic than this, a column may be quiet by chance.
LEAST_LOOKS = 20


class Posts:
    def __init__(self) -> None:
        self._changes, self._looks = np.zeros((ROWS, COLUMNS), np.float32), 0

    def add(self, before: np.ndarray, after: np.ndarray) -> None:
        """Takes two pictures between which wheels have moved."""
        first, second = (cv2.LUT(cv2.resize(each, (COLUMNS, ROWS)), _LOGARITHMS) for each in (before, after))
        change = cv2.blur(second - first, (1, 3))
        self._changes += np.abs(change - np.median(change[::4, ::4])) > CLEAR_CHANGE
        self._looks += 1

    def columns_px(self, geometry: Geometry, size_px: tuple[int, int]) -> np.ndarray:
        """Those in which the wheels are hidden."""
        columns_px = (np.arange(COLUMNS) + 0.5) * size_px[0] / COLUMNS
        middle_px = (geometry.far_ground_row_px + geometry.near_ground_row_px) / 2
        rows_px = middle_px - np.linspace(0.15, 0.5, 8)[:, None] * geometry.max_wheel_px
        rows_px = rows_px + geometry.ground_slope * (columns_px - geometry.line_column_px)
        rows = (rows_px * ROWS / size_px[1]).astype(int).clip(0, ROWS - 1)
        changes = self._changes[rows, np.arange(COLUMNS)].mean(axis=0)
        # Closing fills the dips, and leaves alone a light that falls off towards the picture's ends.
        around = cv2.morphologyEx(changes[None], cv2.MORPH_CLOSE, np.ones((1, int(WIDEST_SHARE * COLUMNS) + 1)))[0]
        return columns_px[(changes < QUIET_SHARE * around) & (self._looks >= LEAST_LOOKS)]


def clear_line_px(posts_px: np.ndarray, geometry: Geometry, width_px: int) -> float:
    """The column nearest to the middle that has room, or else the one that has most."""
    lines_px = width_px / 2 + np.round(np.linspace(-REACH_SHARE, REACH_SHARE, 81) * width_px)
    room_px = np.abs(lines_px[:, None] - posts_px).min(axis=1, initial=CLEARANCE_WHEELS * geometry.max_wheel_px)
    return float(lines_px[np.argmax(room_px - 0.1 * np.abs(lines_px - width_px / 2))])
