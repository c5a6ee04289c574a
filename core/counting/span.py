"""Finds the columns of the vehicle that is on the counting line, and so the gaps before and behind it."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from core.counting.sighting import Sighting
from core.counting.tracks import Track
from core.lane import Lane

# Something narrower than this many of the smallest wheels, and without a wheel, is a person.
PERSON_WIDTH = 2.2
# Traffic in another lane is taken to be in view for this long after it was last seen to move.
FAR_TRAFFIC_S = 2.0


@njit(inline="always")
def _bridged(columns: np.ndarray, at: int) -> bool:
    """A gap is at least two cells wide."""
    return columns[at] or (0 < at < len(columns) - 1 and columns[at - 1] and columns[at + 1])


@njit("i8(f4[::1], b1[::1], i8[::1], b1)", cache=True, nogil=True)
def _foreign_columns(cover: np.ndarray, grounded: np.ndarray, pace: np.ndarray, in_passage: bool) -> int:
    """How many columns show something that moves, but neither on this lane's road nor with its vehicle."""
    count = 0
    for at in range(len(cover)):
        own = pace[at * len(pace) // len(cover)]
        count += cover[at] > 1 and not _bridged(grounded, at) and (own < 0 if in_passage else own != 0)
    return count


@njit("Tuple((i8, i8, b1))(f4[::1], b1[::1], i8[::1], b1, b1, b1[::1], i8)", cache=True, nogil=True)
def _stretch(
    cover: np.ndarray,
    grounded: np.ndarray,
    pace: np.ndarray,
    in_passage: bool,
    far_traffic: bool,
    wheels: np.ndarray,
    line: int,
) -> tuple[int, int, bool]:
    """The first covered column around the line, the first free one after it, and whether any between is grounded.

    While another lane's traffic fills the gaps, a column counts only with this lane's marks on it: a shadow on its
    road, or its vehicle's speed.
    """
    covered = wheels.copy()
    for at in range(len(cover)):
        marked = _bridged(grounded, at) or (in_passage and pace[at * len(pace) // len(cover)] > 0)
        covered[at] |= cover[at] > 1 and (marked or not far_traffic)
    first = last = line
    while last < len(covered) and _bridged(covered, last):
        last += 1
    while last > line and first > 0 and _bridged(covered, first - 1):
        first -= 1
    return first, last, bool(grounded[first:last].any())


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
        columns = (sighting.cover, sighting.grounded, sighting.keeping_pace, in_passage)
        if _foreign_columns(*columns) * cell_px > 2 * geometry.min_wheel_px:
            self._far_traffic_s = sighting.capture_s
        on_wheels, line = np.zeros(len(sighting.cover), bool), int(geometry.line_column_px / cell_px)
        for track in wheels:
            reach_px = 0.4 * track.diameter_px
            sighting.between(on_wheels, track.x_px - reach_px, track.x_px + reach_px).fill(True)
        first, last, grounded = _stretch(*columns, self.sees_far_traffic(sighting.capture_s), on_wheels, line)
        if first == last:
            self.left_px = self.right_px = geometry.line_column_px
            return False
        self.left_px = first * cell_px if first else -math.inf
        self.right_px = last * cell_px if last < len(on_wheels) else math.inf
        wide = self.right_px - self.left_px > PERSON_WIDTH * geometry.min_wheel_px
        return any(map(self.holds, wheels)) or (wide and (in_passage or grounded))
