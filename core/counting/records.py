"""Turns passages into numbered vehicles, and into reversals of them."""

from collections import deque

import cv2
import numpy as np

from core.classes.scheme import Facts, Scheme
from core.counting.confidence import confidence_of
from core.counting.metres import measures_of
from core.counting.passages import Passage
from core.counting.sighting import SHADES
from core.events import UNKNOWN_CLASS, Direction, Event, Flag, Reversal, Vehicle
from core.lane import Lane

# So many vehicles can back out one after the other, up to this long after they passed.
REMEMBERED, REVERSAL_WITHIN_S = 4, 600.0
# The share of a side view's contrast by which one vehicle differs from itself, and the points at which it is compared.
SAME_VEHICLE, PROFILE_POINTS = 0.2, 48


def _profile(passage: Passage) -> np.ndarray:
    """A coarse side view, as it stood in the picture."""
    shades = np.ascontiguousarray(passage.cells[:: passage.heading, SHADES])
    profile = cv2.resize(shades, (shades.shape[1], PROFILE_POINTS), interpolation=cv2.INTER_AREA)
    return profile - profile.mean()


def _unlikeness(one: np.ndarray, other: np.ndarray) -> float:
    """At the best of a few shifts, since the ends are only known to about half a wheel."""
    misfit = min(np.square(one[3:-3] - other[shift : shift + PROFILE_POINTS - 6]).mean() for shift in range(7))
    return float(misfit / (one.var(axis=0).mean() + other.var(axis=0).mean() + 1e-9))


def _undoes(now: Passage, before: Passage) -> bool:
    """Whether this is the same vehicle again, tail first. Another of its kind that drives the other way is its mirror
    image. In doubt no record is cancelled: one too many is flagged and seen, and one too few is not.
    """
    if now.heading == before.heading or now.start_s - before.end_s > REVERSAL_WITHIN_S:
        return False
    if not (now.layout.axles and before.layout.axles):
        return False
    off_px = abs(now.layout.ground_row_px - before.layout.ground_row_px)
    returning, left = _profile(now), _profile(before)
    same, mirrored = _unlikeness(returning, left), _unlikeness(returning[::-1], left)
    return off_px < before.layout.diameter_px / 8 and same < min(SAME_VEHICLE, mirrored / 2)


class Recorder:
    def __init__(self, lane: Lane, scheme: Scheme) -> None:
        self._lane, self._scheme, self._seq = lane, scheme, 0
        self._recent: deque[tuple[int, Passage]] = deque(maxlen=REMEMBERED)

    def record(self, passage: Passage) -> Event:
        if self._recent and _undoes(passage, self._recent[-1][1]):
            return Reversal(self._recent.pop()[0], passage.end_s)
        layout, (confidence, flags) = passage.layout, confidence_of(passage)
        direction = Direction.LEFT_TO_RIGHT if passage.heading > 0 else Direction.RIGHT_TO_LEFT
        if self._lane.lane.direction not in (None, direction):
            flags.add(Flag.WRONG_WAY)
        vehicle_class, measures = UNKNOWN_CLASS, measures_of(passage, flags, self._lane)
        if len(layout.axles) >= 2:
            wheelbase = layout.spacings_px[0] / layout.diameter_px
            facts = Facts(len(layout.axles), layout.ground_axles, wheelbase, measures)
            vehicle_class, guessed = self._scheme.classify(facts)
            if guessed:
                flags.add(Flag.CLASS_GUESS)
        self._seq += 1
        self._recent.append((self._seq, passage))
        return Vehicle(
            seq=self._seq,
            start_s=passage.start_s,
            end_s=passage.end_s,
            direction=direction,
            axles=len(layout.axles),
            raised_axles=len(layout.raised_positions),
            vehicle_class=vehicle_class,
            flags=tuple(flag for flag in Flag if flag in flags),
            axle_times_s=tuple(axle.capture_s for axle in layout.axles),
            raised_positions=layout.raised_positions,
            measures=measures,
            confidence=confidence,
            layout=layout,
        )
