"""Finds the columns of the vehicle that is on the counting line, and so the gaps before and behind it."""

import math
from collections.abc import Sequence

import numpy as np
from numba import njit

from core.counting.far_lane import FarLane
from core.counting.sighting import Outlook, Sighting
from core.counting.tracks import Track
from core.lane import Lane

# Something narrower than this many of the smallest wheels, and without a wheel, is a person.
PERSON_WIDTH = 2.2
# The longest drawbar of a car's trailer, in the car's wheels.
DRAWBAR = 3.0
# For this long a vehicle that was in view from the start is in the remembered lane too, shadow and all.
GHOST_S = 1.5
# Above every value of `keeping_pace`.
ANY_PACE = 2
# The edge of a blank trailer covers more than this.
FAINT_COVER = 3.0


@njit(inline="always")
def _bridged(columns: np.ndarray, at: int) -> bool:
    """A gap is at least two cells wide."""
    return columns[at] or (0 < at < len(columns) - 1 and columns[at - 1] and columns[at + 1])


@njit("i8(f4[::1], b1[::1], i8[::1], i8)", cache=True, nogil=True)
def _foreign_columns(cover: np.ndarray, grounded: np.ndarray, pace: np.ndarray, under: int) -> int:
    """How many columns show something that moves, but neither on this lane's road nor at a pace of `under` or more."""
    count = 0
    for at in range(len(cover)):
        own = pace[at * len(pace) // len(cover)]
        count += cover[at] > 1 and not _bridged(grounded, at) and own != 0 and own < under
    return count


@njit("Tuple((i8, i8, b1))(f4[::1], b1[::1], i8[::1], i8, b1, b1[::1], i8)", cache=True, nogil=True)
def _stretch(
    cover: np.ndarray,
    grounded: np.ndarray,
    pace: np.ndarray,
    over: int,
    far_traffic: bool,
    wheels: np.ndarray,
    line: int,
) -> tuple[int, int, bool]:
    """The first covered column around the line, the first free one after it, and whether any between is grounded.

    While another lane's traffic fills the gaps, a column counts only with this lane's marks on it: a shadow on its
    road or a pace above `over`.
    """
    covered = wheels.copy()
    for at in range(len(cover)):
        marked = _bridged(grounded, at) or pace[at * len(pace) // len(cover)] > over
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
        self.far_lane, self._first_s = FarLane(), math.inf

    @property
    def covered(self) -> bool:
        return self.left_px < self.right_px

    def holds(self, track: Track) -> bool:
        return self.left_px <= track.x_px <= self.right_px

    def in_lane(self, track: Track) -> bool:
        geometry = self._geometry
        return geometry.ground_at_line_px(track.x_px, track.y_px) + track.diameter_px / 2 > geometry.far_ground_row_px

    def update(self, sighting: Sighting, tracks: Sequence[Track], outlook: Outlook, elapsed_s: float) -> bool:
        """Returns whether a vehicle of this lane is on the line."""
        geometry, cell_px, now_s = self._geometry, sighting.width_px / len(sighting.cover), sighting.capture_s
        seen = [track for track in tracks if track.hits > 2 and track.last_seen_s == now_s]
        wheels = [track for track in seen if self.in_lane(track)]
        far_lane = self.far_lane
        unshaded = outlook.casts_shadow and not wheels and not sighting.at(sighting.grounded, geometry.line_column_px)
        if len(wheels) < len(seen):
            far_lane.note_wheels([track for track in seen if track not in wheels], wheels, outlook, unshaded)
        # Not even the next lane's vehicles are as low as a drawbar.
        own = (
            sighting.grounded if sighting.tall is None else sighting.grounded | ((sighting.cover > 1) & ~sighting.tall)
        )
        columns = (sighting.cover, own, sighting.keeping_pace)
        # A vehicle that shows by its shadow is safe from being taken for far traffic. Any other gets the doubt.
        shading = outlook.casts_shadow and abs(outlook.speed_px_s) > 2 * geometry.min_wheel_px
        limit = (0 if shading else -1) if outlook.in_passage else ANY_PACE
        self._first_s, least_px = min(self._first_s, now_s), (2 if outlook.in_passage else 4) * geometry.min_wheel_px
        watching = now_s - self._first_s > GHOST_S and (outlook.in_passage or not outlook.wheel)
        foreign = watching and _foreign_columns(*columns, limit) * cell_px > least_px
        far_lane.note_frame(now_s, elapsed_s, outlook, foreign, unshaded, bool(wheels))

        on_wheels, line = np.zeros(len(sighting.cover), bool), int(geometry.line_column_px / cell_px)
        for track in wheels:
            reach_px = 0.4 * track.diameter_px
            sighting.between(on_wheels, track.x_px - reach_px, track.x_px + reach_px).fill(True)
        # The next lane's traffic may happen to keep pace, so where a shadow tells, the pace is not asked.
        limit = ANY_PACE if outlook.casts_shadow and far_lane.moves_at(outlook.speed_px_s, 0.17) else limit
        first, last, grounded = _stretch(*columns, limit, far_lane.is_busy, on_wheels, line)
        if first == last or (not wheels and self._is_only_light(sighting, outlook)):
            self.left_px = self.right_px = geometry.line_column_px
            return False
        self.left_px = first * cell_px if first else -math.inf
        self.right_px = last * cell_px if last < len(on_wheels) else math.inf
        if any(map(self.holds, wheels)):
            return True
        if not outlook.has_crossed and far_lane.is_tracked:
            # The next lane's shadows fall on this one's road, so only the speed says whose they are.
            speed_px_s = sighting.at(sighting.steps_px, geometry.line_column_px) / elapsed_s
            if math.isnan(speed_px_s) or far_lane.moves_at(speed_px_s, 0.3):
                return False
        wide = self.right_px - self.left_px > PERSON_WIDTH * geometry.min_wheel_px
        return wide and (outlook.in_passage or grounded)

    def _is_only_light(self, sighting: Sighting, outlook: Outlook) -> bool:
        """Whether all that covers the line is faint and still, or neither moves nor has the shadow that the vehicle
        had, although that drove on: a cloud has come.
        """
        if not outlook.wheel or not outlook.has_crossed or abs(outlook.speed_px_s) < 3 * outlook.wheel.diameter:
            return False
        line_px, reach_px = self._geometry.line_column_px, 1.5 * outlook.wheel.diameter
        near = (line_px - reach_px, line_px + reach_px)
        unmoved = not sighting.any_between(sighting.keeping_pace, *near)
        if outlook.casts_shadow and unmoved and not sighting.any_between(sighting.grounded, *near):
            return True
        return (
            not sighting.any_between(sighting.changed, *near)
            and sighting.between(sighting.cover, *near).max() < FAINT_COVER
        )

    def in_shadow_between(self, sighting: Sighting, wheel_px: float) -> bool:
        """Whether the line, though free, lies in a shadow that reaches from one body to another close behind it."""
        if sighting.shaded is None:
            return False
        cell_px = sighting.width_px / len(sighting.cover)
        line, nothing = int(self._geometry.line_column_px / cell_px), np.zeros(len(sighting.cover), bool)
        first, last, _ = _stretch(
            sighting.cover, nothing, sighting.keeping_pace, ANY_PACE, False, sighting.shaded, line
        )
        bodies = first + np.flatnonzero(sighting.cover[first:last] > 1)
        before, after = bodies[bodies < line], bodies[bodies > line]
        return bool(len(before) and len(after) and (after[0] - before[-1] - 1) * cell_px < DRAWBAR * wheel_px)
