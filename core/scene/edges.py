"""Compares edge pictures. One is int16 (3, rows, columns): the gradient across, the gradient down, and brightness.

Gradients are taken of the logarithm of brightness, so exposure and cloud leave them nearly as they are.
"""

import numpy as np
from numba import njit

CELL_PX = 4
ACROSS, DOWN, LIGHT = range(3)
# The offset keeps the noise of black pixels from being stretched without end.
LOG_CURVE = np.rint(66 * np.log2(1 + np.arange(256) / 20)).astype(np.uint8)
# A clipped highlight has lost its edges. It may be anything that was at least this bright at another exposure.
CLIPPED, BRIGHT = int(LOG_CURVE[243]), int(LOG_CURVE[120])
# Beyond this a gradient counts no more in a match, so that one hard edge cannot outvote a whole vehicle's side.
STRONG = 80
# Gradients up to this are sensor noise.
EDGE_FLOOR = 10


@njit("f4[:, ::1](i2[:, :, ::1], i2[:, :, ::1], f8)", cache=True, nogil=True)
def unlikeness(a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    """For each cell, the mean difference of the gradients beyond `tolerance` times their summed size."""
    rows, columns = a.shape[1] // CELL_PX, a.shape[2] // CELL_PX
    out, line = np.empty((rows, columns), np.float32), np.empty(a.shape[2], np.int32)
    share = np.int32(tolerance * 256)
    for row in range(rows):
        line[:] = 0
        for y in range(row * CELL_PX, (row + 1) * CELL_PX):
            ax, ay, al, bx, by, bl = a[ACROSS, y], a[DOWN, y], a[LIGHT, y], b[ACROSS, y], b[DOWN, y], b[LIGHT, y]
            for x in range(len(line)):
                difference = np.int32(abs(np.int32(ax[x] - bx[x])) + abs(np.int32(ay[x] - by[x])))
                size = np.int32(abs(ax[x]) + abs(ay[x]) + abs(bx[x]) + abs(by[x]))
                clipped = (max(al[x], bl[x]) >= CLIPPED) & (min(al[x], bl[x]) >= BRIGHT)
                line[x] += np.int32(0) if clipped else np.int32(256 * difference - share * size)
        for column in range(columns):
            total = 0
            for x in range(CELL_PX):
                total += line[column * CELL_PX + x]
            out[row, column] = total / (256 * CELL_PX**2)
    return out


@njit("void(i2[:, :, ::1], f4[:, ::1], f4[:, :, ::1], i2[:, :, ::1])", cache=True, nogil=True)
def blend(new: np.ndarray, shares: np.ndarray, mean: np.ndarray, rounded: np.ndarray) -> None:
    """Moves each cell of `mean` by its share of the way to `new`, and writes it to `rounded` too."""
    line = np.empty(new.shape[2], np.float32)
    for row in range(shares.shape[0]):
        for x in range(len(line)):
            line[x] = shares[row, x // CELL_PX]
        for plane in range(3):
            for y in range(row * CELL_PX, (row + 1) * CELL_PX):
                source, target, copy = new[plane, y], mean[plane, y], rounded[plane, y]
                for x in range(len(line)):
                    target[x] += line[x] * (np.float32(source[x]) - target[x])
                    copy[x] = np.int32(np.rint(target[x]))


@njit("f4[:, ::1](i2[:, :, ::1], i2[:, :, ::1], i8[:, ::1], i8)", cache=True, nogil=True)
def offset_costs(picture: np.ndarray, background: np.ndarray, points: np.ndarray, reach: int) -> np.ndarray:
    """How badly the background's `points` (row, column) fit the picture at each offset, from 0 to 1 a point.

    A point that fits nowhere costs the same at every offset, so whatever hides it does not pull.
    """
    costs = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    for y, x in points:
        across, down = background[ACROSS, y, x], background[DOWN, y, x]
        scale = np.float32(1.3) / (abs(across) + abs(down) + 1)
        for dy in range(2 * reach + 1):
            for dx in range(2 * reach + 1):
                row, column = y + dy - reach, x + dx - reach
                miss = abs(picture[ACROSS, row, column] - across) + abs(picture[DOWN, row, column] - down)
                costs[dy, dx] += min(miss * scale, np.float32(1))
    return costs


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
                        slack = abs(edge) // 3
                        standing = trusted[row, column] or abs(edge - other[y, x]) <= slack
                        if abs(edge) > EDGE_FLOOR and not (standing and abs(edge - background[y, x]) <= slack):
                            out[x, y] = min(max(edge, -STRONG), STRONG)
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
