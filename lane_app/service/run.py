"""Counts one unbroken run of frames, and turns the pipeline's events into records and evidence."""

import time
from collections import deque
from dataclasses import replace

from core.events import Direction, Event, Flag, Reversal, Vehicle
from core.frame import Frame
from core.pipeline import Deadline, Pipeline
from core.trace.trace import Tracer
from lane_app.journal.store import Store
from lane_app.outbox import Entry
from lane_app.record import Message, Record
from lane_app.results import event_record
from lane_app.service.evidence import Evidence
from lane_app.service.setup import Setup

# More than the counter itself remembers for reversals.
REMEMBERED = 16
LEAD_IN_FRAMES, LEAD_IN_PIXELS = 20, 6_000_000
# In the record's own columns, or of no meaning without the run's clock.
_NO_DETAILS = {"event", "seq", "start_s", "end_s", "direction", "axles", "raised_axles", "class", "flags"}


class Run:
    """`doubts` are flags for the vehicle in the passage that the counter cannot know of."""

    def __init__(self, setup: Setup, budget_s: float, store: Store, evidence: Evidence) -> None:
        self._lane, self._store, self._evidence = setup.lane, store, evidence
        self.pipeline = Pipeline(setup.lane, setup.model, Deadline(budget_s, time.perf_counter), setup.scheme)
        self.doubts: set[Flag] = set()
        self._tracer = Tracer(self.pipeline.counter)
        self._entries: dict[int, Entry] = {}
        pixels = setup.lane.picture.width_px * setup.lane.picture.height_px
        self._lead_in: deque[Frame] = deque(maxlen=min(LEAD_IN_FRAMES, LEAD_IN_PIXELS // pixels))
        self._filmed: object = None
        # The monotonic time at a capture time of 0, as of the last frame.
        self._zero_s = 0.0

    @property
    def is_idle(self) -> bool:
        return self.pipeline.counter.passage is None and self.pipeline.counter.outlook.idle

    def step(self, frame: Frame, arrival_s: float, presence: bool | None) -> None:
        self._zero_s = arrival_s - frame.capture_s
        events, counter = self.pipeline.step(frame, presence), self.pipeline.counter
        if not self.pipeline.counted or not self.pipeline.sighting:
            return
        frame = self.pipeline.counted
        self._tracer.add(self.pipeline.sighting, bool(events))
        self._publish(events)
        if counter.passage is None:
            self._lead_in.append(frame)
            self.doubts.clear()
            return
        if counter.passage is not self._filmed:
            self._filmed = counter.passage
            self._evidence.begin(self._lane, list(self._lead_in))
            self._lead_in.clear()
        self._evidence.add(frame, counter.odometer.reading_px, counter.odometer.step_px)

    def finish(self) -> None:
        self._publish(self.pipeline.finish(), finished=True)

    def _publish(self, events: list[Event], finished: bool = False) -> None:
        for event in events:
            # Taken anew each time, so that records follow the wall clock when it is set, and nothing else does.
            zero_unix_s = self._zero_s + time.time() - time.monotonic()
            if isinstance(event, Reversal):
                entry = self._entries.pop(event.seq)
                cancelled = replace(
                    entry.message.record, cancelled_utc_ms=round(1000 * (zero_unix_s + event.capture_s))
                )
                self._store.add(Message(cancelled, is_reversal=True), entry)
                continue
            record = self._record(event, zero_unix_s)
            entry = self._entries[event.seq] = self._store.add(Message(record))
            if len(self._entries) > REMEMBERED:
                del self._entries[min(self._entries)]
            trace = self._tracer.trace(event, finished) if record.flags else None
            if self._filmed is None:  # It never reached the line.
                self._evidence.begin(self._lane, list(self._lead_in))
                for frame in list(self._lead_in)[-1:]:
                    self._evidence.add(frame, self.pipeline.counter.odometer.reading_px, 0)
            self._evidence.end(entry, self.pipeline.counter.recorder.verdict, trace)
        if self.pipeline.counter.passage is not self._filmed:
            self._filmed = None

    def _record(self, vehicle: Vehicle, zero_unix_s: float) -> Record:
        flags = tuple(flag for flag in Flag if flag in vehicle.flags or flag in self.doubts)
        since_nose_s = tuple(time_s - vehicle.start_s for time_s in vehicle.axle_times_s)
        vehicle, identity = replace(vehicle, flags=flags, axle_times_s=since_nose_s), self._lane.lane
        record = Record.of(vehicle, identity.name, identity.direction or Direction.LEFT_TO_RIGHT, zero_unix_s)
        return replace(record, details={k: v for k, v in event_record(vehicle).items() if k not in _NO_DETAILS})
