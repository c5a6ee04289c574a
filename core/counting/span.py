"""Finds the columns of the vehicle that is on the counting line, and so the gaps before and behind it."""

import math
from collections.abc import Sequence

import numpy as np

from core.counting.sighting import Sighting
from core.counting.tracks import Track
from core.lane import Lane

# Something narrower than this many of the smallest wheels, and without a wheel, is a person.
PERSON_WIDTH = 2.2
# Traffic in another lane is taken to be in view for this long after it was last seen to move.
FAR_TRAFFIC_S = 2.0


def _bridged(columns: np.ndarray) -> np.ndarray:
    """A gap is at least two cells wide."""
    columns[1:-1] |= columns[:-2] & columns[2:]
    return columns


class Span:
    def __init__(self, lane: Lane) -> None:
        self._geometry = lane.geometry
        self.left_px = self.right_px = lane.geometry.line_column_px
        self._far_traffic_s = -math.inf

    @property
    def covered(self) -> bool:
        return self.left_px < self.right_px

    def sees_far_traffic(self, capture_s: float) -> bool:
        return capture_s - self._far_traffic_s <= FAR_TRAFFIC_S

    def holds(self, track: Track) -> bool:
        return self.left_px <= track.x_px <= self.right_px

    def update(self, sighting: Sighting, tracks: Sequence[Track], in_passage: bool) -> bool:
        """Returns whether a vehicle of this lane is on the line."""
        geometry, cell_px = self._geometry, sighting.width_px / len(sighting.cover)
        wheels = [
            track
            for track in tracks
            if track.hits > 2
            and track.last_seen_s == sighting.capture_s
            and geometry.ground_at_line_px(track.x_px, track.y_px) + track.diameter_px / 2 > geometry.far_ground_row_px
        ]
        covered, grounded = self._own_lane(sighting, in_passage), sighting.grounded.copy()
        for track in wheels:
            for columns in (covered, grounded):
                sighting.between(columns, track.x_px - 0.4 * track.diameter_px, track.x_px + 0.4 * track.diameter_px)[
                    :
                ] = True
        line = int(geometry.line_column_px / cell_px)
        if not _bridged(covered)[line]:
            self.left_px = self.right_px = geometry.line_column_px
            return False
        free = np.flatnonzero(~covered)
        first, last = free[free < line].max(initial=-1) + 1, free[free > line].min(initial=len(covered))
        self.left_px = first * cell_px if first else -math.inf
        self.right_px = last * cell_px if last < len(covered) else math.inf
        wide = self.right_px - self.left_px > PERSON_WIDTH * geometry.min_wheel_px
        return any(map(self.holds, wheels)) or (wide and (in_passage or bool(grounded[first:last].any())))

    def _own_lane(self, sighting: Sighting, in_passage: bool) -> np.ndarray:
        """The covered columns. While another lane's traffic fills the gaps, only those with this lane's marks on them:
        a shadow on its road, or its vehicle's speed.
        """
        covered = sighting.cover > 1
        grounded = _bridged(sighting.grounded.copy())
        pace = np.repeat(sighting.keeping_pace, len(covered) // len(sighting.keeping_pace))
        foreign = covered & ~grounded & (pace < 0 if in_passage else pace != 0)
        if np.count_nonzero(foreign) * sighting.width_px / len(covered) > 2 * self._geometry.min_wheel_px:
            self._far_traffic_s = sighting.capture_s
        if not self.sees_far_traffic(sighting.capture_s):
            return covered
        return covered & (grounded | (in_passage & (pace > 0)))
