"""Measures how far things moved along the lane between two pictures, separately for each block of columns."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from core.scene.correlation import STRONG, correlate
from core.scene.thumbnail import BLOCK_PX

# A normalised correlation counts as a measure from the first value. Perspective lowers it on real vehicles, so it
# also does from the second, if it beats every other step by the third.
GOOD_FIT, LEAST_FIT, LEAD = 0.45, 0.2, 1.4
# Added to the energies, so that a few stray edges cannot fit perfectly.
ENERGY_FLOOR = 6.0 * STRONG**2
# How much a step near the expected one is favoured. Tandems and ribbed sides fit at several steps.
FAVOUR = 0.25
# The weight of all blocks in each one's step, which carries it across a blank side.
EVERYWHERE = 0.03


@dataclass(frozen=True)
class Steps:
    """By block, in thumbnail pixels: the step of the surroundings (NaN if unknown), and whether the block's own
    edges moved by it.
    """

    px: np.ndarray
    own: np.ndarray
    # 1 where the block and its neighbours fit the expected step, −1 another, −2 only one far from it, else 0.
    keeping_pace: np.ndarray


@njit(cache=True, nogil=True, error_model="numpy")
def _fits(volume: np.ndarray, weights: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The normalised correlation at each step, with the blocks added to `sums` (3, steps) by their weights."""
    for block in range(len(weights)):
        if weights[block]:
            for part in range(3):
                for step in range(sums.shape[1]):
                    sums[part, step] += weights[block] * volume[part, block, step]
    fits, whole = np.empty(sums.shape[1], np.float32), sums[1, sums.shape[1] // 2] + np.float32(1)
    for step in range(len(fits)):
        # A long step leaves little overlap, in which a chance fit is easy.
        overlap = np.sqrt(np.sqrt(sums[1, step] / whole))
        fits[step] = sums[0, step] / (np.sqrt(sums[1, step] * sums[2, step]) + np.float32(ENERGY_FLOOR)) * overlap
    return fits


@njit(
    "Tuple((f8[::1], b1[::1], i8[::1]))(f4[:, :, ::1], f4[:, ::1], f4[:, ::1], f8, f8)",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _steps(
    volume: np.ndarray, pooling: np.ndarray, neighbours: np.ndarray, expected_px: float, least_fit: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    _, blocks, count = volume.shape
    steps_px, own, keeping_pace = np.full(blocks, np.nan), np.zeros(blocks, np.bool_), np.zeros(blocks, np.int64)
    everywhere, favour, reach = np.zeros((3, count), np.float32), np.empty(count, np.float32), count // 2
    _fits(volume, np.full(blocks, EVERYWHERE, np.float32), everywhere)
    for index in range(count):
        favour[index] = 1 + FAVOUR * np.exp(
            -min(((index - reach - expected_px) / (2 + 0.25 * abs(expected_px))) ** 2, 9)
        )
    for block in range(blocks):
        fits = _fits(volume, pooling[block], everywhere.copy())
        local = _fits(volume, neighbours[block], np.zeros((3, count), np.float32))
        best, best_fit, best_local, in_step, near_step, rival = 1, -1.0, 0.0, 0.0, 0.0, 0.0
        for index in range(1, count - 1):
            if fits[index] * favour[index] > best_fit:
                best, best_fit = index, fits[index] * favour[index]
        for index in range(count):
            best_local = max(best_local, local[index])
            if abs(index - best) > 3:
                rival = max(rival, fits[index] * favour[index])
            off_px = abs(index - reach - expected_px)
            if off_px < 1 + 0.15 * abs(expected_px):
                in_step = max(in_step, local[index])
            if off_px < 1.5 + 0.45 * abs(expected_px):
                near_step = max(near_step, local[index])
        if best_local > GOOD_FIT:
            keeping_pace[block] = 1 if in_step > 0.7 * best_local else -1 if near_step > 0.7 * best_local else -2
        left, peak, right = fits[best - 1], fits[best], fits[best + 1]
        if peak > least_fit and (peak > GOOD_FIT or best_fit > LEAD * rival):
            steps_px[block] = best - reach + min(max((right - left) / (2 * max(2 * peak - left - right, 1e-6)), -1), 1)
            product, energy = volume[0, block, best], volume[1, block, best]
            # A change of exposure, too, gives edges that fit at a step of nearly nothing.
            own[block] = product > 0.6 * peak * energy and energy > ENERGY_FLOOR / 3 and abs(steps_px[block]) > 0.5
    return steps_px, own, keeping_pace


class MotionMeter:
    def __init__(self, width: int, wheel_px: float) -> None:
        """`wheel_px` is the largest wheel. Steps are pooled over about two of them to each side."""
        blocks = np.arange(width // BLOCK_PX)
        distances = np.abs(blocks[:, None] - blocks)
        self._pooling = np.maximum(1 - distances * BLOCK_PX / wheel_px / 2.5, 0).astype(np.float32)
        self._neighbours = (distances <= 1).astype(np.float32)
        self._width, self._wheel_px = width, wheel_px
        self.unknown = Steps(np.full(len(blocks), np.nan), np.zeros(len(blocks), bool), np.zeros(len(blocks), int))

    def measure(
        self, now: np.ndarray, before: np.ndarray, elapsed_s: float, expected_px: float, least_fit: float = LEAST_FIT
    ) -> Steps:
        # 45 wheels a second is about 170 km/h; twice that, because a recorder may drop a frame without saying so.
        reach = int(min(0.7 * self._width, 4 + 90 * self._wheel_px * elapsed_s))
        volume = correlate(now, before, BLOCK_PX, reach)
        return Steps(*_steps(volume, self._pooling, self._neighbours, expected_px, least_fit))
