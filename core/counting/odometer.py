"""How far the traffic on the counting line has moved. A place on a vehicle is the reading as it crosses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from core.counting.sighting import Sighting
from core.counting.tracks import Track, follows
from core.lane import Lane

# The speed follows the steps with this time constant, which rides out a repeated or a dropped frame.
SPEED_LAG_S = 0.12
# A step that no vehicle could change to is believed once it has been measured this many frames running.
STUBBORN_FRAMES = 3
# How far a step may be off, as a share: taken from wheels, from the body behind them, or assumed.
WHEEL_DRIFT, BODY_DRIFT, COASTING_DRIFT = 0.003, 0.06, 0.25
# The same for a way that was taken from the speeds at its two ends.
BRIDGE_DRIFT = 0.025
# A wheel that the picture's edge cuts is found too far inside. From this many diameters in, it is whole.
WHOLE = 0.5
# The way that such a wheel can lose as it leaves, in the lane's largest wheels. That shows only over a time in which
# the speed cannot have changed.
CUT_WHEEL_SLIP, BRIEF_S = 0.15, 0.4


@dataclass
class _Bridge:
    """A stretch without a whole wheel in view: the speed before it, its way and time, and the speeds after it."""

    speed_px_s: float
    way_px: float = 0.0
    time_s: float = 0.0
    doubt_px: float = 0.0
    speeds_px_s: list[float] = field(default_factory=list)


class Odometer:
    def __init__(self, lane: Lane) -> None:
        self._geometry = lane.geometry
        self.reading_px = self.speed_px_s = self.step_px = self.step_doubt_px = 0.0
        # Whether the last step was measured; if not, the speed was assumed to hold.
        self.measured = False
        self._doubts = STUBBORN_FRAMES
        self._width_px = lane.picture.width_px
        self._bridge: _Bridge | None = None
        self._on_wheels = False

    def restart(self) -> None:
        """The next vehicle owes nothing to the last one's speed."""
        self._doubts, self._bridge, self._on_wheels = STUBBORN_FRAMES, None, False

    def place_of(self, x_px: float) -> float:
        return self.reading_px - (x_px - self._geometry.line_column_px)

    def update(self, sighting: Sighting, tracks: Sequence[Track], elapsed_s: float, wary: bool) -> None:
        """`tracks` are those on the vehicle at the line. With `wary`, other traffic may be measured in its place."""
        whole_px = self._wheel_step(tracks, WHOLE)
        step_px = self._wheel_step(tracks, -math.inf) if whole_px is None else whole_px
        if step_px is None:
            step_px = self._body_step(sighting, self.speed_px_s * elapsed_s, wary)
        self.measured = step_px is not None
        self.step_px = self.speed_px_s * elapsed_s if step_px is None else step_px
        self.reading_px += self.step_px
        share = WHEEL_DRIFT if whole_px is not None else BODY_DRIFT if self.measured else COASTING_DRIFT
        self.step_doubt_px = abs(self.step_px) * share
        self._span_the_gap(whole_px is not None, elapsed_s)
        if self.measured:
            share = 1 if self._doubts >= STUBBORN_FRAMES else elapsed_s / (elapsed_s + SPEED_LAG_S)
            self.speed_px_s += share * (self.step_px / elapsed_s - self.speed_px_s)
            self._doubts = 0

    def _span_the_gap(self, on_wheels: bool, elapsed_s: float) -> None:
        """Between wheels only the body can be measured, which is further from the lens and moves less. If the speeds
        before and after explain that way but for this, they give it better.
        """
        if self._on_wheels and not on_wheels:
            self._bridge = _Bridge(self.speed_px_s)
        self._on_wheels, bridge = on_wheels, self._bridge
        if bridge is None:
            return
        if not on_wheels:
            bridge.way_px, bridge.time_s = bridge.way_px + self.step_px, bridge.time_s + elapsed_s
            bridge.doubt_px += self.step_doubt_px
            return
        bridge.speeds_px_s.append(self.step_px / elapsed_s)
        if len(bridge.speeds_px_s) == 2:
            way_px, self._bridge = (bridge.speed_px_s + sum(bridge.speeds_px_s) / 2) / 2 * bridge.time_s, None
            is_brief = bridge.time_s < BRIEF_S
            slack_px = 0.2 * abs(bridge.way_px) + is_brief * CUT_WHEEL_SLIP * self._geometry.max_wheel_px
            if bridge.way_px and way_px / bridge.way_px > 0.99 and abs(way_px - bridge.way_px) < slack_px:
                self.reading_px += way_px - bridge.way_px
                self.step_doubt_px -= max(bridge.doubt_px - BRIDGE_DRIFT * abs(way_px), 0)

    def _wheel_step(self, tracks: Sequence[Track], margin: float) -> float | None:
        """From the wheels that were this many diameters inside the picture. Spacings are measured in their plane."""
        total = weight = 0.0
        for track in tracks:
            if track.hits > 2 and (step_px := track.seen_step_px) is not None:
                room_px = self._width_px / 2 - abs(track.x_px - step_px / 2 - self._width_px / 2) - abs(step_px) / 2
                if room_px > margin * track.diameter_px:
                    vote = min(track.hits, 8) * track.diameter_px * min(track.quality, 4) + 1e-9
                    total, weight = total + vote * step_px, weight + vote
        return total / weight if weight else None

    def _body_step(self, sighting: Sighting, expected_px: float, wary: bool) -> float | None:
        line_px, wheel_px = self._geometry.line_column_px, self._geometry.min_wheel_px
        reach_px = min(2 * wheel_px, sighting.width_px / 5)
        near = (line_px - reach_px, line_px + reach_px)
        held = sighting.any_between(sighting.held, *near)
        if held and not sighting.any_between(sighting.changed, *near):
            return 0.0
        measured = float(sighting.at(sighting.steps_px, line_px))
        # With nothing known to stand there, a sudden halt is the background behind a vehicle that has gone.
        if math.isnan(measured) or (not held and abs(measured) < 0.3 * abs(expected_px)):
            return None
        if wary and abs(measured - expected_px) > 0.2 * abs(expected_px) + 0.04 * wheel_px:
            return None
        if self._doubts < STUBBORN_FRAMES and not follows(measured, expected_px, wheel_px):
            self._doubts += 1
            return None
        return measured
