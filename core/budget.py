"""Keeps a frame's search for wheels within its budget.

The cap on work always holds, and gives the same result on every machine. The clock is a safety net. It sheds, in this
order: weak survivors, scales, columns far from any expected wheel, whole frames.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from core.detection.merge import Wheel
from core.detection.scanner import Scanner

Clock = Callable[[], float]
# Weak classifiers between two looks at the clock: some tens of microseconds.
SLICE_WORK = 10_000
# The planes and the root may take this share of the time that is left; the rest is for the later nodes.
ROOT_SHARE = 0.7
# The narrowest part of the picture that is worth a look, in the largest wheels.
LEAST_SPAN = 1.0


@dataclass(frozen=True)
class Shedding:
    """What a frame's search was cut down to. Given back to `find`, it repeats that search exactly."""

    levels: tuple[int, ...]
    span_px: tuple[float, float] | None
    work: int


@dataclass(frozen=True)
class Finding:
    """`thorough` is false if so much was shed that a wheel could have been overlooked."""

    wheels: list[Wheel]
    shedding: Shedding | None = None
    thorough: bool = True


class BudgetedSearch:
    def __init__(self, scanner: Scanner, max_work: int, min_score: float, clock: Clock | None) -> None:
        self._scanner, self._max_work, self._min_score, self._clock = scanner, max_work, min_score, clock
        self._windows = [level.rows * level.columns for level in scanner.levels]
        self._window_s = 0.0
        self._turn = 0

    def find(self, grey: np.ndarray, expected: Sequence[Wheel], deadline_s: float | None = None) -> Finding:
        """`deadline_s` is on the clock that was passed in; without it only the cap applies."""
        scanner, clock = self._scanner, self._clock
        if clock is None or deadline_s is None:
            return self.repeat(grey, expected, Shedding(tuple(range(len(self._windows))), None, self._max_work))
        started_s = clock()
        order, span_px = self._plan(expected, (deadline_s - started_s) * ROOT_SHARE)
        levels: list[int] = []
        if order:
            scanner.begin(grey)
        for level in order:
            if levels and clock() > started_s + (deadline_s - started_s) * (1 + ROOT_SHARE) / 2:
                break
            scanner.run_root(level, span_px)
            levels.append(level)
        if not levels:
            # Without new timings, one stall would shed every later frame.
            self._window_s *= 0.8
            return Finding([], Shedding((), None, 0), thorough=False)
        share = 1 if span_px is None else (span_px[1] - span_px[0]) / scanner.shape[1]
        window_s = (clock() - started_s) / (share * sum(self._windows[level] for level in levels))
        self._window_s += 0.3 * (min(window_s, 2 * self._window_s or window_s) - self._window_s)
        scanner.rank(expected)
        # A slice must hold the largest node, or it could never be run.
        slice_work, allowed = max(SLICE_WORK, 2 * scanner.model.dearest_path), 0
        while allowed < self._max_work and not (allowed and clock() > deadline_s):
            allowed = min(allowed + slice_work, self._max_work)
            if scanner.run_nodes(allowed):
                break
        return self._finding(Shedding(tuple(levels), span_px, allowed))

    def repeat(self, grey: np.ndarray, expected: Sequence[Wheel], shedding: Shedding) -> Finding:
        scanner = self._scanner
        scanner.begin(grey)
        for level in shedding.levels:
            scanner.run_root(level, shedding.span_px)
        scanner.rank(expected)
        scanner.run_nodes(shedding.work)
        return self._finding(shedding)

    def _finding(self, done: Shedding) -> Finding:
        scanner = self._scanner
        whole = len(done.levels) == len(self._windows) and done.span_px is None
        wheels, finished = scanner.wheels(self._min_score), scanner.finished_share
        if whole and finished == 1:
            return Finding(wheels)
        # A wheel's best windows are among the root's best, so the weaker half of the survivors seldom matters.
        return Finding(wheels, done, thorough=whole and finished >= 0.5)

    def _plan(self, expected: Sequence[Wheel], time_s: float) -> tuple[list[int], tuple[float, float] | None]:
        """The levels, most needed first, and the columns that fit the time."""
        levels, width_px = self._scanner.levels, self._scanner.shape[1]
        if time_s <= 0:
            return [], None
        affordable = time_s / self._window_s if self._window_s else float("inf")
        self._turn += 1
        # Neighbouring scales overlap, so every second one comes first; they take turns from frame to frame.
        order = sorted(range(len(levels)), key=lambda index: ((index + self._turn) % 2, -index))
        for wheel in expected[:1]:
            order.sort(key=lambda index: abs(np.log2(levels[index].diameter_px / wheel.diameter)) > 0.2)
        totals = np.cumsum([self._windows[index] for index in order])
        half = (len(order) + 1) // 2
        if not order or (count := int(np.searchsorted(totals, affordable, side="right"))) >= half:
            return order[:count] if order else [], None
        reach_px = width_px * affordable / totals[half - 1] / 2
        if 2 * reach_px < min(LEAST_SPAN * levels[-1].diameter_px, width_px / 4):
            return [], None
        centre_px = min((wheel.x for wheel in expected), key=lambda x: abs(x - width_px / 2), default=width_px / 2)
        centre_px = min(max(centre_px, reach_px), width_px - reach_px)
        return order[:half], (centre_px - reach_px, centre_px + reach_px)
