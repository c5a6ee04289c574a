"""Finds the top of whatever hides the background, in a few columns of the thumbnail."""

import numpy as np
from numba import njit

from core.scene.edges import CELL_PX, DOWN

# A white roof against the sky hides no cell. It is a level edge of at least this gradient where the sky had none.
FAINT_EDGE = 12


@njit(inline="always")
def _new_edge(edges: np.ndarray, background: np.ndarray, y: int, first: int, last: int) -> tuple[float, float]:
    """The mean gradient downwards that some columns have gained, and the mean size of what they had."""
    gained = had = 0.0
    for x in range(first, last):
        gained, had = gained + edges[DOWN, y, x] - background[DOWN, y, x], had + abs(background[DOWN, y, x])
    return abs(gained) / (last - first), had / (last - first)


@njit("f8(i2[:, :, ::1], i2[:, :, ::1], f4[:, ::1], i8)", cache=True, nogil=True)
def roof_row(edges: np.ndarray, background: np.ndarray, hidden: np.ndarray, cell: int) -> float:
    """The outline's row in one column of cells, in thumbnail pixels: 0 if it is above the picture, NaN if none."""
    top, left = 0, cell * CELL_PX
    while top < edges.shape[1] and hidden[top // CELL_PX, cell] <= 1:
        top += CELL_PX
    if top == edges.shape[1]:
        return np.nan
    if top == 0:
        return 0.0
    for y in range(1, top - CELL_PX // 2):
        gained, had = _new_edge(edges, background, y, max(left - 2, 0), min(left + CELL_PX + 2, edges.shape[2]))
        if gained > FAINT_EDGE + 2 * had:
            return y + 1.0
    first, last, strongest = top - CELL_PX // 2, min(top + 2 * CELL_PX, edges.shape[1]), 0.0
    strengths = np.zeros(last - first + 1)
    for y in range(first, last):
        strengths[y - first] = _new_edge(edges, background, y, left + 1, left + 3)[0]
        strongest = max(strongest, strengths[y - first])
    # The first peak that is not small beside the strongest: a roof's edge may be fainter than the windows under it.
    peak = 0
    while strengths[peak] < min(0.3 * strongest, 2 * FAINT_EDGE) or strengths[peak + 1] > strengths[peak]:
        peak += 1
    return first + peak + 0.5
