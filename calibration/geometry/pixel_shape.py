"""Finds from passing wheels, which are round, how wide a picture would be with square pixels."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from calibration.geometry.moving_wheels import MovingWheels
from calibration.geometry.roundness import shape_of
from core.detection.model import Model
from core.frame import Frame, working_picture
from core.lane import MAX_SIDE_PX, MIN_SIDE_PX

# The detector misses wheels that are far from round, so it is shown the picture at these widths in turn.
STRETCHES = (1.0, 2.0, 0.68, 1.42)
LOOK_EVERY_S = 0.1
# Wheels this near to round are left so. A lens, a high pole and a slow shutter change their shape by less.
NEARLY_ROUND = 1.17
# A wheel is measured if it scores this many times the model's threshold, and if its rings agree this well.
LEAST_SCORE, LEAST_AGREEMENT = 1.0, 0.15
# A wide lens narrows the picture's ends, so a wheel this share of the width from the middle counts half, and one
# beyond the second not at all.
MIDDLE_SHARE, FURTHEST_SHARE = 0.2, 0.35
# The wheels that it takes to be sure that they are round, to tell how far from round they are, and to guess.
ROUND_WHEELS, ENOUGH_WHEELS, LEAST_WHEELS = 10, 40, 3


class PixelShape:
    def __init__(self, model: Model, camera_width_px: int) -> None:
        self._camera_width_px = camera_width_px
        self._finders = [MovingWheels(model, self._stretched(each)) for each in STRETCHES]
        self._turn, self._next_s = 0, -math.inf
        # Rows of the logarithm of the stretch that would make a wheel round, its distance from the middle in picture
        # widths, and its weight.
        self._wheels: list[tuple[float, float, float]] = []

    def _stretched(self, stretch: float) -> int:
        return int(np.clip(2 * round(stretch * self._camera_width_px / 2), MIN_SIDE_PX, MAX_SIDE_PX))

    def _log_stretch(self, quantile: float = 0.5) -> float:
        """In the middle of the picture. In an oblique view, wheels get narrower towards one end."""
        stretches, offsets, weights = np.transpose(self._wheels)
        rises, ways = (each - each[:, None] for each in (stretches, offsets))
        trend = np.median(rises[apart] / ways[apart]) if (apart := ways > MIDDLE_SHARE).any() else 0
        return float(np.quantile(stretches - trend * offsets, quantile, weights=weights, method="inverted_cdf"))

    @property
    def width_px(self) -> int:
        if len(self._wheels) < LEAST_WHEELS or abs(self._log_stretch()) < math.log(NEARLY_ROUND):
            return self._camera_width_px
        return self._stretched(math.exp(self._log_stretch()))

    @property
    def _is_sure(self) -> bool:
        if len(self._wheels) < ROUND_WHEELS or np.ptp(self._wheels, axis=0)[1] < FURTHEST_SHARE:
            return False
        plainly_round = max(abs(self._log_stretch(each)) for each in (0.2, 0.8)) < math.log(NEARLY_ROUND) / 2
        return plainly_round or len(self._wheels) >= ENOUGH_WHEELS

    def while_square(self, frames: Iterable[Frame]) -> Iterator[Frame]:
        """Passes the frames on, until their pixels are surely not square."""
        frames = iter(frames)
        for frame in frames:
            yield frame
            if frame.capture_s >= self._next_s and self._look(frame) and self._is_sure:
                break
        if self.width_px == self._camera_width_px:
            yield from frames

    def _look(self, frame: Frame) -> bool:
        """Whether a wheel was measured."""
        finder, before = self._finders[self._turn], len(self._wheels)
        # The only vehicle of a short clip may be gone in ten frames.
        self._next_s = frame.capture_s + LOOK_EVERY_S * (before >= LEAST_WHEELS)
        for wheel in finder.find(frame)[:3]:
            stretch, offset = math.log(finder.width_px / self._camera_width_px), wheel.x / finder.width_px - 0.5
            if wheel.score < LEAST_SCORE or abs(offset) > min(
                FURTHEST_SHARE, 0.5 - 0.4 * wheel.diameter / finder.width_px
            ):
                continue
            shape, agreement = shape_of(working_picture(frame, 1, finder.width_px), wheel)
            if agreement >= LEAST_AGREEMENT:
                self._wheels.append((stretch - shape, offset, agreement / (1 + (offset / MIDDLE_SHARE) ** 2)))
        if len(self._wheels) > before:
            self._turn = int(np.abs(np.log(STRETCHES) - self._wheels[before][0]).argmin())
        else:
            self._turn = (self._turn + 1) % len(STRETCHES)
        return len(self._wheels) > before
