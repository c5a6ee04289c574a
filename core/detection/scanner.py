"""The sliding-window scan of one picture size, in slices that a budget can stop between."""

from collections.abc import Sequence

import numpy as np
from numba import njit

from core.detection import evaluator
from core.detection.evaluator import MARGIN, START, STATE, WINDOW_FIELDS
from core.detection.merge import Wheel, merge_hits
from core.detection.model import ACCEPT, SCORE_ONE, Model
from core.detection.pyramid import Pyramid
from core.detection.search import Search

UNLIMITED = 2**62
RANKS = 64
# What a window adds to its wheel's score for just being accepted, in log odds.
VOTE = 1.0
# The columns of the table of levels.
FIRST_ROW, X, Y, STEP, DIAMETER = range(5)


@njit(inline="always")
def _place(start: int, row_step: int, levels: np.ndarray) -> tuple[float, float, float]:
    row, column = divmod(start, row_step)
    index = len(levels) - 1
    while levels[index, FIRST_ROW] > row:
        index -= 1
    level = levels[index]
    return level[X] + column * level[STEP], level[Y] + (row - level[FIRST_ROW]) * level[STEP], level[DIAMETER]


@njit("f8[:, ::1](i4[:, ::1], i8, f8[:, ::1])", cache=True, nogil=True)
def _accepted_hits(windows: np.ndarray, row_step: int, levels: np.ndarray) -> np.ndarray:
    hits, count = np.empty((len(windows), 4)), 0
    for window in windows:
        if window[STATE] == ACCEPT:
            x, y, diameter = _place(window[START], row_step, levels)
            hits[count] = (x, y, diameter, VOTE + max(window[MARGIN], 0) / SCORE_ONE)
            count += 1
    return hits[:count]


@njit("void(i4[:, ::1], i8, f8[:, ::1], f8[:, ::1], i4[:, ::1])", cache=True, nogil=True)
def _rank(windows: np.ndarray, row_step: int, levels: np.ndarray, expected: np.ndarray, out: np.ndarray) -> None:
    """Copies `windows` to `out`: those at an expected wheel (x, y, diameter) first, then by root score.

    A counting sort, since a comparison sort would cost most on just the frames that are dearest already.
    """
    ranks, ends = np.empty(len(windows), np.uint8), np.zeros(2 * RANKS + 1, np.int64)
    for index, window in enumerate(windows):
        rank = 2 * RANKS - 1 - min(max(window[MARGIN] * 6 // SCORE_ONE, 0), RANKS - 1)
        if len(expected):
            x, y, diameter = _place(window[START], row_step, levels)
            for wheel in expected:
                if max(abs(x - wheel[0]), abs(y - wheel[1]), abs(diameter - wheel[2])) < 0.25 * wheel[2]:
                    rank -= RANKS
                    break
        ranks[index] = rank
        ends[rank + 1] += 1
    for rank in range(2 * RANKS):
        ends[rank + 1] += ends[rank]
    for index in range(len(ranks)):
        for field in range(WINDOW_FIELDS):
            out[ends[ranks[index]], field] = windows[index, field]
        ends[ranks[index]] += 1


class Scanner:
    """Owns the buffers for pictures of one shape, so one thread uses it at a time.

    `find` does everything. In slices: `begin`, `run_root` for each level, `rank`, `run_nodes` until done, `wheels`.
    """

    def __init__(self, model: Model, shape: tuple[int, ...], search: Search) -> None:
        self.model = model
        self.shape = shape
        self.pyramid = Pyramid(model.window, model.scales_per_octave, shape, search)
        self.levels = self.pyramid.levels
        self.window_count = sum(level.rows * level.columns for level in self.levels)
        # Answers of the nodes behind the root, as (no, yes), over all pictures so far.
        self.tally = np.zeros((len(model.nodes), 2), np.int64)
        self.work = 0
        self._tables = evaluator.tables_for(model, self.pyramid.columns)
        self._planes = self.pyramid.planes.reshape(-1)
        self._sums = np.zeros(self.pyramid.columns, np.int16)
        self._buffers = np.empty((2, self.window_count, WINDOW_FIELDS), np.int32)
        self._places = np.array(
            [(level.first_row, level.x_px, level.y_px, level.step_px, level.diameter_px) for level in self.levels]
        ).reshape(-1, 5)
        self.survivors = self._buffers[0, :0]
        self._next = 0

    def begin(self, grey: np.ndarray) -> None:
        if grey.shape != self.shape or grey.dtype != np.uint8:
            raise ValueError(f"this scanner takes uint8 {self.shape}, not {grey.dtype} {grey.shape}")
        self.pyramid.load(grey)
        self.survivors, self._next, self.work = self._buffers[0, :0], 0, 0

    def run_root(self, index: int, span_px: tuple[float, float] | None = None) -> None:
        """Planes and root for one level; with `span_px`, only for wheel centres between those two columns."""
        self.score_level(index, self.fill_level(index, span_px))

    def fill_level(self, index: int, span_px: tuple[float, float] | None = None) -> int:
        level, columns = self.levels[index], None
        if span_px is not None:
            first, last = (min(max(round((x - level.x_px) / level.step_px), 0), level.columns - 1) for x in span_px)
            columns = range(first, last + 1)
        self.pyramid.fill(index, columns)
        self._places[index, X] = level.x_px + (columns.start if columns else 0) * level.step_px
        return len(columns) if columns else level.columns

    def score_level(self, index: int, columns: int) -> None:
        level, row_step, windows = self.levels[index], self.pyramid.row_step, self._buffers[0]
        grid = (level.first_row * row_step, row_step, level.rows, columns)
        count = evaluator.run_root(self._planes, *grid, *self._tables, self._sums, windows, len(self.survivors))
        self.survivors = windows[:count]

    def rank(self, expected: Sequence[Wheel] = ()) -> None:
        """Puts the survivors in the order in which they deserve work."""
        ranked = self._buffers[1, : len(self.survivors)]
        _rank(self.survivors, self.pyramid.row_step, self._places, np.array(expected, float).reshape(-1, 4), ranked)
        self.survivors = ranked

    def run_nodes(self, max_work: int = UNLIMITED) -> bool:
        """Works on the survivors until the picture has cost `max_work` weak classifiers. True once none is left."""
        self._next, work = evaluator.run_nodes(
            self._planes, *self._tables, self.survivors, self._next, max_work - self.work, self.tally
        )
        self.work += work
        return self._next == len(self.survivors)

    @property
    def finished_share(self) -> float:
        return self._next / len(self.survivors) if len(self.survivors) else 1.0

    def hits(self) -> np.ndarray:
        """The accepted windows, as rows of (x, y, diameter, weight), in the order of `survivors`."""
        return _accepted_hits(self.survivors, self.pyramid.row_step, self._places)

    def wheels(self, min_score: float) -> list[Wheel]:
        return [Wheel(*row) for row in merge_hits(self.hits()).tolist() if row[3] >= min_score]

    def classify_all(self, grey: np.ndarray) -> None:
        self.begin(grey)
        for index in range(len(self.levels)):
            self.run_root(index)
        self.run_nodes()

    def find(self, grey: np.ndarray, min_score: float | None = None) -> list[Wheel]:
        """Every wheel in the picture, with no cap on work, strongest first."""
        self.classify_all(grey)
        return self.wheels(self.model.min_score if min_score is None else min_score)
