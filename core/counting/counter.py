"""From sightings to vehicles: moves the strip along, and takes each vehicle off it once the gap behind is seen."""

import math

import numpy as np

from core.classes.scheme import AXLE_COUNT, Scheme
from core.counting import evidence
from core.counting.decoder import MAX_WHEELS, Reading, first_vehicle, wheelless_body
from core.counting.motion import PROVEN_FIT, Motion
from core.counting.passage import Passage
from core.counting.records import Recorder
from core.counting.sighting import BODY, Sighting
from core.counting.strip import CAPTURE_S, CELLS, CELLS_A_WHEEL, FIELDS, LOOKS, LOST, SHED, Strip
from core.counting.tracks import Track, Tracker
from core.events import Event, Flag
from core.lane import Lane
from core.layout import Axle, Layout

# A vehicle is reported once it is this likely to have ended, or at the latest this many wheels behind its tail.
SURELY_ENDED, LATEST_WHEELS = 0.98, 8
# A track of a lower quality is noise, and one of the second is plainly a wheel.
FAINT, PLAIN = 0.25, 1.2
# Across a longer loss of frames, two vehicles could be taken for one. A presence signal is believed after the second.
LONG_LOSS_S, LEAST_PRESENCE_S = 0.3, 0.1
# Moving traffic cannot halt from one frame to the next. If the change between frames falls to this share, and under a
# grey level, the camera has repeated a picture.
REPEATED = 0.2


