"""One lane's whole chain: a frame in, events out. Live running, replay and calibration all go through `step`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.budget import NO_SEARCH, BudgetedSearch, Clock, Finding, Lap, Shedding, no_lap
from core.classes.scheme import AXLE_COUNT, Scheme
from core.counting.counter import Counter
from core.counting.sighting import Sighting
from core.detection.fit import fitted
from core.detection.merge import Wheel
from core.detection.model import Model
from core.detection.scanner import Scanner
from core.errors import InputError
from core.events import Event
from core.frame import Frame, working_picture
from core.lane import Lane
from core.scene.scene import Scene

# A track adds up many looks, so it can use detections down to this share of the model's threshold.
FAINTEST = 0.15
# The wheels that a frame may have, strongest first: as many as fit side by side, within these limits.
WHEELS_A_FRAME = (6, 24)
# The time kept for what follows the search is this many times the most that it has lately taken, and the
# second where a record may have to be made.
RESERVE, RESERVE_AT_GAP, RESERVE_DECAY = 1.4, 4.0, 0.99
# The rest of a budget is for the caller, who takes the frame from the decoder.
USABLE = 0.95
STAGES = ("shrinking", "scene", "planes and root", "later nodes", "merging and fitting", "counting")


@dataclass(frozen=True)
class Deadline:
    """The time that a frame may take, and the clock (in seconds) that says when it is up."""

    budget_s: float
    clock: Clock


class Seen(NamedTuple):
    """What the last frame showed, for drawing. It never changes, so another thread may read it."""

    sighting: Sighting
    # Each wheel that is being followed, with its quality as its score.
    wheels: list[Wheel]
    # The plain wheels that have crossed in the open passage, or None if the line is clear.
    crossed: int | None
    was_shed: bool


class _Look(NamedTuple):
    """A frame whose scene has been read, but which has not been searched."""

    frame: Frame
    working: np.ndarray
    sighting: Sighting


class Pipeline:
    def __init__(
        self, lane: Lane, model: Model, deadline: Deadline | None = None, scheme: Scheme = AXLE_COUNT, lap: Lap = no_lap
    ) -> None:
        """Without a `deadline` the result does not depend on the machine."""
        self.lane, self._deadline, self._lap = lane, deadline, lap
        self._max_wheels = int(np.clip(lane.picture.width_px / lane.geometry.min_wheel_px / 1.5, *WHEELS_A_FRAME))
        self._after_search_s = 0.0
        self._unit_score = max(model.min_score, 1.0)
        picture = lane.picture
        scanner = Scanner(
            model, (picture.height_px // picture.shrink, picture.width_px // picture.shrink), lane.search()
        )
        clock = deadline.clock if deadline else None
        line_px = lane.geometry.line_column_px / picture.shrink
        self.search = BudgetedSearch(scanner, lane.budget.max_work, FAINTEST * self._unit_score, line_px, clock, lap)
        self.scene, self.counter = Scene(lane), Counter(lane, scheme)
        # The frame that the last step counted and what it showed; None and the one before, if that step put it off.
        self.counted: Frame | None = None
        self.sighting: Sighting | None = None
        # How the last step was cut down, if it was.
        self.shedding: Shedding | None = None
        self._put_off: _Look | None = None
        self._last_s, self._has_dropped = -math.inf, False

    def step(self, frame: Frame, presence: bool | None = None, shedding: Shedding | None = None) -> list[Event]:
        """`presence` is a loop or light curtain at the counting line, if there is one that works.

        A frame that does not fit the deadline is finished in the next step, whose own frame is dropped.
        With `shedding` from an earlier run, the step is cut down just as it was then.
        """
        deadline, picture = self._deadline, self.lane.picture
        deadline_s = deadline.clock() + USABLE * deadline.budget_s - self._reserve_s() if deadline else None
        if frame.luma.shape != picture.camera_size[::-1]:
            found, wanted = ("×".join(map(str, size)) for size in (frame.luma.shape[::-1], picture.camera_size))
            raise InputError(f"the picture is {found} px, but the lane file is for {wanted}")
        if frame.capture_s <= self._last_s:
            raise ValueError("capture times must increase")
        self._last_s, self.shedding, self.counted = frame.capture_s, None, None
        if look := self._put_off:
            # In the gap behind a vehicle, one frame's search matters less than making its record in time.
            if self._is_late(deadline_s) and self.counter.may_record:
                shedding = NO_SEARCH
            events = self._count(look, deadline_s, shedding)
            self._put_off, self._has_dropped, self.shedding = None, True, self.shedding or self.search.whole
            return events
        look = self._look(frame, presence)
        if self.sighting and not self.scene.worth_searching:
            return self._record(frame, look.sighting._replace(wheels=self.sighting.wheels))
        if shedding == NO_SEARCH or self._is_late(deadline_s):
            self._put_off, self.shedding = look, NO_SEARCH
            return []
        return self._count(look, deadline_s, shedding)

    def _is_late(self, deadline_s: float | None) -> bool:
        return bool(self._deadline and deadline_s and not self.search.fits(deadline_s - self._deadline.clock()))

    def _reserve_s(self) -> float:
        return (RESERVE_AT_GAP if self.counter.may_record else RESERVE) * self._after_search_s

    def _look(self, frame: Frame, presence: bool | None) -> _Look:
        working = working_picture(frame, self.lane.picture.shrink, self.lane.picture.width_px)
        self._lap("shrinking")
        sighting = self.scene.look(working, frame.capture_s, self.counter.known_speed_px_s)
        if frame.damaged or presence is not None or self._has_dropped:
            sighting = sighting._replace(damaged=frame.damaged, presence=presence, after_drop=self._has_dropped)
            self._has_dropped = False
        self._lap("scene")
        return _Look(frame, working, sighting)

    def _count(self, look: _Look, deadline_s: float | None, shedding: Shedding | None) -> list[Event]:
        (frame, working, sighting), shrink, before = look, self.lane.picture.shrink, self.sighting
        if shedding == NO_SEARCH:
            self.shedding = shedding
            return self._record(frame, sighting._replace(examined=False))
        step_px = self.counter.motion.speed_px_s * (frame.capture_s - before.capture_s) if before else 0
        expected = self.counter.tracker.in_picture(step_px)
        expected = [Wheel(x / shrink, y / shrink, size / shrink, 0) for x, y, size, _ in expected]
        if shedding:
            finding = self.search.repeat(working, expected, shedding)
        else:
            finding = self.search.find(working, expected, deadline_s)
        sighting, self.shedding = self._with_wheels(sighting, finding, working), finding.shedding
        self._lap("merging and fitting")
        events = self._record(frame, sighting)
        if (deadline := self._deadline) and not shedding:
            # One stall must not starve the search for long.
            taken_s = min(deadline.clock() - self.search.stopped_s, 0.4 * deadline.budget_s)
            self._after_search_s = max(taken_s, RESERVE_DECAY * self._after_search_s)
        return events

    def _record(self, frame: Frame, sighting: Sighting) -> list[Event]:
        self.counted, self.sighting = frame, sighting
        events = self.counter.step(sighting)
        self._lap("counting")
        return events

    def seen(self) -> Seen | None:
        if not (sighting := self.sighting):
            return None
        counter = self.counter
        wheels = [each for each in counter.tracker.in_picture(0) if sighting.shows(each.x)]
        return Seen(sighting, wheels, counter.wheels_crossed if counter.is_open else None, self.shedding is not None)

    def finish(self) -> list[Event]:
        return self.counter.finish()

    def _with_wheels(self, sighting: Sighting, finding: Finding, working: np.ndarray) -> Sighting:
        shrink, line_px = self.lane.picture.shrink, self.lane.geometry.line_column_px
        wheels: list[Wheel] = []
        in_window = [found for found in finding.wheels if sighting.shows(found.x * shrink)]
        for rank, found in enumerate(in_window[: self._max_wheels]):
            worth_fitting = rank < self._max_wheels * 2 // 3 and found.score >= self._unit_score
            # Short of time, only where a wheel's shape weighs most.
            worth_fitting &= not finding.shedding or abs(found.x * shrink - line_px) < 0.6 * found.diameter * shrink
            x, y, diameter, score = fitted(working, found) if worth_fitting else found
            wheels.append(Wheel(x * shrink, y * shrink, diameter * shrink, score / self._unit_score))
        span_px = finding.shedding and finding.shedding.span_px
        searched_px = (span_px[0] * shrink, span_px[1] * shrink) if span_px else None
        return sighting._replace(wheels=wheels, examined=finding.thorough, searched_px=searched_px)
