"""Picks the edges that move, and correlates them between two pictures at every step along the lane."""

import numpy as np
from numba import njit

from core.scene.edges import CELL_PX

# Beyond this a gradient counts no more in a match, so that one hard edge cannot outvote a whole vehicle's side.
STRONG = 80
# Gradients up to this are sensor noise.
EDGE_FLOOR = 10


@njit("i1[:, ::1](i2[:, ::1], i2[:, ::1], i2[:, ::1], b1[:, ::1], b1[:, ::1])", cache=True, nogil=True)
def moving_edges(
    own: np.ndarray, other: np.ndarray, background: np.ndarray, cells: np.ndarray, trusted: np.ndarray
) -> np.ndarray:
    """Upright edges in the chosen cells, less the background's. Where that is not `trusted`, it may itself be
    the vehicle, so only edges that `other` shows too are left out.

    Transposed to (columns, rows), with rows padded to 32, so that a shifted block is one run of memory.
    """
    out = np.zeros((own.shape[1], (own.shape[0] + 31) // 32 * 32), np.int8)
    for row in range(cells.shape[0]):
        for column in range(cells.shape[1]):
            if cells[row, column]:
                for y in range(row * CELL_PX, (row + 1) * CELL_PX):
                    for x in range(column * CELL_PX, (column + 1) * CELL_PX):
                        edge = own[y, x]
                        standing = trusted[row, column] | (3 * abs(edge - other[y, x]) <= abs(edge))
                        standing &= 3 * abs(edge - background[y, x]) <= abs(edge)
                        out[x, y] = min(max(edge, -STRONG), STRONG) * ((abs(edge) > EDGE_FLOOR) & (not standing))
    return out


@njit("f4[:, :, ::1](i1[:, ::1], i1[:, ::1], i8, i8)", cache=True, nogil=True)
def correlate(now: np.ndarray, before: np.ndarray, block_px: int, reach: int) -> np.ndarray:
    """float32 (3, blocks, steps) for steps of −reach to reach: each block's product with what stood a step
    to its left before, and the energies of the two.
    """
    width, rows = now.shape
    out = np.zeros((3, width // block_px, 2 * reach + 1), np.float32)
    energies = np.zeros((2, width + 1), np.int64)
    for x in range(width):
        total_now = total_before = 0
        for y in range(rows):
            total_now += now[x, y] * now[x, y]
            total_before += before[x, y] * before[x, y]
        energies[0, x + 1], energies[1, x + 1] = energies[0, x] + total_now, energies[1, x] + total_before
    flat_now, flat_before = now.reshape(-1), before.reshape(-1)
    for block in range(width // block_px):
        for index in range(2 * reach + 1):
            step = index - reach
            first, last = max(block * block_px, step), min((block + 1) * block_px, width + step)
            if first >= last:
                continue
            out[1, block, index] = energies[0, last] - energies[0, first]
            out[2, block, index] = energies[1, last - step] - energies[1, first - step]
            if out[1, block, index] and out[2, block, index]:
                a, b, product = np.uint64(first * rows), np.uint64((first - step) * rows), np.int32(0)
                for i in range(np.uint64((last - first) * rows)):
                    product = np.int32(product + np.int32(flat_now[a + i]) * np.int32(flat_before[b + i]))
                out[0, block, index] = product
    return out
