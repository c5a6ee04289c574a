"""One lane's whole chain: a frame in, events out. Live running, replay and calibration all go through `step`."""

from dataclasses import dataclass, replace

import numpy as np

from core.budget import BudgetedSearch, Clock, Finding, Lap, Shedding, no_lap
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
# The time kept for what follows the search is this many times the most that it has lately taken.
RESERVE, RESERVE_DECAY = 1.3, 0.99
STAGES = ("shrinking", "scene", "planes and root", "later nodes", "merging and fitting", "counting")


@dataclass(frozen=True)
class Deadline:
    """The time that a frame may take, and the clock (in seconds) that says when it is up."""

    budget_s: float
    clock: Clock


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
        # What the last frame showed, and how its search was cut down, if it was.
        self.sighting: Sighting | None = None
        self.shedding: Shedding | None = None

    def step(self, frame: Frame, presence: bool | None = None, shedding: Shedding | None = None) -> list[Event]:
        """`presence` is a loop or light curtain at the counting line, if there is one that works.

        With `shedding` from an earlier run, the frame's search is cut down just as it was then.
        """
        deadline, picture = self._deadline, self.lane.picture
        deadline_s = deadline.clock() + deadline.budget_s - RESERVE * self._after_search_s if deadline else None
        if frame.luma.shape != (picture.height_px, picture.width_px):
            found = "×".join(map(str, frame.luma.shape[::-1]))
            raise InputError(
                f"the picture is {found} px, but the lane file is for {picture.width_px}×{picture.height_px}"
            )
        before = self.sighting
        if before and frame.capture_s <= before.capture_s:
            raise ValueError("capture times must increase")
        working = working_picture(frame, picture.shrink)
        self._lap("shrinking")
        sighting = self.scene.look(working, frame.capture_s, self.counter.outlook)
        if frame.damaged or presence is not None:
            sighting = replace(sighting, damaged=frame.damaged, presence=presence)
        self._lap("scene")
        self.shedding, searched_s = None, None
        if before is None or self.scene.worth_searching:
            expected = self.counter.tracker.expected(frame.capture_s - before.capture_s) if before else []
            expected = [
                Wheel(x / picture.shrink, y / picture.shrink, size / picture.shrink, 0) for x, y, size, _ in expected
            ]
            if shedding:
                finding = self.search.repeat(working, expected, shedding)
            else:
                finding = self.search.find(working, expected, deadline_s)
            searched_s = deadline.clock() if deadline else None
            sighting, self.shedding = self._with_wheels(sighting, finding, working), finding.shedding
            self._lap("merging and fitting")
        self.sighting = sighting
        events = self.counter.step(sighting)
        self._lap("counting")
        if deadline and searched_s is not None:
            # One stall must not starve the search for long.
            taken_s = min(deadline.clock() - searched_s, 0.3 * deadline.budget_s)
            self._after_search_s = max(taken_s, RESERVE_DECAY * self._after_search_s)
        return events

    def finish(self) -> list[Event]:
        return self.counter.finish()

    def _with_wheels(self, sighting: Sighting, finding: Finding, working: np.ndarray) -> Sighting:
        shrink, (sway_x, sway_y) = self.lane.picture.shrink, self.scene.sway_px
        line_px = self.lane.geometry.line_column_px
        wheels: list[Wheel] = []
        standing: list[Wheel] = []
        for rank, found in enumerate(finding.wheels[: 2 * self._max_wheels]):
            worth_fitting = rank < self._max_wheels * 2 // 3 and found.score >= self._unit_score
            # Short of time, only where a wheel's shape weighs most.
            worth_fitting &= not finding.shedding or abs(found.x * shrink - line_px) < 0.6 * found.diameter * shrink
            x, y, diameter, score = fitted(working, found) if worth_fitting else found
            wheel = Wheel(x * shrink - sway_x, y * shrink - sway_y, diameter * shrink, score / self._unit_score)
            (standing if self.scene.is_background(wheel) else wheels).append(wheel)
        span_px = finding.shedding and finding.shedding.span_px
        searched_px = (span_px[0] * shrink, span_px[1] * shrink) if span_px else None
        wheels = wheels[: self._max_wheels]
        return replace(
            sighting, wheels=wheels, standing_wheels=standing, examined=finding.thorough, searched_px=searched_px
        )
