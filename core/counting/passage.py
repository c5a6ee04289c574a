"""One stretch of time in which the counting line is covered, and all that crossed it."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from core.counting.axles import FAINT, LEAST_PITCH, SURE, Axle, Crossing, Verdict
from core.counting.judge import judge
from core.counting.tracks import Track
from core.events import Flag

MAX_CROSSINGS, MAX_ROOF_PLACES, MAX_BLIND_SPELLS = 128, 2000, 16
# A lost wheel is carried on at a speed that may be wrong, for so long and by so many diameters.
HANDOVER_S, MOST_HANDOVER = 0.4, 2.6
# Above this speed, in wheels a second, the gap between two vehicles shows for at least this long.
CREEPING_SPEED, LEAST_SEAM_S = 7.0, 0.1


def _cannot_be(new: Track, old: Track, heading: int) -> bool:
    """Whether a wheel came in after another had gone by. If they have one place, the odometer has slipped."""
    has_gone = old.last_seen_s < new.born_s and (old.seen_x_px - new.born.x) * heading > 0.7 * old.diameter_px
    return has_gone and old.quality >= SURE


@dataclass
class Seam:
    """A stretch where only shadow covered the line: a gap, or a dark drawbar. The axles behind it will tell."""

    first_s: float
    first_px: float
    last_s: float
    last_px: float
    speed_px_s: float

    def is_brief(self, wheel_px: float) -> bool:
        """Whether no driver would follow so closely at this speed."""
        return self.speed_px_s > CREEPING_SPEED * wheel_px and self.last_s - self.first_s < LEAST_SEAM_S


@dataclass
class Passage:
    far_ground_row_px: float
    start_s: float
    start_px: float
    end_s: float
    end_px: float
    flags: set[Flag] = field(default_factory=set)
    crossings: list[Crossing] = field(default_factory=list)
    # Frames in which something moved over the line, and those in which it also reached down to the lane's road.
    moving_frames: int = 0
    grounded_frames: int = 0
    # Whether it did so nearly all along, as of the last frame with a wheel in view. What follows may be a cloud.
    casts_shadow: bool = False
    top_speed_px_s: float = 0.0
    # The reading at which something on the road was last measured to move. `end_px` may have coasted on from there.
    moved_px: float = 0.0
    # Frames for which the line has been free.
    free_frames: int = 0
    # How far the odometer may have drifted since the start.
    drift_px: float = 0.0
    # The row of the vehicle's outline, by place in steps of `roof_step_px`. Far traffic would be taken for it.
    roof: dict[int, float] = field(default_factory=dict)
    roof_step_px: float = 1.0
    far_traffic: bool = False
    # Whether a presence signal has seen this passage, and so decides where it ends.
    announced: bool = False
    seam: Seam | None = None
    # From and to when a gap could have gone unseen: in lost frames, or with the vehicle's shadow gone from the line.
    blind_s: tuple[tuple[float, float], ...] = ()

    def note_blind(self, first_s: float, last_s: float) -> None:
        if self.blind_s and (first_s <= self.blind_s[-1][1] + 0.01 or len(self.blind_s) == MAX_BLIND_SPELLS):
            first_s, self.blind_s = self.blind_s[-1][0], self.blind_s[:-1]
        self.blind_s += ((first_s, last_s),)

    def note_roof(self, place_px: float, row_px: float) -> None:
        if len(self.roof) < MAX_ROOF_PLACES:
            self.roof[round(place_px / self.roof_step_px)] = row_px

    def cross(self, track: Track, heading: int, place_px: float, capture_s: float) -> None:
        """Notes that a track changed sides. Crossing the same way twice counts once, and crossing back undoes it."""
        crossing = self._same_wheel(track, heading, place_px)
        if crossing is None and track.late and self.crossings and heading * self.travel_px < 0:
            # Found while the vehicle rolls back, on the side that it came from: it has never been over.
            return
        if crossing is None:
            # A plain wheel that turns up beyond the line, beside another, may be that one after a skipped frame.
            beside = (each for each in self.crossings if abs(each.place_px - place_px) < 1.6 * track.diameter_px)
            if track.late and track.quality > 3 * SURE and any(each.track.quality >= SURE for each in beside):
                self.flags.add(Flag.WEAK_AXLE)
            self.crossings.append(Crossing(place_px, capture_s, heading, heading, [track], self.drift_px))
            if len(self.crossings) > MAX_CROSSINGS:
                self.crossings.remove(min(self.crossings, key=lambda each: each.track.quality))
                self.flags.add(Flag.BOUNDARY)
            return
        if track not in crossing.tracks:
            crossing.tracks = [crossing.track, track]
        # What came first at this place may have been only a pattern beside the wheel.
        is_better = crossing.track is track and not track.late and track.quality > 2 * crossing.tracks[0].quality
        if crossing.heading != heading or is_better:
            crossing.net += heading * (crossing.heading != heading)
            crossing.heading, crossing.place_px, crossing.capture_s = heading, place_px, capture_s
            crossing.drift_px = self.drift_px

    def _same_wheel(self, track: Track, heading: int, place_px: float) -> Crossing | None:
        for crossing in self.crossings:
            if track in crossing.tracks:
                return crossing
        diameter, ground, _ = track.shape_px
        alike = []
        for crossing in self.crossings:
            other_diameter, other_ground, _ = crossing.track.shape_px
            if abs(math.log(diameter / other_diameter)) < 0.25 and abs(ground - other_ground) < 0.25 * diameter:
                alike.append(crossing)
        # The odometer drifts along a blank side, but the first wheel to come back is the last that went over.
        returning = [crossing for crossing in alike if crossing.heading != heading and crossing.track.quality >= SURE]
        is_sure = track.quality >= SURE and not track.late
        next_back = max(returning, key=lambda crossing: crossing.capture_s) if returning and is_sure else None
        nearest = min(alike, key=lambda crossing: abs(crossing.place_px - place_px), default=None)
        if nearest and abs(nearest.place_px - place_px) < LEAST_PITCH * 0.8 * diameter:
            if nearest.heading == heading and is_sure and _cannot_be(track, nearest.track, heading):
                self.flags.add(Flag.WEAK_AXLE)
            is_neighbour = next_back and nearest in returning and abs(next_back.place_px - place_px) < 2 * diameter
            return next_back if is_neighbour else nearest
        # A wheel that was lost in the middle of the picture, just before another turned up there, is that one.
        for crossing in sorted(alike, key=lambda crossing: abs(crossing.place_px - place_px)):
            old, new = sorted((track, crossing.track), key=lambda each: each.born_s)
            apart = abs(crossing.place_px - place_px) / diameter
            if old.lost_s == new.born_s and track.late:
                return crossing
            if (
                old.lost_s
                and old.last_seen_s < new.born_s < old.lost_s + HANDOVER_S
                and new.looks_missed
                and apart < MOST_HANDOVER
            ):
                if apart > 1.1 and min(old.quality, new.quality) >= SURE:
                    self.flags.add(Flag.WEAK_AXLE)
                return crossing
        return next_back

    @property
    def travel_px(self) -> float:
        return self.end_px - self.start_px

    @property
    def heading(self) -> int:
        tracks = ((each.net, each.track) for each in self.crossings if each.track.quality >= SURE)
        votes = sum(net * track.quality for net, track in tracks if track.shape_px[1] >= self.far_ground_row_px)
        return 1 if (votes or self.travel_px) > 0 else -1

    def split_at(self, seam: Seam) -> tuple["Passage", "Passage"]:
        """The parts before and behind it."""

        def part(behind: bool, **ends: Any) -> Passage:
            def belongs(place_px: float) -> bool:
                return ((place_px - seam.first_px) * (seam.first_px - self.start_px) > 0) == behind

            crossings = [crossing for crossing in self.crossings if belongs(crossing.place_px)]
            roof = {place: row for place, row in self.roof.items() if belongs(place * self.roof_step_px)}
            return replace(self, flags=set(self.flags), crossings=crossings, roof=roof, seam=None, **ends)

        front = part(False, end_s=seam.first_s, end_px=seam.first_px)
        return front, part(True, start_s=seam.last_s, start_px=seam.last_px)

    def verdict(self) -> Verdict:
        heading = self.heading
        candidates = [Axle.of(each) for each in self.crossings if each.net == heading and each.track.quality >= FAINT]
        return judge(candidates, heading, self.far_ground_row_px, whole=Flag.INCOMPLETE not in self.flags)
