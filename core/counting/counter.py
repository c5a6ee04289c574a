"""From sightings to vehicles: opens a passage when the line is covered, and closes it at the gap behind."""

import math

import numpy as np

from core.classes.scheme import AXLE_COUNT, Scheme
from core.counting.axles import SURE, TAKEN
from core.counting.blindness import Blindness
from core.counting.gaps import Gaps
from core.counting.joins import begins_a_vehicle, unseen_gap
from core.counting.odometer import Odometer
from core.counting.passage import Passage
from core.counting.records import Recorder
from core.counting.sighting import Outlook, Sighting
from core.counting.span import Span
from core.counting.tracks import DEAD_BAND, EDGE, PLACES, Track, Tracker
from core.detection.merge import Wheel
from core.events import Event, Flag
from core.lane import Lane

# A wheel found this soon after the first frame may have crossed before it.
SETTLING_S = 0.35
# Recorders repeat frames to fill a rate. More than this many in a row are a standstill.
MAX_REPEATS = 4


class Counter:
    def __init__(self, lane: Lane, scheme: Scheme = AXLE_COUNT) -> None:
        self._geometry, self._width_px = lane.geometry, lane.picture.width_px
        self.tracker, self.odometer, self.recorder = Tracker(lane), Odometer(lane), Recorder(lane, scheme)
        self.passage: Passage | None = None
        self.outlook = Outlook()
        self._first_s = self._last_s = math.nan
        self._blindness = Blindness()
        self._span = Span(lane)
        self._gaps = Gaps(lane.geometry, self._span, self.odometer)
        self._repeats = self._frames = self._crossings_seen = 0
        self._is_first, self._cut_s = True, -math.inf
        self._resumed_s = self._recorded_s = self._parted_s = -math.inf

    def step(self, sighting: Sighting) -> list[Event]:
        if math.isnan(self._first_s):
            self._first_s, self._last_s = sighting.capture_s, sighting.capture_s - 1e-3
        self._repeats = 0 if np.count_nonzero(sighting.changed) else self._repeats + 1
        if 0 < self._repeats <= MAX_REPEATS and sighting.held.any() and self._moves_visibly():
            return []
        elapsed_s, self._last_s = sighting.capture_s - self._last_s, sighting.capture_s
        self._frames += 1
        # A whole vehicle may have crossed meanwhile. Just after a record, its wheels would be that record's.
        if self._blindness.is_long_loss(elapsed_s) and self._last_s - elapsed_s > self._recorded_s + 1:
            self._resumed_s = self._last_s
        self.tracker.update(sighting, elapsed_s, self.odometer.speed_px_s)
        covered = self._span.update(sighting, self.tracker.tracks, self.outlook, elapsed_s)
        announced = self.passage is not None and self.passage.announced
        released = announced and sighting.presence is not None and not sighting.presence
        covered = bool(sighting.presence) or (covered and not released)
        if self.passage and not covered and not released:
            covered = self._gaps.extends_seam(self.passage, sighting)
        if not covered and not self.passage:
            self.odometer.restart()
        span, wheel = self._span, self.outlook.wheel
        own = [track for track in self.tracker.tracks if span.holds(track) and span.in_lane(track)]
        if wheel and self.outlook.has_crossed:  # Far-side wheels and cargo move less.
            own = [track for track in own if track.shape_px[1] > wheel.y + 0.15 * wheel.diameter]
        self.odometer.update(sighting, own, elapsed_s, self.outlook.has_crossed and self._sees_far_traffic())
        if covered:
            self._extend(sighting)
        for track in self.tracker.tracks:
            self._watch_line(track, sighting, elapsed_s)
        if sighting.capture_s > self._first_s:
            speed_px_s, wheel_px = abs(self.odometer.speed_px_s), self._gaps.wheel_px(self.passage)
            flags = self._blindness.flags_of(sighting, elapsed_s, speed_px_s, wheel_px)
            if passage := self.passage:
                passage.flags |= flags
                unshaded = passage.casts_shadow and not sighting.at(sighting.grounded, self._geometry.line_column_px)
                if flags or unshaded:
                    passage.note_blind(self._last_s - elapsed_s, self._last_s)
        events = self._part_at_seam() if covered else self._end(sighting, released)
        self.outlook = self._outlook()
        return events

    def may_record(self, capture_s: float) -> bool:
        """Whether a frame of this time is likely to end the passage, which takes longer than any other step."""
        return self.passage is not None and self._gaps.is_due(self.passage, capture_s)

    def finish(self) -> list[Event]:
        """Ends the recording. A vehicle still in view is reported with every axle that was seen."""
        if self.passage and self.passage.free_frames:
            return self._close()
        line_px = self._geometry.line_column_px
        coming = [
            track
            for track in self.tracker.tracks
            if self._span.in_lane(track) and (track.side or track.born.x - line_px) * (track.speed_px_s or 0) < 0
        ]
        if self.passage:
            coming = [track for track in coming if self._span.holds(track)]
        elif sum(track.quality >= SURE for track in coming) < 2:
            return []
        passage = self._open()
        passage.flags.add(Flag.INCOMPLETE)
        for track in coming:
            passage.cross(
                track, 1 if (track.speed_px_s or 0) > 0 else -1, self.odometer.place_of(track.x_px), self._last_s
            )
        return self._close()

    def _sees_far_traffic(self) -> bool:
        """Even a faint wheel tells of it, if it shows under this vehicle and goes the other way."""
        speed_px_s = self.odometer.speed_px_s
        return self._span.far_lane.is_busy or any(
            (track.speed_px_s or 0) * speed_px_s < -(track.diameter_px**2) and not self._span.in_lane(track)
            for track in self.tracker.tracks
            if track.hits > 1
        )

    def _moves_visibly(self) -> bool:
        return self.odometer.measured and abs(self.odometer.step_px) > 0.1 * self._geometry.min_wheel_px

    def _open(self) -> Passage:
        if self.passage is None:
            now_s, reading_px = self._last_s, self.odometer.reading_px
            self.passage = Passage(self._geometry.far_ground_row_px, now_s, reading_px, now_s, reading_px)
            self.passage.roof_step_px = 0.25 * self._geometry.min_wheel_px
            self.passage.flags = self._blindness.recent_flags(now_s)
            if now_s - self._parted_s < 0.3:
                self.passage.flags.add(Flag.BOUNDARY)
        return self.passage

    def _check_nose(self, passage: Passage) -> None:
        """A passage opens as the nose crosses. If that is already well past the line, this is the rest of a vehicle."""
        odometer, line_px = self.odometer, self._geometry.line_column_px
        beyond_px = (
            min(self._span.right_px, self._width_px) - line_px
            if odometer.step_px > 0
            else line_px - max(self._span.left_px, 0)
        )
        since_start_px = abs(odometer.speed_px_s) * (self._last_s - self._first_s)
        if self._frames <= 2 or (self._is_first and odometer.measured and beyond_px > since_start_px):
            passage.flags.add(Flag.INCOMPLETE)
            passage.start_s = self._first_s
        elif (
            self._last_s - self._cut_s < 1
            and math.isinf(self._span.right_px - self._span.left_px)
            and beyond_px > 3 * abs(odometer.step_px) + self._geometry.min_wheel_px
        ):
            passage.flags.add(Flag.BOUNDARY)

    def _extend(self, sighting: Sighting) -> None:
        if self.passage is None:
            self._check_nose(self._open())
        passage = self._open()
        passage.end_s, passage.free_frames = self._last_s, 0
        # On average each end crosses half a step away from a frame.
        passage.end_px = self.odometer.reading_px + self.odometer.step_px
        passage.top_speed_px_s = max(passage.top_speed_px_s, abs(self.odometer.speed_px_s))
        passage.announced |= bool(sighting.presence)
        passage.drift_px += self.odometer.step_doubt_px
        passage.far_traffic |= self._span.far_lane.other_vehicle_s > passage.start_s - 1
        for x_px, row_px in sighting.roof:
            if self._span.left_px < x_px < self._span.right_px:
                passage.note_roof(self.odometer.place_of(x_px), row_px)
        if self.odometer.measured and self.odometer.step_px:
            passage.moving_frames += 1
            if sighting.at(sighting.grounded, self._geometry.line_column_px):
                passage.grounded_frames, passage.moved_px = passage.grounded_frames + 1, self.odometer.reading_px

    def _watch_line(self, track: Track, sighting: Sighting, elapsed_s: float) -> None:
        past_px = track.x_px - self._geometry.line_column_px
        if not track.side:
            moved_px = track.x_px - track.born.x
            late = (track.born.x - self._geometry.line_column_px) * moved_px > 0
            # A wheel that enters against the next lane's traffic may be carried off by that, until it is followed.
            if abs(moved_px) < 0.4 * track.diameter_px or (late and track.seen_step_px is None):
                return
            # It came from behind, even if it was first found beyond the line.
            track.side, track.late = -1 if moved_px > 0 else 1, late
            speed_px_s = abs(moved_px) / (self._last_s - track.born_s)
            first_px, last_px = sighting.room_px(EDGE * track.diameter_px)
            entry_px = track.born.x - first_px if moved_px > 0 else last_px - track.born.x
            entry_px = min(entry_px, speed_px_s * (track.born_s - self._first_s))
            track.looks_missed = max(0, entry_px // max(speed_px_s * elapsed_s, self._width_px / PLACES))
            track.forget_summaries()
        if past_px * track.side > -DEAD_BAND * track.diameter_px:
            return
        track.side = -track.side
        self._note_crossing(track, past_px)
        track.late = False

    def _note_crossing(self, track: Track, past_px: float) -> None:
        at_start = track.born_s - self._first_s < SETTLING_S
        after_loss = 0 <= track.born_s - self._resumed_s < SETTLING_S
        if track.late and not self._span.holds(track) and not ((at_start or after_loss) and not self._span.covered):
            return
        if self.passage is None and track.quality < TAKEN:
            return
        passage = self._open()
        if after_loss:
            passage.flags.add(Flag.FRAMES_LOST)
        if track.late and at_start and passage.start_s - self._first_s < 2 * SETTLING_S:
            passage.flags.add(Flag.INCOMPLETE)
            passage.start_s = self._first_s
        speed_px_s = track.speed_px_s or self.odometer.speed_px_s
        # A motorcycle's front wheel may be over the line before its passage opens.
        earliest_s = passage.start_s if track.late else max(min(passage.start_s, self._last_s - 0.1), self._first_s)
        ago_s = min(max(past_px / speed_px_s, 0), self._last_s - earliest_s) if speed_px_s else 0
        passage.start_s = min(passage.start_s, self._last_s - ago_s)
        passage.cross(track, track.side, self.odometer.place_of(track.x_px), self._last_s - ago_s)

    def _part_at_seam(self) -> list[Event]:
        passage = self.passage
        if not passage or not passage.seam or passage.announced or len(passage.crossings) == self._crossings_seen:
            return []
        self._crossings_seen = len(passage.crossings)
        if passage.seam.is_brief(self._gaps.wheel_px(passage)):
            return []
        front, rear = passage.split_at(passage.seam)
        return self._close_front(front, rear) if begins_a_vehicle(rear.verdict()) else []

    def _close_front(self, front: Passage, rear: Passage) -> list[Event]:
        self.passage = front
        events, self.passage = self._close(), rear
        return events

    def _end(self, sighting: Sighting, released: bool) -> list[Event]:
        """Takes each frame in which the line is free, or the presence signal has `released` it."""
        if (passage := self.passage) is None:
            return []
        if released and self._gaps.goes_on(passage, sighting):
            passage.flags.add(Flag.BOUNDARY)
            events, self._parted_s = self._close(), self._last_s
            return events
        has_settled = self._last_s - self._first_s > 2 * SETTLING_S
        if not released and not (self._gaps.is_sure(passage, sighting) and has_settled):
            return self._part_at_seam()
        seam, is_sure = unseen_gap(passage)
        if seam:
            passage.flags.add(Flag.BOUNDARY)
        return self._close_front(*passage.split_at(seam)) if seam and is_sure else self._close()

    def _close(self) -> list[Event]:
        passage, self.passage, self._crossings_seen = self.passage, None, 0
        if passage and passage.seam and not (parts := passage.split_at(passage.seam))[1].verdict().axles:
            passage = parts[0]
        event = self.recorder.record(passage) if passage else None
        if passage and event:
            self._recorded_s = self._last_s
            self._is_first, self._cut_s = False, self._last_s if Flag.INCOMPLETE in passage.flags else -math.inf
        return [event] if event else []

    def _outlook(self) -> Outlook:
        in_view = [track for track in self.tracker.tracks if track.hits > 2 and track.side and track.quality >= SURE]
        crossed = [each.track for each in self.passage.crossings if each.track.hits > 3] if self.passage else []
        own = [track for track in crossed[-8:] if track.quality >= SURE and self._span.in_lane(track)]
        wheel = None
        if shapes := [track.shape_px for track in own or filter(self._span.in_lane, in_view)]:
            diameter_px, _, row_px = max(shapes, key=lambda shape: shape[1] + shape[0] / 2)
            wheel = Wheel(self._geometry.line_column_px, row_px, diameter_px, 0)
        if (passage := self.passage) and (in_view or not passage.casts_shadow or not own):
            passage.casts_shadow = passage.grounded_frames > max(0.85 * passage.moving_frames, 5)
        in_passage, has_wheels = self.passage is not None, bool(in_view or crossed)
        return Outlook(
            self.odometer.speed_px_s,
            in_passage,
            has_wheels,
            bool(in_view),
            wheel,
            bool(own),
            self._span.far_lane.is_tracked,
            bool(passage and passage.casts_shadow),
        )
