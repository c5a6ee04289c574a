"""Notices when part of a vehicle may have gone by without enough looks: too fast, in lost frames, or unsearched."""

import math

from core.counting.sighting import Sighting
from core.counting.tracks import EDGE
from core.events import Flag

# A wheel that is whole in this many frames is sure to be found. In view for fewer than the second, it may be missed.
WHOLE_LOOKS, LEAST_LOOKS = 4, 2.7
# Across a longer loss of frames, two vehicles could be taken for one.
LONG_LOSS_S = 0.3


class Blindness:
    def __init__(self) -> None:
        self._period_s, self._unseen_px = math.inf, 0.0
        # Doubts about frames just before a passage, when its first wheel may have been in view.
        self._until_s: dict[Flag, float] = {}

    def is_long_loss(self, elapsed_s: float) -> bool:
        return elapsed_s > max(LONG_LOSS_S, 1.5 * self._period_s)

    def recent_flags(self, capture_s: float) -> set[Flag]:
        return {flag for flag, until_s in self._until_s.items() if capture_s <= until_s}

    def flags_of(self, sighting: Sighting, elapsed_s: float, speed_px_s: float, wheel_px: float) -> set[Flag]:
        """Takes each frame, and returns what it means for a vehicle on the line."""
        room_px, (first_px, last_px) = sighting.width_px - 2 * EDGE * wheel_px, sighting.room_px(EDGE * wheel_px)
        lost, flags = elapsed_s > 1.5 * self._period_s, set()
        self._period_s = min(elapsed_s, self._period_s + 0.05 * elapsed_s)
        needed_px = LEAST_LOOKS * speed_px_s * self._period_s
        # A frame that was dropped for lack of time is not missed while each wheel gets twice the least looks.
        lost &= not sighting.after_drop or elapsed_s > LONG_LOSS_S or 2 * LEAST_LOOKS * speed_px_s * elapsed_s > room_px
        enough_px = WHOLE_LOOKS * speed_px_s * self._period_s
        examined = sighting.examined and (sighting.searched_px is None or last_px - first_px >= enough_px)
        # Blind travel is forgiven slowly, so that many short losses add up like one long one.
        blind_px = speed_px_s * ((elapsed_s - self._period_s) * lost if examined else elapsed_s)
        self._unseen_px = self._unseen_px + blind_px if blind_px else max(0, self._unseen_px - speed_px_s * elapsed_s)
        too_blind = self._unseen_px > min(room_px / 2, room_px - needed_px)
        if not examined and too_blind:
            flags.add(Flag.DEGRADED)
        if lost and too_blind:
            flags.add(Flag.DEGRADED if sighting.after_drop else Flag.FRAMES_LOST)
        if sighting.damaged or (lost and elapsed_s > LONG_LOSS_S):
            flags.add(Flag.FRAMES_LOST)
        self._until_s |= dict.fromkeys(flags, sighting.capture_s + 2.5 * self._period_s)
        if needed_px > room_px:
            flags.add(Flag.DEGRADED if sighting.after_drop else Flag.TOO_FAST)
        return flags
