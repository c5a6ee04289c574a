"""Cuts the lane's rows from the working picture, at a size where the smallest wheel is a few cells wide."""

import math

import cv2
import numpy as np

from core.lane import Lane
from core.scene.edges import CELL_PX, LOG_CURVE
from core.shrink import shrunk

MIN_WHEEL_PX = 10
WIDTH_RANGE_PX = (96, 400)
BLOCK_PX = 2 * CELL_PX
# Every vehicle shows within this many of the largest wheels above the road. Higher up there are only trees and flags.
HEIGHT_IN_WHEELS = 1.9


class Thumbnail:
    """`px` is the camera's pixels to one of the thumbnail's; `cell_px` is in the camera's."""

    def __init__(self, lane: Lane) -> None:
        picture, geometry, shrink = lane.picture, lane.geometry, lane.picture.shrink
        width = np.clip(picture.width_px * MIN_WHEEL_PX / geometry.min_wheel_px, *WIDTH_RANGE_PX)
        self.width = max(1, int(min(width, picture.width_px // shrink) // BLOCK_PX)) * BLOCK_PX
        self.px = picture.width_px / self.width
        self.cell_px = self.px * CELL_PX
        ground_rows = lane.search().ground_rows_px
        assert ground_rows
        far_px, near_px = (row * shrink for row in ground_rows)
        bottom_px = min(picture.height_px, near_px + self.cell_px)
        top_px = max(0, min(far_px - HEIGHT_IN_WHEELS * geometry.max_wheel_px, bottom_px - 4 * self.cell_px))
        if lane.scale:  # Heights are measured too.
            top_px = 0
        self._rows = slice(int(top_px / shrink), int(bottom_px / shrink))
        self.height = max(1, round((bottom_px - top_px) / self.cell_px)) * CELL_PX
        self.cells = (self.height // CELL_PX, self.width // CELL_PX)
        cell_height_px = (self._rows.stop - self._rows.start) * shrink / self.cells[0]
        self.row_px, self.first_row_px = cell_height_px / CELL_PX, self._rows.start * shrink
        self.cell_columns_px = (np.arange(self.cells[1]) + 0.5) * self.cell_px
        self.cell_rows_px = self._rows.start * shrink + (np.arange(self.cells[0]) + 0.5) * cell_height_px
        # Each cell's row once the road's slope is taken out.
        self.level_rows_px = self.cell_rows_px[:, None] + geometry.ground_at_line_px(self.cell_columns_px, 0)  # type: ignore[arg-type]

    def cells_around(self, x_px: float, y_px: float, reach_px: float) -> tuple[slice, slice]:
        """The cells whose middles lie within `reach_px`, or within a cell, of a point."""
        reach = max(reach_px / self.cell_px, 1)
        row, column = (y_px - self.first_row_px) / (CELL_PX * self.row_px) - 0.5, x_px / self.cell_px - 0.5
        rows, columns = (slice(max(math.ceil(at - reach), 0), max(math.ceil(at + reach), 0)) for at in (row, column))
        return rows, columns

    def of(self, working: np.ndarray) -> np.ndarray:
        """uint8 logarithms of brightness."""
        picture = working[self._rows]
        while picture.shape[1] >= 2 * self.width and len(picture) > 1:
            picture = shrunk(picture, 2)
        # The blur evens out what bilinear shrinking leaves of fine texture, which would flicker as it moves.
        small = cv2.resize(cv2.GaussianBlur(picture, (3, 3), 0), (self.width, self.height))
        return cv2.LUT(small, LOG_CURVE)
