"""Finds moving wheels in a picture of which nothing is known yet."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from calibration.geometry.posts import Posts
from core.detection.merge import Wheel
from core.detection.model import Model
from core.detection.scanner import Scanner
from core.detection.search import MIN_WHEEL_PX, Search
from core.frame import Frame, working_picture

# A wheel under this share of the picture's width is too far away to be this lane's.
SMALLEST_SHARE = 1 / 64
# Scores in multiples of the model's threshold: the least that counts, and the most that one wheel is given.
FAINTEST, SCORE_CAP = 0.6, 3.0
# Slow wheels are looked for again once they have moved this far, in diameters, or after this long.
WORTHWHILE_STEP, LONGEST_WAIT_S = 0.15, 0.13


def _has_changed(difference: np.ndarray, wheel: Wheel) -> bool:
    x, y, reach = wheel.x, wheel.y, 0.4 * wheel.diameter
    inside = difference[max(int(y - reach), 0) : int(y + reach) + 1, max(int(x - reach), 0) : int(x + reach) + 1]
    return cv2.countNonZero(inside) > 0.1 * inside.size


class MovingWheels:
    def __init__(self, model: Model, width_px: int) -> None:
        """Wheels are found in, and given in pixels of, the picture scaled to this width."""
        self._model, self.width_px = model, width_px
        self.posts = Posts()
        self._scanner: Scanner | None = None
        self._before: np.ndarray | None = None
        self._shrink, self._least_px, self._top_px = 1, 0.0, 0.0
        self._last: tuple[float, list[Wheel]] = (-math.inf, [])
        self._wait_s = 0.0

    def narrow(self, diameters_px: Sequence[float], ground_rows_px: Sequence[float]) -> None:
        """Leaves out wheels so much smaller or higher than these that they are not even the next lane's."""
        self._least_px = min(0.6 * min(diameters_px), max(diameters_px) / 3)
        self._top_px = min(ground_rows_px) - 1.3 * max(diameters_px)
        self._scanner = None

    def _plan(self, height: int, width: int) -> Scanner:
        least_px = min(max(1.2 * MIN_WHEEL_PX, width * SMALLEST_SHARE, self._least_px), height / 2)
        shrink = 1 << max(0, math.floor(math.log2(least_px * 1.4 / self._model.window.wheel_px)))
        if shrink != self._shrink:
            self._shrink, self._before = shrink, None
        search = Search(least_px / shrink, 1.1 * height / shrink, ground_rows_px=(self._top_px / shrink, math.inf))
        return Scanner(self._model, (height // shrink, width // shrink), search)

    def find(self, frame: Frame) -> list[Wheel]:
        """Searches as often as the wheels' pace calls for."""
        return [] if frame.capture_s < self._last[0] + self._wait_s else self.search(frame)

    def search(self, frame: Frame) -> list[Wheel]:
        """Wheels that differ from the picture at the last search. A frame that hardly does is not searched."""
        scanner = self._scanner = self._scanner or self._plan(len(frame.luma), self.width_px)
        working = working_picture(frame, self._shrink, self.width_px)
        smooth, before = cv2.blur(working, (3, 3)), self._before
        if before is None:
            self._before = smooth
            return []
        # Scaled to the same mean, so that an exposure step is no change.
        gain = np.median((smooth[::8, ::8] + 1.0) / (before[::8, ::8] + 1.0))
        change = cv2.absdiff(smooth, cv2.convertScaleAbs(before, alpha=float(gain)))
        _, difference = cv2.threshold(change, 4 + cv2.mean(smooth)[0] / 25, 1, cv2.THRESH_BINARY)
        if not scanner.levels or cv2.countNonZero(difference) <= 0.8 * scanner.levels[0].diameter_px ** 2:
            self._wait_s = 0
            return []
        self._before, shrink, unit_score = smooth, self._shrink, max(self._model.min_score, 1.0)
        wheels = [
            Wheel(wheel.x * shrink, wheel.y * shrink, wheel.diameter * shrink, min(wheel.score / unit_score, SCORE_CAP))
            for wheel in scanner.find(working, FAINTEST * unit_score)
            if _has_changed(difference, wheel)
        ]
        self._pace(frame.capture_s, wheels)
        if any(wheel.score >= 1 for wheel in wheels):
            self.posts.add(before, smooth)
        return wheels

    def _pace(self, capture_s: float, wheels: list[Wheel]) -> None:
        (last_s, last), self._last = self._last, (capture_s, wheels)
        if wheels and last:
            step = max(min(abs(wheel.x - other.x) for other in last) / wheel.diameter for wheel in wheels[:2])
            self._wait_s = min(0.7 * (capture_s - last_s) * WORTHWHILE_STEP / max(step, 1e-3), LONGEST_WAIT_S)
