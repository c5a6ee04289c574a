"""Counts one unbroken run of frames, and turns the pipeline's events into records and evidence."""

import time
from collections import deque
from dataclasses import replace

from core.counting.confidence import RIGHT_IF_CUT
from core.events import Direction, Event, Flag, Reversal, Vehicle
from core.frame import Frame
from core.pipeline import Deadline, Pipeline
from core.trace import Tracer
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
        self._tracer = Tracer(setup.lane, setup.scheme)
        self._entries: dict[int, Entry] = {}
        pixels = setup.lane.picture.width_px * setup.lane.picture.height_px
        self._lead_in: deque[Frame] = deque(maxlen=min(LEAD_IN_FRAMES, LEAD_IN_PIXELS // pixels))
        self._is_filming = False
        # The monotonic time at a capture time of 0, as of the last frame.
        self._zero_s = 0.0

    @property
    def is_idle(self) -> bool:
        return self.pipeline.counter.is_idle

    def step(self, frame: Frame, arrival_s: float, presence: bool | None) -> None:
        self._zero_s = arrival_s - frame.capture_s
        counter = self.pipeline.counter
        was_idle, events = counter.is_idle, self.pipeline.step(frame, presence)
        if not self.pipeline.counted or not self.pipeline.sighting:
            return
        frame = self.pipeline.counted
        self._tracer.add(self.pipeline.sighting, was_idle and counter.is_idle and not events and not presence)
        if not counter.is_idle or events:
            self._film(frame)
        else:
            self._is_filming = False
            self._lead_in.append(frame)
        self._publish(events)
        if not counter.is_open:
            self.doubts.clear()

    def _film(self, frame: Frame) -> None:
        if not self._is_filming:
            self._is_filming = True
            self._evidence.begin(self._lane, list(self._lead_in))
            self._lead_in.clear()
        self._evidence.add(frame, self.pipeline.counter.motion.reading_px)

    def finish(self) -> None:
        self._publish(self.pipeline.finish())

    def _publish(self, events: list[Event]) -> None:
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
            trace = self._tracer.trace(event)
            self._evidence.end(entry, event.layout, trace if record.flags else None)

    def _record(self, vehicle: Vehicle, zero_unix_s: float) -> Record:
        flags = tuple(flag for flag in Flag if flag in vehicle.flags or flag in self.doubts)
        since_nose_s = tuple(time_s - vehicle.start_s for time_s in vehicle.axle_times_s)
        confidence = min(vehicle.confidence, RIGHT_IF_CUT) if self.doubts else vehicle.confidence
        vehicle = replace(vehicle, flags=flags, axle_times_s=since_nose_s, confidence=confidence)
        identity = self._lane.lane
        record = Record.of(vehicle, identity.name, identity.direction or Direction.LEFT_TO_RIGHT, zero_unix_s)
        return replace(record, details={k: v for k, v in event_record(vehicle).items() if k not in _NO_DETAILS})
