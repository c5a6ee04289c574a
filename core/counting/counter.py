"""From sightings to vehicles: moves the strip along, adds each look to it, and records what has crossed the line."""

import math

from core.classes.scheme import AXLE_COUNT, Scheme
from core.counting.motion import Motion
from core.counting.passages import LATEST_WHEELS, Passages
from core.counting.records import Recorder
from core.counting.sighting import BODY, Sighting
from core.counting.strip import LOST, SHED, Strip
from core.counting.tracks import Track, Tracker
from core.counting.unread import Unread
from core.events import Event, Flag
from core.lane import Lane

# In a gap the strip is read this often, which leaves time to report a vehicle within a quarter of a second.
DECODE_EVERY_S = 0.07
# Moving traffic cannot halt from one frame to the next. If the change between frames falls to this share, and under a
# grey level, the camera has repeated a picture.
REPEATED = 0.2


class Counter:
    def __init__(self, lane: Lane, scheme: Scheme = AXLE_COUNT) -> None:
        geometry = lane.geometry
        self._wheel_px = math.sqrt(geometry.min_wheel_px * geometry.max_wheel_px)
        self.motion, self.tracker = Motion(self._wheel_px), Tracker(geometry)
        self._strip, self._recorder = Strip(self._wheel_px, geometry.line_column_px), Recorder(lane, scheme)
        self._passages = Passages(geometry, self._strip, self.motion)
        self._last: Sighting | None = None
        self._decoded_px = self._decoded_s = 0.0
        self._unread = Unread(geometry)
        # The wheels that the last record took for its axles.
        self.counted_tracks: list[Track] = []

    @property
    def is_open(self) -> bool:
        """Whether something has begun to cross the line."""
        return self._passages.is_open

    @property
    def is_idle(self) -> bool:
        return not self.is_open and not (self._last and self._last.is_covered)

    @property
    def has_wheels(self) -> bool:
        """Whether a plain wheel has crossed the line in the open passage, or is in view."""
        return bool(self._plain_tracks())

    @property
    def wheels_crossed(self) -> int:
        return sum(map(self._passages.has_crossed, self._plain_tracks()))

    @property
    def known_speed_px_s(self) -> float | None:
        return self.motion.speed_px_s if self.motion.measured and not self.motion.is_in_doubt else None

    @property
    def may_record(self) -> bool:
        """Whether the next frame is likely to end a passage, which takes longer than any other step."""
        return self.is_open and self._is_clear()

    def step(self, sighting: Sighting) -> list[Event]:
        last, motion, passages = self._last or sighting, self.motion, self._passages
        is_moving = motion.cannot_halt(sighting.flow_step_px) and sighting.is_covered
        if is_moving and sighting.change < min(REPEATED * last.change, 1):
            return []
        was_idle, self._last = self.is_idle, sighting
        pairs = self.tracker.pairs(sighting)
        motion.update(sighting, pairs, sighting.capture_s - last.capture_s)
        if motion.is_lost and was_idle:  # Whatever is in view may have come from anywhere.
            self._rest(sighting.capture_s, Flag.FRAMES_LOST)
        self.tracker.update(sighting, pairs, motion, self._strip.looks_at)
        plain = self._plain_tracks()
        wheel_px = max((track.diameter_px for track in plain), default=self._wheel_px)
        missed = None if not motion.is_late else SHED if sighting.after_drop else LOST
        self._strip.add(sighting, motion, last.capture_s, wheel_px, missed, self.is_open)
        if motion.is_lost and not was_idle:
            self._strip.doubt(motion.reading_px - motion.step_px, motion.reading_px)

        passages.is_open |= self._strip.at(motion.reading_px, BODY) > 0 and motion.reading_px != passages.settled_px
        events = self._decode(open_end=True) if self._is_due(sighting.capture_s) else []
        if self.is_idle and not plain and sighting is not last:
            self._rest(sighting.capture_s, None)
        elif not (self.is_open or passages.unseen or any(map(passages.has_crossed, plain))):
            passages.settled_px = motion.reading_px
        is_followed = any(track.finds > 2 for track in plain)
        if not (is_followed or (self.is_open and motion.measured)):
            motion.doubt_speed()
        is_read = bool(events) or (self.is_open and is_followed)
        if unread := self._unread.step(sighting, motion.reading_px, is_read, self.is_idle):
            events.append(self._recorder.record(unread))
        return events

    def finish(self) -> list[Event]:
        """Ends the recording. A vehicle still in view is reported with every axle that was seen."""
        return self._decode(open_end=False)

    def _rest(self, capture_s: float, unseen: Flag | None) -> None:
        """The window is empty. The next vehicle may come from either side, over the places that the last one had."""
        self._strip.clear()
        self.tracker.forget_unseen(capture_s - DECODE_EVERY_S * (not unseen))
        self.motion.speed_px_s = 0.0
        self._passages.settled_px, self._passages.unseen = self.motion.reading_px, unseen

    def _plain_tracks(self) -> list[Track]:
        return [
            track
            for track in self.tracker.tracks
            if track.is_plain and (self._passages.has_crossed(track) or (self._last and self._last.shows(track.x_px)))
        ]

    def _is_clear(self) -> bool:
        return self._strip.at(self.motion.reading_px, BODY) <= 0 or bool(self._last and self._last.presence is False)

    def _is_due(self, capture_s: float) -> bool:
        """Along a body only now and then, in case a gap has gone unseen."""
        way_px = abs(self.motion.reading_px - self._decoded_px)
        if not self._is_clear():
            return way_px > LATEST_WHEELS * self._wheel_px
        is_overdue = way_px > self._strip.cell_px / 2 and capture_s - self._decoded_s > DECODE_EVERY_S
        return (is_overdue and self.is_open) or way_px > self._wheel_px

    def _decode(self, open_end: bool) -> list[Event]:
        events: list[Event] = []
        if last := self._last:
            self._decoded_px, self._decoded_s = self.motion.reading_px, last.capture_s
            while passage := self._passages.next(self.tracker.tracks, last.window_px, open_end):
                self.counted_tracks = passage.tracks
                self.tracker.forget_gone(passage.tracks)
                events.append(self._recorder.record(passage))
            self.tracker.forget_beyond(self.motion.reading_px, self._strip.reach_px)
        return events