class Counter:
    def __init__(self, lane: Lane, scheme: Scheme = AXLE_COUNT) -> None:
        self._geometry = geometry = lane.geometry
        self._wheel_px = math.sqrt(geometry.min_wheel_px * geometry.max_wheel_px)
        self.motion, self.tracker = Motion(self._wheel_px, geometry.far_ground_row_px), Tracker(geometry)
        self._strip, self._recorder = Strip(self._wheel_px, geometry.line_column_px), Recorder(lane, scheme)
        self._last: Sighting | None = None
        self._period_s = math.inf
        # The place up to which all is settled, and why what lies beyond it may have crossed unseen.
        self._settled_px = self._decoded_px = 0.0
        self._unseen: Flag | None = Flag.INCOMPLETE
        # When a presence signal began for which the camera has found nothing.
        self._felt_s: float | None = None
        # Whether something has begun to cross the line, and the wheels that the last record took.
        self.is_open = self._has_traffic = False
        self.counted_tracks: list[Track] = []

    @property
    def has_wheels(self) -> bool:
        """Whether a wheel has crossed the line in the open passage, or is in view."""
        return bool(self._plain_tracks())

    @property
    def wheels_crossed(self) -> int:
        """The plain ones in the open passage."""
        low_px, high_px = sorted((self._settled_px, self.motion.reading_px))
        return sum(low_px < track.place_px < high_px for track in self._plain_tracks())

    @property
    def is_idle(self) -> bool:
        return not self.is_open and not (self._last and self._last.is_covered)

    @property
    def may_record(self) -> bool:
        """Whether the next frame is likely to end a passage, which takes longer than any other step."""
        return self.is_open and self._is_clear()

    def step(self, sighting: Sighting) -> list[Event]:
        last, motion = self._last or sighting, self.motion
        is_moving = abs(motion.step_px) > sighting.flow_step_px and sighting.is_covered
        if is_moving and sighting.change < min(REPEATED * last.change, 1):
            return []
        self._last, elapsed_s = sighting, max(sighting.capture_s - last.capture_s, 1e-3)
        is_late = elapsed_s > 1.5 * self._period_s
        is_lost = is_late and elapsed_s > LONG_LOSS_S and (sighting.flow is None or sighting.flow.max() < PROVEN_FIT)
        self._period_s = min(elapsed_s, self._period_s + elapsed_s / 20) if sighting is not last else math.inf
        if is_lost and not self.is_open and not last.is_covered:
            self._rest()
            self._unseen = Flag.FRAMES_LOST

        pairs = self.tracker.pairs(sighting)
        motion.update(sighting, pairs, elapsed_s, is_lost)
        self.tracker.update(sighting, pairs, motion, lambda place_px: max(self._strip.at(place_px, LOOKS), 0))
        wheel_px = max((track.diameter_px for track in self._plain_tracks()), default=self._wheel_px)
        missed = None if not is_late else SHED if sighting.after_drop else LOST
        self._strip.add(sighting, motion, last.capture_s, wheel_px, missed)
        if is_lost and self.is_open:
            self._strip.forget(motion.reading_px - motion.step_px, motion.reading_px)

        self._has_traffic |= not self.is_idle
        events = self._decode() if self._is_due() else []
        if self.is_idle and not self.has_wheels and sighting is not last:
            self._rest()
        return events + self._felt_alone(sighting, bool(events))

    def finish(self) -> list[Event]:
        """Ends the recording. A vehicle still in view is reported with every axle that was seen."""
        return self._decode(open_end=False) if self._last else []

    def _rest(self) -> None:
        """The window is empty. The next vehicle may come from either side, over the places that the last one had."""
        if self._has_traffic:
            self._strip.clear()
            self.tracker.tracks = [each for each in self.tracker.tracks if each.x_px == each.last.x]
        if self._has_traffic or not self.motion.measured:
            self.motion.rest()
        self._settled_px, self._unseen, self._has_traffic = self.motion.reading_px, None, False

    def _plain_tracks(self) -> list[Track]:
        low_px, high_px = sorted((self._settled_px, self.motion.reading_px))
        return [
            track
            for track in self.tracker.tracks
            if track.quality >= PLAIN
            and (low_px < track.place_px < high_px or (self._last and self._last.shows(track.x_px)))
        ]

    def _is_clear(self) -> bool:
        reading_px = self.motion.reading_px
        return self._strip.at(reading_px, BODY) < 0 or (self._last is not None and self._last.presence is False)

    def _is_due(self) -> bool:
        """In a gap, at every second cell. Along a body, only now and then, in case a gap has gone unseen."""
        is_clear = self._is_clear()
        self.is_open |= not is_clear and self.motion.reading_px != self._settled_px
        way_px = abs(self.motion.reading_px - self._decoded_px)
        return way_px > (2 * self._strip.cell_px if is_clear else LATEST_WHEELS * self._wheel_px)

    def _felt_alone(self, sighting: Sighting, was_recorded: bool) -> list[Event]:
        """A loop may feel a vehicle of which the camera sees nothing at all, as in fog."""
        began_s, now_s = self._felt_s, sighting.capture_s
        if sighting.presence:
            self._felt_s = math.inf if was_recorded or self.is_open else now_s if began_s is None else began_s
            return []
        self._felt_s = None
        if sighting.presence is None or began_s is None or now_s - began_s < LEAST_PRESENCE_S:
            return []
        nothing = Passage(Layout(), np.zeros((0, FIELDS)), np.zeros(0), [], Reading([], 0, 0), began_s, now_s, None)
        return [self._recorder.record(nothing)]

    def _decode(self, open_end: bool = True) -> list[Event]:
        self._decoded_px, events = self.motion.reading_px, list[Event]()
        while passage := self._next_passage(open_end):
            self.counted_tracks = passage.tracks
            events.append(self._recorder.record(passage))
        self.tracker.forget_beyond(self.motion.reading_px, CELLS / 2 * self._strip.cell_px)
        return events

    def _next_passage(self, open_end: bool) -> Passage | None:
        """Reads the strip from what is settled to the edge of the window, and settles what it can."""
        assert self._last
        reading_px, cell_px = self.motion.reading_px, self._strip.cell_px
        heading = 1 if reading_px > self._settled_px else -1
        left_px, right_px = (x_px - self._geometry.line_column_px for x_px in self._last.room_px(0, whole=True))
        coming_px, gone_px = (-left_px, right_px) if heading > 0 else (right_px, -left_px)
        start_px = self._settled_px - heading * gone_px * bool(self._unseen)
        cells, places_px = self._strip.between(start_px, reading_px + heading * coming_px)
        if reading_px == self._settled_px or not len(cells):
            return None

        def cell_of(place_px: float) -> float:
            return heading * (place_px - places_px.item(0)) / cell_px + 0.5

        tracks = [
            each for each in self.tracker.tracks if each.quality >= FAINT and 0 <= cell_of(each.place_px) < len(cells)
        ]
        tracks = sorted(
            sorted(tracks, key=lambda each: -each.quality)[:MAX_WHEELS], key=lambda each: cell_of(each.place_px)
        )
        wheels = np.array(
            [(cell_of(each.place_px), each.diameter_px / cell_px, each.centre_row_px / cell_px) for each in tracks]
        )
        odds, line, reading = evidence.of_cells(cells), cell_of(reading_px), None
        if tracks:
            as_axles = evidence.of_wheels(tracks, cells[wheels[:, 0].astype(int)], self._geometry)
            reading = first_vehicle(odds, wheels, as_axles, bool(self._unseen))
        reading = wheelless_body(odds[0, : reading.nose if reading else None], not reading and open_end) or reading
        if reading is None or reading.nose >= line:
            self.is_open = False
            if reading is None or open_end or len(reading.axles) < 2:
                self._settle(places_px, min(int(line), len(cells) - 1), odds[0])
                return None
        self.is_open = True
        tail = len(cells) if reading.tail is None else reading.tail
        is_overdue = (line - tail) * cell_px > LATEST_WHEELS * self._wheel_px or len(cells) >= CELLS / 2
        if open_end and not is_overdue and (tail > line or reading.ended < SURELY_ENDED):
            return None
        began, settled_px = cell_of(self._settled_px), places_px.item(min(tail, len(cells) - 1))
        cut_by = Flag.INCOMPLETE if tail > line else self._unseen if reading.nose < began else None
        self._settled_px = reading_px if tail > line else settled_px if tail > began else self._settled_px
        self._unseen, self.is_open = None, False
        if tail <= began:  # It had left the line before the first picture.
            return self._next_passage(open_end)
        span, own = slice(reading.nose, max(tail, reading.nose + 2)), [tracks[index] for index in reading.axles]
        crossed = np.flatnonzero(cells[:, CAPTURE_S])

        def time_at(place_px: float) -> float:
            return float(np.interp(cell_of(place_px) - 0.5, crossed, cells[crossed, CAPTURE_S]))

        axles = (Axle(it.place_px, it.drift_px, time_at(it.place_px), it.diameter_px, it.centre_row_px) for it in own)
        ends_px = places_px[span][[0, -1]] + heading * cell_px * np.array([-0.5, 0.5])
        layout = Layout(tuple(axles), *ends_px.tolist())
        return Passage(layout, cells[span], places_px[span], own, reading, *map(time_at, ends_px), cut_by)

    def _settle(self, places_px: np.ndarray, line: int, body: np.ndarray) -> None:
        """No vehicle has reached the line so far. What could yet turn out to be the front of one stays open."""
        sums = np.cumsum(body[:line][::-1])
        kept = line - 1 - int(sums.argmax()) if len(sums) and sums.max() > 0 else line
        self.is_open = kept < line
        reach_px = LATEST_WHEELS * self._wheel_px
        for track in self._plain_tracks():
            if abs(track.place_px - self.motion.reading_px) < reach_px:
                kept = min(kept, int(np.abs(places_px - track.place_px).argmin()) - 3 * CELLS_A_WHEEL)
        if kept > 0 and (places_px.item(kept) - self._settled_px) * (self.motion.reading_px - self._settled_px) > 0:
            self._settled_px, self._unseen = places_px.item(kept) if kept < line else self.motion.reading_px, None
