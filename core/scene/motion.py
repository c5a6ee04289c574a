"""Measures how far things moved along the lane between two pictures, separately for each block of columns."""

from dataclasses import dataclass

import numpy as np

from core.scene.edges import STRONG, correlate
from core.scene.thumbnail import BLOCK_PX

# A normalised correlation counts as a measure from the first value. Perspective lowers it on real vehicles, so it
# also does from the second, if it beats every other step by the third.
GOOD_FIT, LEAST_FIT, LEAD = 0.45, 0.2, 1.4
# Added to the energies, so that a few stray edges cannot fit perfectly.
ENERGY_FLOOR = 6.0 * STRONG**2
# How much a step near the expected one is favoured. Tandems and ribbed sides fit at several steps.
FAVOUR = 0.25


@dataclass(frozen=True)
class Steps:
    """By block, in thumbnail pixels: the step of the surroundings (NaN if unknown), and whether the block's own
    edges moved by it.
    """

    px: np.ndarray
    own: np.ndarray
    # 1 where the block and its neighbours fit the expected step, −1 where they fit only another, else 0.
    keeping_pace: np.ndarray


def _fits(volume: np.ndarray) -> np.ndarray:
    product, energy_now, energy_before = volume
    # A long step leaves little overlap, in which a chance fit is easy.
    overlap = energy_now / (energy_now[:, energy_now.shape[1] // 2, None] + 1)
    return product / (np.sqrt(energy_now * energy_before) + ENERGY_FLOOR) * np.sqrt(np.sqrt(overlap))


class MotionMeter:
    def __init__(self, width: int, wheel_px: float) -> None:
        """`wheel_px` is the largest wheel. Steps are pooled over about two of them to each side."""
        blocks = np.arange(width // BLOCK_PX)
        distances = np.abs(blocks[:, None] - blocks) * BLOCK_PX / wheel_px
        self._pooling = (np.maximum(1 - distances / 2.5, 0) + 0.03).astype(np.float32)
        self._neighbours = (np.abs(blocks[:, None] - blocks) <= 1).astype(np.float32)
        self._blocks = blocks
        self._width, self._wheel_px = width, wheel_px
        self.unknown = Steps(np.full(len(blocks), np.nan), np.zeros(len(blocks), bool), np.zeros(len(blocks), int))

    def measure(
        self, now: np.ndarray, before: np.ndarray, elapsed_s: float, expected_px: float, least_fit: float = LEAST_FIT
    ) -> Steps:
        # 45 wheels a second is about 170 km/h; twice that, because a recorder may drop a frame without saying so.
        reach = int(min(0.7 * self._width, 4 + 90 * self._wheel_px * elapsed_s))
        volume = correlate(now, before, BLOCK_PX, reach)
        fits, steps = _fits(self._pooling @ volume), np.arange(-reach, reach + 1)
        favour = 1 + FAVOUR * np.exp(-(((steps - expected_px) / (2 + 0.25 * abs(expected_px))) ** 2))
        favoured = fits * favour
        best = np.argmax(favoured[:, 1:-1], axis=1) + 1
        rival = favoured.max(axis=1, where=np.abs(steps - steps[best, None]) > 3, initial=0)
        left, peak, right = (fits[self._blocks, best + side] for side in (-1, 0, 1))
        fraction = np.clip((right - left) / (2 * np.maximum(2 * peak - left - right, 1e-6)), -1, 1)
        found = (peak > least_fit) & ((peak > GOOD_FIT) | (favoured[self._blocks, best] > LEAD * rival))
        own_product, own_energy = volume[0, self._blocks, best], volume[1, self._blocks, best]
        own = found & (own_product > 0.6 * peak * own_energy) & (own_energy > ENERGY_FLOOR / 3)
        # A change of exposure, too, gives edges that fit at a step of nearly nothing.
        own &= np.abs(steps[best] + fraction) > 0.5

        local = _fits(self._neighbours @ volume)
        in_step = local.max(axis=1, where=np.abs(steps - expected_px) < 0.6 + 0.15 * abs(expected_px), initial=0)
        best_local = local.max(axis=1)
        keeping_pace = np.where(in_step > 0.7 * best_local, 1, -1) * (best_local > GOOD_FIT)
        return Steps(np.where(found, steps[best] + fraction, np.nan), own, keeping_pace)
