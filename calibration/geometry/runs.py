"""Finds moving wheels anywhere in the picture, and chains them into runs: the wheels of one vehicle, over time."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import cv2
import numpy as np

from core.detection.merge import Wheel
from core.detection.model import Model
from core.detection.scanner import Scanner
from core.detection.search import MIN_WHEEL_PX, Search
from core.frame import Frame, working_picture

# A wheel under this share of the picture's width is too far away to be this lane's.
SMALLEST_SHARE = 1 / 64
# A run ends after this long without a wheel.
PAUSE_S = 0.45
# Scores in multiples of the model's threshold: the least that joins a run, and the most that one wheel adds to it.
FAINTEST, SCORE_CAP = 0.6, 3.0


@dataclass(eq=False)
class Run:
    """Rows of (capture_s, x, y, diameter, score), in camera pixels."""

    rows: list[tuple[float, ...]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._table = np.zeros((0, 5))

    @property
    def table(self) -> np.ndarray:
        if len(self._table) != len(self.rows):
            self._table = np.array(self.rows)
        return self._table

    @property
    def diameter_px(self) -> float:
        return float(np.median(self.table[:, 3]))

    @property
    def weight(self) -> float:
        return float(self.table[:, 4].sum())

    @property
    def times_s(self) -> tuple[float, float]:
        return self.rows[0][0], self.rows[-1][0]

    def ground_row_px(self, slope: float, column_px: float) -> float:
        _, x, y, diameter, _ = self.table.T
        return float(np.median(y + diameter / 2 - slope * (x - column_px)))

    @property
    def slope(self) -> float:
        _, x, y, diameter, _ = self.table.T
        first, second = np.triu_indices(min(len(x), 200), 1)
        apart = np.abs(x[first] - x[second]) > self.diameter_px / 2
        ground = y + diameter / 2
        return (
            float(np.median((ground[first] - ground[second])[apart] / (x[first] - x[second])[apart]))
            if apart.any()
            else 0
        )

    @property
    def heading(self) -> int:
        """1 to the right, −1 to the left: from where the first wheels were to where the last were."""
        time, x = self.table[:, 0], self.table[:, 1]
        return 1 if x[time == time[-1]].mean() > x[time == time[0]].mean() else -1

    def speeds_px_s(self) -> dict[float, float]:
        """By capture time, the median step from each wheel to the nearest in the next frame."""
        time, x = self.table[:, 0], self.table[:, 1]
        frames = [(moment, x[time == moment]) for moment in np.unique(time)]
        return {
            later: float(np.median([min(after - start, key=abs) for start in before])) / (later - earlier)
            for (earlier, before), (later, after) in pairwise(frames)
        }

    @property
    def is_traffic(self) -> bool:
        """Good scores at several places. A parked wheel that flickers, or a stray pattern, has neither."""
        _, x, _, _, score = self.table.T
        places = len(np.unique(np.rint(x / (0.2 * self.diameter_px))))
        return (
            places >= 2 and self.weight >= 6 and np.quantile(score, 0.75) > 1.2 and np.ptp(x) > 0.4 * self.diameter_px
        )

    def misfit(self, wheel: Wheel) -> float:
        """Under 1 if the wheel can belong to this run."""
        _, x, y, diameter, _ = min(self.rows[-6:], key=lambda row: abs(row[1] - wheel.x))
        slack_px = 0.2 * diameter + 0.06 * abs(wheel.x - x)
        return max(abs(wheel.y - y) / slack_px, abs(math.log(wheel.diameter / diameter)) / 0.25)


def _has_changed(difference: np.ndarray, wheel: Wheel) -> bool:
    x, y, reach = wheel.x, wheel.y, 0.4 * wheel.diameter
    inside = difference[max(int(y - reach), 0) : int(y + reach) + 1, max(int(x - reach), 0) : int(x + reach) + 1]
    return cv2.countNonZero(inside) > 0.1 * inside.size


def _moving_wheels(frames: Iterable[Frame], model: Model) -> Iterator[tuple[float, list[Wheel]]]:
    """Wheels that differ from the picture at the last search. Frames that hardly differ from it are not searched."""
    scanner, before = None, None
    unit_score = max(model.min_score, 1.0)
    for frame in frames:
        if scanner is None:
            height, width = frame.luma.shape
            least_px = min(max(1.2 * MIN_WHEEL_PX, width * SMALLEST_SHARE), height / 2)
            shrink = 1 << max(0, math.floor(math.log2(least_px * 1.4 / model.window.wheel_px)))
            search = Search(least_px / shrink, 1.1 * height / shrink)
            scanner = Scanner(model, (height // shrink, width // shrink), search)
        if frame.luma.shape != (height, width):
            return
        working = working_picture(frame, shrink)
        smooth = cv2.blur(working, (3, 3))
        if before is None:
            before = smooth
            continue
        # Scaled to the same mean, so that an exposure step is no change.
        gain = np.median((smooth[::8, ::8] + 1.0) / (before[::8, ::8] + 1.0))
        floor = 4 + cv2.mean(smooth)[0] / 25
        change = cv2.absdiff(smooth, cv2.convertScaleAbs(before, alpha=float(gain)))
        _, difference = cv2.threshold(change, floor, 1, cv2.THRESH_BINARY)
        wheels = []
        if cv2.countNonZero(difference) > search.min_wheel_px**2:
            before = smooth
            wheels = [
                Wheel(
                    wheel.x * shrink,
                    wheel.y * shrink,
                    wheel.diameter * shrink,
                    min(wheel.score / unit_score, SCORE_CAP),
                )
                for wheel in scanner.find(working, FAINTEST * unit_score)
                if _has_changed(difference, wheel)
            ]
        yield frame.capture_s, wheels


def traffic_runs(frames: Iterable[Frame], model: Model) -> Iterator[Run]:
    """Yields each run when it has ended, so that the caller can stop reading once it has enough."""
    open_runs: list[Run] = []
    for capture_s, wheels in _moving_wheels(frames, model):
        ended = [run for run in open_runs if capture_s - run.times_s[1] > PAUSE_S or len(run.rows) > 400]
        open_runs = [run for run in open_runs if run not in ended]
        yield from (run for run in ended if run.is_traffic)
        for wheel in wheels:
            run = min(open_runs, key=lambda run: run.misfit(wheel), default=None)
            if run is None or run.misfit(wheel) >= 1:
                open_runs.append(run := Run())
            run.rows.append((capture_s, *wheel))
    yield from (run for run in open_runs if run.is_traffic)
