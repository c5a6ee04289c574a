"""Remembers the empty lane, cell by cell, without ever being told that it is empty.

Content that stands in a cell for long enough becomes a second, provisional memory. It replaces the first only once
it has been seen for longer, so that a vehicle taken in by mistake is forgotten as soon as the lane shows again.
"""

import numpy as np
from numba import njit

from core.scene.edges import CELL_PX, LIGHT, blend, copy_cells, unlikeness
from core.scene.noise import NOISE_GAIN

# How much two gradients may differ, as a share of their summed size. Unrelated pictures differ by about 0.7.
HIDDEN_TOLERANCE, CHANGE_TOLERANCE = 0.33, 0.2
# The excess above which a cell counts as hidden or changed: about one edge of 10% contrast through it.
HIDDEN_EXCESS, CHANGE_EXCESS = 7.0, 5.0
# Slow changes of light are followed with this time constant.
FOLLOW_S = 1.5
# New content is taken in once it has stood this many times as long as the memory was seen.
SENIORITY = 4.0
# Until a cell has been seen for this long, it may well be part of a vehicle.
TRUSTED_S = 0.25
# However long a memory was seen, a provisional one replaces it after this.
REPLACED_S = 60.0
# A gap in the frames shows nothing, so it counts as no longer than this.
LONGEST_STEP_S = 0.25

# The memories. LAST is each cell as it was when it last changed; against that, a creeping vehicle changes too.
FIRST, SECOND, LAST = range(3)
# What is kept of each cell. UNREST is what leaves and water add to its EXCESS with nothing in front of it.
# HIDDEN is its excess over the likelier memory, as a share of the LIMIT that unrest and noise leave it.
SEEN_S, SECOND_SEEN_S, STILL_S, UNREST, EXCESS, LIMIT, HIDDEN = range(7)


@njit(
    "void(i2[:, :, ::1], i2[:, :, :, ::1], f4[:, :, ::1], b1[:, ::1], f8)", cache=True, nogil=True, error_model="numpy"
)
def _compare(edges: np.ndarray, memories: np.ndarray, cells: np.ndarray, changed: np.ndarray, noise: float) -> None:
    first = unlikeness(edges, memories[FIRST], HIDDEN_TOLERANCE)
    second = unlikeness(edges, memories[SECOND], HIDDEN_TOLERANCE)
    last = unlikeness(edges, memories[LAST], CHANGE_TOLERANCE)
    for row in range(changed.shape[0]):
        for column in range(changed.shape[1]):
            cell, excess = cells[:, row, column], first[row, column]
            cell[EXCESS] = excess
            if cell[SECOND_SEEN_S] > 0:
                excess = min(excess, second[row, column])
            floor = noise * NOISE_GAIN[edges[LIGHT, row * CELL_PX + 1, column * CELL_PX + 1]]
            cell[LIMIT] = max(HIDDEN_EXCESS + 2 * cell[UNREST], floor)
            cell[HIDDEN] = excess / cell[LIMIT]
            changed[row, column] = last[row, column] > max(CHANGE_EXCESS + 2 * cell[UNREST], 1.15 * floor)
    copy_cells(edges, changed, memories[LAST])


@njit(
    "void(i2[:, :, ::1], i2[:, :, :, ::1], f4[:, :, ::1], f4[:, :, ::1], b1[:, ::1], f8, b1[::1], "
    "f8[::1], f8, b1[::1])",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def _learn(
    edges: np.ndarray,
    memories: np.ndarray,
    mean: np.ndarray,
    cells: np.ndarray,
    changed: np.ndarray,
    step_s: float,
    free: np.ndarray,
    least_s: np.ndarray,
    most_s: float,
    idle: np.ndarray,
) -> None:
    shares, taken = np.zeros(changed.shape, np.float32), np.zeros(changed.shape, np.bool_)
    for column in range(changed.shape[1]):
        column_still_s = np.inf
        for row in range(changed.shape[0]):
            cell = cells[:, row, column]
            cell[STILL_S] = 0 if cell[HIDDEN] < 1 or changed[row, column] else cell[STILL_S] + step_s
            if cell[HIDDEN] >= 1:
                column_still_s = min(column_still_s, cell[STILL_S])
        for row in range(changed.shape[0]):
            cell = cells[:, row, column]
            if cell[EXCESS] < cell[LIMIT]:
                cell[SECOND_SEEN_S] = 0
                # A cell that matches under a vehicle proves nothing: shadows and blank sides match each other.
                if free[column]:
                    cell[SEEN_S] += step_s
                    shares[row, column] = step_s / (step_s + min(cell[SEEN_S], FOLLOW_S))
            elif cell[HIDDEN] < 1:
                cell[SECOND_SEEN_S] += step_s
                if cell[SECOND_SEEN_S] > min(SENIORITY * cell[SEEN_S], REPLACED_S):
                    shares[row, column], cell[SEEN_S] = 1, min(cell[SEEN_S], cell[SECOND_SEEN_S])
            elif cell[STILL_S] > least_s[column] and (
                cell[STILL_S] > SENIORITY * cell[SEEN_S] or column_still_s > most_s
            ):
                taken[row, column], cell[SECOND_SEEN_S] = True, step_s
            if idle[column]:
                # Steps up and down that settle at the upper quartile, slowly enough that a passer-by leaves no mark.
                cell[UNREST] = max(cell[UNREST] + (3 * step_s if cell[EXCESS] > cell[UNREST] else -step_s), 0)
    copy_cells(edges, taken, memories[SECOND])
    if shares.any():
        blend(edges, shares, mean, memories[FIRST])


class Background:
    """`hidden` passes 1 where a cell does not show the background. `seen_s` is how long it has shown it."""

    def __init__(self, edges: np.ndarray) -> None:
        self._memories, self._mean = np.array([edges] * 3), edges.astype(np.float32)
        self._cells = np.zeros((HIDDEN + 1, edges.shape[1] // CELL_PX, edges.shape[2] // CELL_PX), np.float32)
        self.edges, self.seen_s, self.hidden = self._memories[FIRST], self._cells[SEEN_S], self._cells[HIDDEN]
        self.changed = np.zeros(self.hidden.shape, bool)

    @property
    def is_glimpse(self) -> bool:
        """Whether most of the memory may well be a vehicle."""
        return 2 * np.count_nonzero(self.seen_s < TRUSTED_S) > self.seen_s.size

    def compare(self, edges: np.ndarray, noise: float) -> None:
        """Sets `hidden` and `changed`. `noise` is the excess that the sensor alone gives a black cell."""
        _compare(edges, self._memories, self._cells, self.changed, noise)

    def learn(
        self,
        edges: np.ndarray,
        elapsed_s: float,
        free: np.ndarray,
        least_s: np.ndarray,
        most_s: float,
        idle: np.ndarray,
    ) -> None:
        """Follows the light in the `free` columns and the unrest in the `idle` ones. Takes in cells that have stood
        still for long enough: at least `least_s` for their column, and at most `most_s` if the whole column did.
        """
        state = (self._memories, self._mean, self._cells, self.changed)
        _learn(edges, *state, min(elapsed_s, LONGEST_STEP_S), free, least_s, most_s, idle)

    def forget(self, columns: slice) -> None:
        self.seen_s[:, columns] = 0
