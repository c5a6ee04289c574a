"""Remembers the empty lane, cell by cell, without ever being told that it is empty."""

import numpy as np

from core.scene.edges import CELL_PX, blend, unlikeness

# How much two gradients may differ, as a share of their summed size. Unrelated pictures differ by about 0.7.
HIDDEN_TOLERANCE, CHANGE_TOLERANCE = 0.33, 0.2
# The excess above which a cell counts as hidden or changed: about one edge of 10% contrast through it.
HIDDEN_EXCESS, CHANGE_EXCESS = 7.0, 5.0
# Slow changes of light are followed with this time constant.
FOLLOW_S = 1.5
# New content replaces a cell's memory once it has stood this many times as long as the memory was seen.
SENIORITY = 4.0
# Until a cell has been seen for this long, it may well be part of a vehicle.
TRUSTED_S = 0.25


class Background:
    def __init__(self, edges: np.ndarray) -> None:
        cells = (edges.shape[1] // CELL_PX, edges.shape[2] // CELL_PX)
        self.edges, self._mean = edges.copy(), edges.astype(np.float32)
        # Each cell as it was when it last changed. Against this, a creeping vehicle changes too in the end.
        self._last, self._last_mean = edges.copy(), edges.astype(np.float32)
        self.seen_s, self.still_s = np.zeros(cells, np.float32), np.zeros(cells, np.float32)
        # What leaves, water and sensor noise add to a cell's excess with nothing in front of it.
        self._unrest = np.zeros(cells, np.float32)
        self._excess = np.zeros(cells, np.float32)
        self.hidden = np.zeros(cells, np.float32)
        self.changed = np.zeros(cells, bool)

    def compare(self, edges: np.ndarray, elapsed_s: float) -> None:
        """Sets `changed`, and `hidden`, which passes 1 where a cell does not show the background."""
        self._excess = unlikeness(edges, self.edges, HIDDEN_TOLERANCE)
        self.hidden = self._excess / (HIDDEN_EXCESS + 2 * self._unrest)
        self.changed = unlikeness(edges, self._last, CHANGE_TOLERANCE) > CHANGE_EXCESS + 2 * self._unrest
        self.still_s += elapsed_s
        if self.changed.any():
            self.still_s[self.changed] = 0
            blend(edges, self.changed.astype(np.float32), self._last_mean, self._last)

    def learn(
        self, edges: np.ndarray, elapsed_s: float, free: np.ndarray, wait_s: tuple[np.ndarray, np.ndarray], idle: bool
    ) -> None:
        """Follows the light in the `free` columns, and takes in cells that have stood still for long enough.

        `wait_s` is the least and the most that a cell in each column waits.
        """
        shown = self.hidden < 1
        self.seen_s += shown * np.float32(elapsed_s)
        shares = (shown & free) * (elapsed_s / (elapsed_s + np.minimum(self.seen_s, FOLLOW_S))).astype(np.float32)
        taken = ~shown & (self.still_s > np.maximum(np.minimum(SENIORITY * self.seen_s, wait_s[1]), wait_s[0]))
        shares[taken] = 1
        self.seen_s[taken] = np.minimum(self.still_s[taken], TRUSTED_S / 2)
        blend(edges, shares, self._mean, self.edges)
        if idle:
            # Steps up and down that settle at the upper quartile, slowly enough that a passer-by leaves no mark.
            self._unrest += np.where(self._excess > self._unrest, 3 * elapsed_s, -elapsed_s).astype(np.float32)
            np.maximum(self._unrest, 0, out=self._unrest)

    def forget(self, columns: slice) -> None:
        self.seen_s[:, columns] = 0
