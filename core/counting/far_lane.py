"""Notices traffic in the next lane, which fills the gaps between this lane's vehicles."""

import math
from collections.abc import Sequence

from core.counting.axles import SURE
from core.counting.sighting import Outlook
from core.counting.tracks import Track

# It is taken to be in view for this long after the last sign of it.
IN_VIEW_S = 2.0
# A vehicle's far wheels move at no less than this share of the speed of its near ones, where its roof is in view.
FAR_SIDE = 0.55
# Cargo rides further from the lens than the wheels, and seems this much slower at most.
CARGO_LAG = 0.17
# The quality that a wheel in the next lane has, and a spare or a tank's end seldom.
PLAIN_WHEEL = 5.0
SMALL = 0.5
# A vehicle's speed stays near its own mean over this long: within a share of it, or so many wheels a second.
MEAN_OVER_S, SPEED_SHARE, SPEED_WHEELS = 0.5, 0.3, 0.55
# From this mean speed, in wheels a second, it cannot be going the other way a moment later.
CANNOT_TURN = 3.0


def _same_pace(speed: float, other: float, slack: float) -> bool:
    return abs(speed - other) < slack * max(abs(speed), abs(other))


class FarLane:
    """`is_tracked` if a far vehicle and its speed are known; `is_busy` also if something just moves there."""

    def __init__(self) -> None:
        self.is_tracked = self.is_busy = False
        # When a wheel was last seen that cannot even be on the far side of this lane's vehicle.
        self.other_vehicle_s = -math.inf
        self._tracked_s = self._busy_s = -math.inf
        self._speed_px_s = self._mean_px_s = 0.0
        self._foreign_frames = 0

    def moves_at(self, speed_px_s: float, slack: float) -> bool:
        return self.is_tracked and _same_pace(speed_px_s, self._speed_px_s, slack)

    def _has_turned(self, speed_px_s: float, wheel_px: float) -> bool:
        return speed_px_s * self._mean_px_s < 0 and abs(self._mean_px_s) > CANNOT_TURN * wheel_px

    def note_wheels(self, far: Sequence[Track], own: Sequence[Track], outlook: Outlook, unshaded: bool) -> None:
        """Looks for good wheels beyond the lane that do not ride on this lane's vehicle."""
        # Where that vehicle's shadow has ended, two wheels far smaller than its own need not be plain.
        small = [track for track in far if outlook.wheel and track.diameter_px < SMALL * outlook.wheel.diameter]
        plain = SURE if unshaded and len(small) >= 2 else PLAIN_WHEEL
        speeds = [track.speed_px_s or 0 for track in own] + [outlook.speed_px_s] * outlook.has_crossed
        for track in far:
            speed_px_s, wheel = track.speed_px_s or 0, outlook.wheel
            if not track.side or abs(speed_px_s) <= track.diameter_px or track.quality < SURE:
                continue
            # Cargo stands higher than its vehicle's wheels reach.
            too_low = outlook.casts_shadow and wheel and track.shape_px[1] > wheel.y - wheel.diameter / 2
            keeps_pace = any(_same_pace(speed_px_s, other, CARGO_LAG) for other in speeds)
            if not keeps_pace or (too_low and track.quality > plain):
                self._tracked_s, self._speed_px_s = track.last_seen_s, speed_px_s
                if not any(FAR_SIDE < speed_px_s / (other or math.inf) < 1 + CARGO_LAG for other in speeds):
                    self.other_vehicle_s = track.last_seen_s

    def note_frame(
        self, now_s: float, elapsed_s: float, outlook: Outlook, foreign: bool, unshaded: bool, on_wheels: bool
    ) -> None:
        """`foreign` if a stretch of the picture moves unlike this lane's vehicle; `unshaded` if the line has only just
        lost that vehicle's shadow; `on_wheels` if one of its wheels is in view.
        """
        # One frame is not enough: a jolt of the camera looks the same.
        self._foreign_frames = self._foreign_frames + 1 if foreign else 0
        if self._foreign_frames >= 3:
            self._busy_s = now_s
        speed_px_s, share = outlook.speed_px_s, elapsed_s / (elapsed_s + MEAN_OVER_S) if outlook.has_crossed else 1
        self._mean_px_s += share * (speed_px_s - self._mean_px_s)
        if outlook.wheel and (unshaded or (not on_wheels and self._has_turned(speed_px_s, outlook.wheel.diameter))):
            # No vehicle brakes so hard: the odometer has slipped onto another.
            slack_px_s = max(SPEED_SHARE * abs(self._mean_px_s), SPEED_WHEELS * outlook.wheel.diameter)
            if abs(speed_px_s - self._mean_px_s) > slack_px_s:
                self._tracked_s, self._speed_px_s = now_s, speed_px_s
        self.is_tracked = now_s - self._tracked_s <= IN_VIEW_S
        self.is_busy = self.is_tracked or now_s - self._busy_s <= IN_VIEW_S
