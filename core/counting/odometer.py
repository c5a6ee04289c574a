"""How far the traffic on the counting line has moved. A place on a vehicle is the reading as it crosses."""

import math
from collections.abc import Sequence

from core.counting.sighting import Sighting
from core.counting.tracks import Track, follows
from core.lane import Lane

# The speed follows the steps with this time constant, which rides out a repeated or a dropped frame.
SPEED_LAG_S = 0.12
# A step that no vehicle could change to is believed once it has been measured this many frames running.
STUBBORN_FRAMES = 3
# How far a step may be off, as a share: taken from wheels, from the body behind them, or assumed.
WHEEL_DRIFT, BODY_DRIFT, COASTING_DRIFT = 0.003, 0.06, 0.25


class Odometer:
    def __init__(self, lane: Lane) -> None:
        self._geometry = lane.geometry
        self.reading_px = self.speed_px_s = self.step_px = self.step_doubt_px = 0.0
        # Whether the last step was measured; if not, the speed was assumed to hold.
        self.measured = False
        self._doubts = STUBBORN_FRAMES

    def restart(self) -> None:
        """The next vehicle owes nothing to the last one's speed."""
        self._doubts = STUBBORN_FRAMES

    def place_of(self, x_px: float) -> float:
        return self.reading_px - (x_px - self._geometry.line_column_px)

    def update(self, sighting: Sighting, tracks: Sequence[Track], elapsed_s: float) -> None:
        """`tracks` are those on the vehicle at the line."""
        step_px = self._step(sighting, tracks, self.speed_px_s * elapsed_s)
        self.measured = step_px is not None
        self.step_px = self.speed_px_s * elapsed_s if step_px is None else step_px
        self.reading_px += self.step_px
        share = WHEEL_DRIFT if any(track.seen_step_px is not None for track in tracks) else BODY_DRIFT
        self.step_doubt_px = abs(self.step_px) * (share if self.measured else COASTING_DRIFT)
        if self.measured:
            share = 1 if self._doubts >= STUBBORN_FRAMES else elapsed_s / (elapsed_s + SPEED_LAG_S)
            self.speed_px_s += share * (self.step_px / elapsed_s - self.speed_px_s)
            self._doubts = 0

    def _step(self, sighting: Sighting, tracks: Sequence[Track], expected_px: float) -> float | None:
        line_px, wheel_px = self._geometry.line_column_px, self._geometry.min_wheel_px
        # Wheels first: spacings are measured in their plane, and the body behind them moves less.
        votes = [(track.seen_step_px, min(track.hits, 8) * track.diameter_px) for track in tracks if track.hits > 2]
        if weight := sum(weight for step, weight in votes if step is not None):
            return sum(step * weight for step, weight in votes if step is not None) / weight
        reach_px = min(2 * wheel_px, sighting.width_px / 5)
        near = (line_px - reach_px, line_px + reach_px)
        held = sighting.any_between(sighting.held, *near)
        if held and not sighting.any_between(sighting.changed, *near):
            return 0.0
        measured = float(sighting.at(sighting.steps_px, line_px))
        # With nothing known to stand there, a sudden halt is the background behind a vehicle that has gone.
        if math.isnan(measured) or (not held and abs(measured) < 0.3 * abs(expected_px)):
            return None
        if self._doubts < STUBBORN_FRAMES and not follows(measured, expected_px, wheel_px):
            self._doubts += 1
            return None
        return measured
