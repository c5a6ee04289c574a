"""Sums the cells up by column: what hides the background there, and whether it is more than a shadow."""

import numpy as np
from numba import njit

from core.scene.background import HIDDEN_EXCESS, HIDDEN_TOLERANCE
from core.scene.edges import CELL_PX, DOWN

# The rows of the table of columns.
GROUNDED, CHANGED, FREE, SHADED, TALL = range(5)


@njit(inline="always")
def _lightening(edges: np.ndarray, background: np.ndarray, row: int, column: int) -> float:
    """As `hidden`, but only for new edges that are lighter below than above.

    A shadow on the road begins with a single step to dark, while a drawbar or a low deck has an underside.
    """
    total = 0.0
    for y in range(row * CELL_PX, (row + 1) * CELL_PX):
        for x in range(column * CELL_PX, (column + 1) * CELL_PX):
            now, before = edges[DOWN, y, x], background[DOWN, y, x]
            total += max(now - max(before, 0) - HIDDEN_TOLERANCE * (abs(now) + abs(before)), 0)
    # `hidden` counts both edges of a bar, and this only one.
    return 2 * total / (CELL_PX**2 * HIDDEN_EXCESS)


@njit(
    "Tuple((f4[::1], b1[:, ::1], b1))"
    "(i2[:, :, ::1], i2[:, :, ::1], f4[:, ::1], b1[:, ::1], f8[:, ::1], UniTuple(f8, 5))",
    cache=True,
    nogil=True,
)
def columns_of(
    edges: np.ndarray,
    background: np.ndarray,
    hidden: np.ndarray,
    changed: np.ndarray,
    rows_px: np.ndarray,
    limits_px: tuple[float, float, float, float, float],
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Each column's cover, a table of GROUNDED, CHANGED, FREE, SHADED and TALL, and whether any cell is hidden.

    `limits_px` are rows: bodies lie between the first and the third, shadows from the second down, and the lane's
    own road from the fourth. Above the fifth there is no drawbar. `rows_px` is each cell's row.
    """
    top_px, shadows_px, bottom_px, ground_px, tall_px = limits_px
    rows, columns = hidden.shape
    cover, table, any_hidden = np.zeros(columns, np.float32), np.zeros((5, columns), np.bool_), False
    table[FREE] = True
    for column in range(columns):
        most = 0.0
        for row in range(rows):
            value, row_px = hidden[row, column], rows_px[row, column]
            table[CHANGED, column] |= changed[row, column]
            any_hidden |= value > 1
            table[TALL, column] |= value > 1 and (row_px < tall_px or row == 0)
            table[GROUNDED, column] |= value > 1 and (row_px > ground_px or row == rows - 1)
            if row_px > top_px and (row_px < bottom_px or row == 0):
                most = max(most, value)
                if value > 1 and row_px > shadows_px and row > 0:
                    value = min(value, _lightening(edges, background, row, column))
                cover[column] = max(cover[column], value)
        if most > 1:
            table[SHADED, column] = True
            table[FREE, max(column - 2, 0) : column + 3] = False
    return cover, table, any_hidden
