"""One lane's whole chain: a frame in, events out. Live running, replay and calibration all go through `step`."""

from dataclasses import dataclass, replace

import numpy as np

from core.budget import BudgetedSearch, Clock, Finding, Shedding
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
# Bounds on the work for a frame's wheels, strongest first.
MAX_WHEELS, MAX_FITTED = 32, 10
# This share of the budget is kept for the counter, which runs after the search.
COUNTING_SHARE = 0.2


@dataclass(frozen=True)
class Deadline:
    """The time that a frame may take, and the clock (in seconds) that says when it is up."""

    budget_s: float
    clock: Clock


class Pipeline:
    def __init__(self, lane: Lane, model: Model, deadline: Deadline | None = None, scheme: Scheme = AXLE_COUNT) -> None:
        """Without a `deadline` the result does not depend on the machine."""
        self.lane, self._deadline = lane, deadline
        self._unit_score = max(model.min_score, 1.0)
        picture = lane.picture
        scanner = Scanner(
            model, (picture.height_px // picture.shrink, picture.width_px // picture.shrink), lane.search()
        )
        clock = deadline.clock if deadline else None
        self._search = BudgetedSearch(scanner, lane.budget.max_work, FAINTEST * self._unit_score, clock)
        self.scene, self.counter = Scene(lane), Counter(lane, scheme)
        # What the last frame showed, and how its search was cut down, if it was.
        self.sighting: Sighting | None = None
        self.shedding: Shedding | None = None

    def step(self, frame: Frame, presence: bool | None = None, shedding: Shedding | None = None) -> list[Event]:
        """`presence` is a loop or light curtain at the counting line, if there is one that works.

        With `shedding` from an earlier run, the frame's search is cut down just as it was then.
        """
        deadline, picture = self._deadline, self.lane.picture
        deadline_s = deadline.clock() + (1 - COUNTING_SHARE) * deadline.budget_s if deadline else None
        if frame.luma.shape != (picture.height_px, picture.width_px):
            found = "×".join(map(str, frame.luma.shape[::-1]))
            raise InputError(
                f"the picture is {found} px, but the lane file is for {picture.width_px}×{picture.height_px}"
            )
        before = self.sighting
        if before and frame.capture_s <= before.capture_s:
            raise ValueError("capture times must increase")
        working = working_picture(frame, picture.shrink)
        sighting = self.scene.look(working, frame.capture_s, self.counter.outlook)
        if frame.damaged or presence is not None:
            sighting = replace(sighting, damaged=frame.damaged, presence=presence)
        self.shedding = None
        if before is None or self.scene.worth_searching:
            expected = self.counter.tracker.expected(frame.capture_s - before.capture_s) if before else []
            expected = [Wheel(*(value / picture.shrink for value in wheel)) for wheel in expected]
            if shedding:
                finding = self._search.repeat(working, expected, shedding)
            else:
                finding = self._search.find(working, expected, deadline_s)
            sighting, self.shedding = self._with_wheels(sighting, finding, working), finding.shedding
        self.sighting = sighting
        return self.counter.step(sighting)

    def finish(self) -> list[Event]:
        return self.counter.finish()

    def _with_wheels(self, sighting: Sighting, finding: Finding, working: np.ndarray) -> Sighting:
        shrink, (sway_x, sway_y) = self.lane.picture.shrink, self.scene.sway_px
        wheels: list[Wheel] = []
        standing: list[Wheel] = []
        for rank, found in enumerate(finding.wheels[:MAX_WHEELS]):
            worth_fitting = rank < MAX_FITTED and found.score >= self._unit_score
            x, y, diameter, score = fitted(working, found) if worth_fitting else found
            wheel = Wheel(x * shrink - sway_x, y * shrink - sway_y, diameter * shrink, score / self._unit_score)
            (standing if self.scene.is_background(wheel) else wheels).append(wheel)
        return replace(sighting, wheels=wheels, standing_wheels=standing, examined=finding.thorough)
