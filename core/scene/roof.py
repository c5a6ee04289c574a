"""Finds the top of whatever hides the background, in a few columns of the thumbnail."""

import numpy as np

from core.scene.edges import CELL_PX, DOWN


def roof_rows(edges: np.ndarray, background: np.ndarray, hidden: np.ndarray, cells: slice) -> np.ndarray:
    """For each column of `cells`, the outline's row in thumbnail pixels: 0 if it is above the picture, NaN if none."""
    rows = np.full(cells.stop - cells.start, np.nan)
    for index, cell in enumerate(range(cells.start, cells.stop)):
        column = hidden[:, cell]
        if not column.any():
            continue
        top = int(np.argmax(column)) * CELL_PX
        first = max(top - CELL_PX // 2, 0)
        block = np.s_[first : top + 2 * CELL_PX, cell * CELL_PX + 1 : cell * CELL_PX + 3]
        new = np.abs(edges[DOWN][block] - background[DOWN][block]).sum(axis=1)
        # The first peak that is not small beside the strongest: a roof's edge may be fainter than the windows under it.
        peak = int(np.argmax(new > 0.3 * new.max()))
        while peak + 1 < len(new) and new[peak + 1] > new[peak]:
            peak += 1
        rows[index] = 0 if top == 0 else first + peak + 0.5
    return rows
