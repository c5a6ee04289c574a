"""Measures the sensor's noise and smooths it away. In poor light it would pass for something that covers the lane."""

import math

import cv2
import numpy as np
from numba import njit

from core.scene.edges import CELL_PX, CLIPPED, LOG_STEPS

# By brightness: how much the logarithm makes of one grey level, against what it does at black.
NOISE_GAIN = (0.5 ** (np.arange(256) / LOG_STEPS)).astype(np.float32)
# Shares of the cells, from the quietest up. Noise makes the two flicker nearly alike, and a vehicle does not.
QUIET_SHARE, USUAL_SHARE, EVEN_RATIO = 0.2, 0.6, 1.9
# Noise alone seldom takes a cell's excess beyond this many times the flicker of those cells.
PEAK = 0.9
# Noise follows the camera's gain with this time constant.
FOLLOW_S = 0.5
# The excess that a cell of average brightness may keep, and the most blur that is spent on getting there.
TOLERATED, MOST_BLUR_PX = 7.0, 1.8
# The thumbnail's own blur. The noise of gradients falls with the square of all blur, but an edge only with the blur.
OWN_BLUR_PX = 1.0
# The remembered lane must be able to follow a change of blur.
BLUR_PX_S = 0.3
LEVELS = 512


@njit("UniTuple(f8, 3)(u1[:, ::1], u1[:, ::1], f4[::1])", cache=True, nogil=True, error_model="numpy")
def _flicker(now: np.ndarray, before: np.ndarray, gain: np.ndarray) -> tuple[float, float, float]:
    """How much a quiet and a usual cell's gradients changed, as they would at black, and the cells' mean gain."""
    tally, count, gains = np.zeros(LEVELS, np.int64), 0, 0.0
    for y in range(1, now.shape[0] - 2, 2 * CELL_PX):
        for left in range(0, now.shape[1] - CELL_PX - 2, CELL_PX):
            light = now[y, left + 2]
            if light < CLIPPED:
                change = np.int64(0)
                for x in range(left, left + CELL_PX):
                    own = np.int64(now[y, x]) - np.int64(before[y, x])
                    change += abs(np.int64(now[y, x + 2]) - np.int64(before[y, x + 2]) - own)
                    change += abs(np.int64(now[y + 2, x]) - np.int64(before[y + 2, x]) - own)
                tally[min(int(change / gain[light]), LEVELS - 1)] += 1
                count, gains = count + 1, gains + gain[light]
    below = quiet = usual = 0
    for level in range(LEVELS):
        below += tally[level]
        quiet, usual = quiet + (below < QUIET_SHARE * count), usual + (below < USUAL_SHARE * count)
    return quiet, usual, gains / max(count, 1)


class Noise:
    def __init__(self) -> None:
        self._before: np.ndarray | None = None
        self._raw = self._blur_px = 0.0
        self._frames = 0

    @property
    def excess(self) -> float:
        """The most that what noise is left makes a black cell differ. Times NOISE_GAIN, it is that of any other."""
        return self._raw / (1 + (self._blur_px / OWN_BLUR_PX) ** 2)

    def measure(self, thumbnail: np.ndarray, elapsed_s: float) -> bool:
        """Returns whether the blur has set in all at once, so that earlier pictures cannot be compared."""
        before, self._before = self._before, thumbnail
        quiet, usual, gain = (0, 0, 0) if before is None else _flicker(thumbnail, before, NOISE_GAIN)
        if not usual:  # A repeated frame says nothing.
            return False
        is_first, self._frames = not self._frames, self._frames + 1
        if usual < min(EVEN_RATIO * quiet, LEVELS) or PEAK * quiet < self._raw:
            self._raw += (PEAK * quiet - self._raw) * (1 if is_first else elapsed_s / (elapsed_s + FOLLOW_S))
        wanted_px = min(OWN_BLUR_PX * math.sqrt(max(self._raw * gain / TOLERATED - 1, 0)), MOST_BLUR_PX)
        reach_px = math.inf if is_first else BLUR_PX_S * min(elapsed_s, 1)
        self._blur_px += min(max(wanted_px - self._blur_px, -reach_px), reach_px)
        return is_first and self._blur_px > 0.5

    def smoothed(self, thumbnail: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(thumbnail, (0, 0), self._blur_px) if self._blur_px > 0.3 else thumbnail
