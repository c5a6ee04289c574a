"""Remembers the empty lane, cell by cell, without ever being told that it is empty.

Content that stands in a cell for long enough becomes a second, provisional memory. It replaces the first only once
it has been seen for longer, so that a vehicle taken in by mistake is forgotten as soon as the lane shows again.
"""

import numpy as np

from core.scene.edges import CELL_PX, blend, unlikeness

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


class _Memory:
    def __init__(self, edges: np.ndarray) -> None:
        self.edges, self._mean = edges.copy(), edges.astype(np.float32)

    def take(self, edges: np.ndarray, shares: np.ndarray) -> None:
        if shares.any():
            blend(edges, shares.astype(np.float32, copy=False), self._mean, self.edges)


class Background:
    def __init__(self, edges: np.ndarray) -> None:
        cells = (edges.shape[1] // CELL_PX, edges.shape[2] // CELL_PX)
        # `_last` is each cell as it was when it last changed. Against that, a creeping vehicle changes too in the end.
        self._first, self._second, self._last = _Memory(edges), _Memory(edges), _Memory(edges)
        self.edges = self._first.edges
        self.seen_s, self._second_seen_s, self._still_s = np.zeros((3, *cells), np.float32)
        # `_unrest` is what leaves, water and sensor noise add to a cell's excess with nothing in front of it.
        self._unrest, self._excess, self.hidden = np.zeros((3, *cells), np.float32)
        self.changed, self._first_shown = np.zeros((2, *cells), bool)

    def compare(self, edges: np.ndarray) -> None:
        """Sets `changed`, and `hidden`, which passes 1 where a cell does not show the background."""
        allowance = HIDDEN_EXCESS + 2 * self._unrest
        self._excess = unlikeness(edges, self.edges, HIDDEN_TOLERANCE)
        self.hidden = self._excess / allowance
        self._first_shown = self.hidden < 1
        if self._second_seen_s.any():
            second = unlikeness(edges, self._second.edges, HIDDEN_TOLERANCE) / allowance
            np.minimum(self.hidden, second, out=self.hidden, where=self._second_seen_s > 0)
        self.changed = unlikeness(edges, self._last.edges, CHANGE_TOLERANCE) > CHANGE_EXCESS + 2 * self._unrest
        self._last.take(edges, self.changed)

    def learn(self, edges: np.ndarray, elapsed_s: float, free: np.ndarray, least_s: np.ndarray, most_s: float) -> None:
        """Follows the light in the `free` columns, and takes in cells that have stood still for long enough:
        at least `least_s` for their column, and at most `most_s` if the whole column stood still.
        """
        shown, step_s = self.hidden < 1, np.float32(elapsed_s)
        # A cell that matches under a vehicle proves nothing: shadows and blank sides match each other.
        confirmed = self._first_shown & free
        self.seen_s += confirmed * step_s
        shares = confirmed * (step_s / (step_s + np.minimum(self.seen_s, FOLLOW_S)))
        self._still_s = (self._still_s + step_s) * ~(shown | self.changed)
        self._second_seen_s = (self._second_seen_s + shown * step_s) * ~self._first_shown
        if not self._first_shown.all():
            column_still_s = np.where(shown, np.inf, self._still_s).min(axis=0)
            outstayed = (self._still_s > SENIORITY * self.seen_s) | (column_still_s > most_s)
            taken = outstayed & (self._still_s > least_s)
            self._second.take(edges, taken)
            self._second_seen_s[taken] = step_s
            replaced = shown & (self._second_seen_s > np.minimum(SENIORITY * self.seen_s, REPLACED_S))
            shares[replaced], self.seen_s[replaced] = 1, np.minimum(self.seen_s, self._second_seen_s)[replaced]
        self._first.take(edges, shares)

    def learn_unrest(self, elapsed_s: float, columns: np.ndarray) -> None:
        """Steps up and down that settle at the upper quartile, slowly enough that a passer-by leaves no mark."""
        steps = np.where(self._excess > self._unrest, np.float32(3 * elapsed_s), np.float32(-elapsed_s))
        self._unrest = np.maximum(self._unrest + steps * columns, 0)

    def forget(self, columns: slice) -> None:
        self.seen_s[:, columns] = 0
