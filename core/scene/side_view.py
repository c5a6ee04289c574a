"""Joins slices of the picture at the counting line into one side view of a vehicle, with its axles marked."""

import cv2
import numpy as np

from core.counting.axles import Verdict
from core.lane import Lane

HEIGHT_PX = 160
# A vehicle longer than this many picture heights loses its far end, which bounds the memory.
MAX_LENGTH = 40


class SideView:
    def __init__(self, lane: Lane) -> None:
        self._zoom = HEIGHT_PX / lane.picture.height_px
        self._width = max(2, round(lane.picture.width_px * self._zoom))
        self._line = round(lane.geometry.line_column_px * self._zoom)
        self._canvas = np.zeros((HEIGHT_PX, 2 * MAX_LENGTH * HEIGHT_PX), np.uint8)
        self._origin_px: float | None = None
        self._used = (0, 0)

    def _column(self, place_px: float) -> int:
        return self._canvas.shape[1] // 2 - round((place_px - (self._origin_px or 0)) * self._zoom)

    def add(self, grey: np.ndarray, reading_px: float, step_px: float) -> None:
        """Takes a frame of the passage, at the odometer's reading. The first gives the nose's surroundings too."""
        small = cv2.resize(grey, (self._width, HEIGHT_PX), interpolation=cv2.INTER_AREA)
        first = self._origin_px is None
        if first:
            self._origin_px, self._canvas[:] = reading_px, 0
        at = self._column(reading_px)
        reach = self._width if first else round(abs(step_px) * self._zoom) + 1
        # All that has yet to cross is pasted too, so that the last frame gives the tail's surroundings.
        before, after = (self._width, reach) if step_px > 0 else (reach, self._width)
        left, right = min(before, self._line, at), min(after, self._width - self._line, self._canvas.shape[1] - at)
        if left >= 0 and right >= 0:
            self._canvas[:, at - left : at + right] = small[:, self._line - left : self._line + right]
            self._used = (
                (at - left, at + right) if first else (min(self._used[0], at - left), max(self._used[1], at + right))
            )

    def clear(self) -> None:
        self._origin_px, self._used = None, (0, 0)

    def marked(self, verdict: Verdict) -> np.ndarray:
        """The view in BGR, with a ring on each axle: amber if raised."""
        first, last = self._used
        picture = cv2.cvtColor(self._canvas[:, first : max(last, first + 1)], cv2.COLOR_GRAY2BGR)
        for position, axle in enumerate(verdict.axles, 1):
            centre = (self._column(axle.place_px) - first, round(axle.centre_row_px * self._zoom))
            ink = (0, 190, 255) if position in verdict.raised_positions else (80, 220, 80)
            cv2.circle(picture, centre, round(axle.diameter_px * self._zoom / 2), ink, 2, cv2.LINE_AA)
        return picture
