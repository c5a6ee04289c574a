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
# A small allowance for smear is good, but one of this size may be wrong by as much.
WHOLLY_DOUBTFUL_SMEAR = 0.2
# A wheel is measured if it scores this many times the model's threshold, and if its rings agree this well.
LEAST_SCORE, LEAST_WEIGHT = 1.0, 0.15
# A wide lens narrows the picture's ends, so a wheel this share of the width from the middle counts half, and one
# beyond the second not at all.
MIDDLE_SHARE, FURTHEST_SHARE = 0.2, 0.35
# The wheels that it takes to be sure that they are round, to tell how far from round they are, and to guess.
ROUND_WHEELS, ENOUGH_WHEELS, LEAST_WHEELS = 10, 40, 3


class PixelShape:
    def __init__(self, model: Model, camera_width_px: int) -> None:
        self._camera_width_px = camera_width_px
        self._finders = [MovingWheels(model, self._stretched(each)) for each in STRETCHES]
        self._looks, self._next_s = 0, -math.inf
        # Rows of the logarithm of the stretch that would make a wheel round, its distance from the middle in picture
        # widths, its weight, and the part of that logarithm that allows for its smear.
        self._wheels: list[tuple[float, float, float, float]] = []

    def _stretched(self, stretch: float) -> int:
        return int(np.clip(2 * round(stretch * self._camera_width_px / 2), MIN_SIDE_PX, MAX_SIDE_PX))

    def _log_stretch(self, quantile: float = 0.5) -> float:
        """In the middle of the picture. In an oblique view, wheels get narrower towards one end."""
        stretches, offsets, weights, _ = np.transpose(self._wheels)
        rises, ways = (each - each[:, None] for each in (stretches, offsets))
        trend = np.median(rises[apart] / ways[apart]) if (apart := ways > MIDDLE_SHARE).any() else 0
        return float(np.quantile(stretches - trend * offsets, quantile, weights=weights, method="inverted_cdf"))

    @property
    def width_px(self) -> int:
        if len(self._wheels) < LEAST_WHEELS:
            return self._camera_width_px
        stretch, smear = self._log_stretch(), np.median(self._wheels, axis=0)[3]
        is_square = abs(stretch) < math.log(NEARLY_ROUND) + smear**2 / WHOLLY_DOUBTFUL_SMEAR
        return self._camera_width_px if is_square else self._stretched(math.exp(stretch))

    @property
    def _is_sure(self) -> bool:
        if len(self._wheels) < ROUND_WHEELS or np.ptp(self._wheels, axis=0)[1] < FURTHEST_SHARE:
            return False
        plainly_round = max(abs(self._log_stretch(each)) for each in (0.25, 0.75)) < 0.75 * math.log(NEARLY_ROUND)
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
        self._looks += 1
        # The only vehicle of a short clip may be gone in ten frames.
        self._next_s = frame.capture_s + LOOK_EVERY_S * (len(self._wheels) >= LEAST_WHEELS)
        turn = self._looks % len(STRETCHES)
        if len(self._wheels) >= LEAST_WHEELS:
            turn = int(np.abs(np.log(STRETCHES) - self._log_stretch()).argmin())
        if not (wheels := self._measured(self._finders[turn], frame)):
            return False
        # One end of a stretched wheel can pass for a round one, so every width is tried, and the plainest wins.
        rivals = [self._measured(finder, frame) for finder in self._finders if finder is not self._finders[turn]]
        self._wheels += max(wheels, *rivals, key=lambda each: sum(weight for _, _, weight, _ in each))
        return True

    def _measured(self, finder: MovingWheels, frame: Frame) -> list[tuple[float, float, float, float]]:
        stretch, wheels = math.log(finder.width_px / self._camera_width_px), []
        for wheel in finder.search(frame)[:3]:
            offset, reach = wheel.x / finder.width_px - 0.5, 0.4 * wheel.diameter / finder.width_px
            if wheel.score >= LEAST_SCORE and abs(offset) < min(FURTHEST_SHARE, 0.5 - reach):
                wideness, smear, weight = shape_of(working_picture(frame, 1, finder.width_px), wheel)
                if weight >= LEAST_WEIGHT:
                    weight *= weight * wheel.score / (1 + (offset / MIDDLE_SHARE) ** 2)
                    wheels.append((stretch - wideness + smear, offset, weight, smear))
        return wheels
