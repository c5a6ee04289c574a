"""Makes a frame rate and rising capture times out of what a file states."""

import statistics
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import SupportsFloat

MIN_FPS = 0.5
MAX_FPS = 500.0
ASSUMED_FPS = 25.0
# Recorders that wait for motion leave real gaps of minutes. A longer one is a clock that was set.
MAX_GAP_S = 3600.0
# A live stamp that runs further ahead of its arrival has jumped. A frame later than the network explains follows a gap.
MAX_LEAD_S, MAX_JITTER_S = 2.0, 0.25


def frame_rate(stated_rates: Iterable[SupportsFloat | None], stamps_s: Sequence[float]) -> float | None:
    """The first stated rate that is possible and near the pace of the stamps; failing that, their pace."""
    steps_s = [later - earlier for earlier, later in pairwise(sorted(set(stamps_s)))]
    pace = 1 / statistics.median(steps_s) if steps_s else 0.0
    possible = [float(rate) for rate in stated_rates if rate and MIN_FPS <= float(rate) <= MAX_FPS]
    if MIN_FPS <= pace <= MAX_FPS:
        return next((rate for rate in possible if 2 / 3 < rate / pace < 3 / 2), pace)
    return next(iter(possible), None)


def live_rate(stamps_s: Sequence[float | None], arrivals_s: Sequence[float]) -> float:
    """From a camera's first frames: by their stamps, or else by their arrivals. The very first may have waited."""
    span_s = arrivals_s[-1] - arrivals_s[1] if len(arrivals_s) > 2 else 0.0
    pace = (len(arrivals_s) - 2) / span_s if span_s > 0 else 0.0
    # A few frames in quick succession are a backlog, and no rate.
    believed = MIN_FPS <= pace <= (MAX_FPS if span_s > 0.5 else 65)
    return frame_rate([], [each for each in stamps_s if each is not None]) or (pace if believed else ASSUMED_FPS)


class CaptureClock:
    """Follows the stamps from 0, and steps by a frame period over those that are missing or wrong."""

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._last_s = -self._period_s
        self._origin_s: float | None = None

    def advance(self, stamp_s: float | None, next_stamp_s: float | None) -> float:
        """The next frame's stamp tells one stray stamp from a clock that has jumped for good."""
        estimate_s = self._last_s + self._period_s
        own_s, next_s = self._plausible(stamp_s), self._plausible(next_stamp_s)
        if own_s is not None and (next_s is None or next_s >= own_s):
            self._last_s = own_s
        elif next_s is not None:
            self._last_s = min(estimate_s, (self._last_s + next_s) / 2)
        else:
            self._last_s = estimate_s
            if stamp_s is not None:
                self._origin_s = stamp_s - estimate_s
        return self._last_s

    def _plausible(self, stamp_s: float | None) -> float | None:
        if stamp_s is None or self._origin_s is None:
            return None
        capture_s = stamp_s - self._origin_s
        # Some recorders write equal stamps one tick apart, to get them past the muxer.
        return capture_s if self._period_s / 20 < capture_s - self._last_s <= MAX_GAP_S else None


class LiveClock:
    """Rising capture times from 0 for a camera: by its stamps where they are sound, else by smoothed arrivals.

    `restamped` says that the last frame's stamp was wrong, or was missing after one that was not.
    """

    def __init__(self, fps: float) -> None:
        self._period_s = 1 / fps
        self._capture_s = self._ahead_s = 0.0
        self._last: tuple[float | None, float] | None = None
        self.restamped = False

    def advance(self, stamp_s: float | None, arrival_s: float) -> float:
        last, self._last = self._last, (stamp_s, arrival_s)
        if last is None:
            return 0.0
        waited_s = arrival_s - last[1]
        step_s = stamp_s - last[0] if stamp_s is not None and last[0] is not None else 0.0
        is_sound = self._period_s / 20 < step_s < waited_s + MAX_LEAD_S
        self.restamped = not is_sound and last[0] is not None
        if is_sound:
            self._period_s += 0.05 * (min(step_s, 2 * self._period_s) - self._period_s)
            self._ahead_s = 0.0
        elif (late_s := waited_s - self._period_s - self._ahead_s) > max(MAX_JITTER_S, 2 * self._period_s):
            step_s, self._ahead_s = self._period_s + late_s, 0.0
            self._period_s *= 1.2  # In case the camera has slowed down for good.
        else:
            step_s = max(self._period_s + 0.1 * late_s, 0.6 * self._period_s)
            self._ahead_s += step_s - waited_s
            self._period_s = max(self._period_s + 0.01 * max(late_s, -4 * self._period_s), 1 / MAX_FPS)
        self._capture_s += step_s
        return self._capture_s
