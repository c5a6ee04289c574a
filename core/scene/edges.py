"""Makes and compares edge pictures: int16 (3, rows, columns), the gradients across and down, and brightness.

Gradients are taken of the logarithm of brightness, so exposure and cloud leave them nearly as they are.
"""

import numpy as np
from numba import njit

CELL_PX = 4
ACROSS, DOWN, LIGHT = range(3)
# Steps for each doubling of brightness. The offset keeps the noise of black pixels from being stretched without end.
LOG_STEPS = 66
LOG_CURVE = np.rint(LOG_STEPS * np.log2(1 + np.arange(256) / 20)).astype(np.uint8)
# A clipped highlight has lost its edges. It may be anything that was at least this bright at another exposure.
CLIPPED, BRIGHT = int(LOG_CURVE[243]), int(LOG_CURVE[120])


@njit("i2[:, :, ::1](u1[:, ::1])", cache=True, nogil=True)
def edges_of(thumbnail: np.ndarray) -> np.ndarray:
    """Sobel gradients, and the brightest pixel under their stencil: if that is clipped, the edge is lost."""
    rows, width = thumbnail.shape
    edges, lines = np.empty((3, rows, width), np.int16), np.empty((3, width + 2), np.int16)
    for y in range(rows):
        above, below = np.uint64(abs(y - 1)), np.uint64(rows - 1 - abs(rows - 2 - y))
        for x in range(width):
            a, b, c = np.int16(thumbnail[above, x]), np.int16(thumbnail[y, x]), np.int16(thumbnail[below, x])
            lines[ACROSS, x + 1], lines[DOWN, x + 1], lines[LIGHT, x + 1] = a + 2 * b + c, c - a, max(a, b, c)
        for plane in range(3):
            lines[plane, 0], lines[plane, width + 1] = lines[plane, 2], lines[plane, width - 1]
        for x in range(width):
            edges[ACROSS, y, x] = lines[ACROSS, x + 2] - lines[ACROSS, x]
        for x in range(width):
            edges[DOWN, y, x] = lines[DOWN, x] + 2 * lines[DOWN, x + 1] + lines[DOWN, x + 2]
        for x in range(width):
            edges[LIGHT, y, x] = max(lines[LIGHT, x], lines[LIGHT, x + 1], lines[LIGHT, x + 2])
    return edges


@njit(inline="always")
def _size(value: int) -> np.int16:
    return max(np.int16(value), np.int16(-value))


@njit("f4[:, ::1](i2[:, :, ::1], i2[:, :, ::1], f8)", cache=True, nogil=True)
def unlikeness(a: np.ndarray, b: np.ndarray, tolerance: float) -> np.ndarray:
    """For each cell, the mean difference of the gradients beyond `tolerance` times their summed size."""
    rows, columns = a.shape[1] // CELL_PX, a.shape[2] // CELL_PX
    out, excess = np.empty((rows, columns), np.float32), np.empty(a[0].size, np.int16)
    ax, ay, al, bx, by, bl = (
        a[ACROSS].ravel(),
        a[DOWN].ravel(),
        a[LIGHT].ravel(),
        b[ACROSS].ravel(),
        b[DOWN].ravel(),
        b[LIGHT].ravel(),
    )
    share = np.uint32(tolerance * 65536)
    # One long loop in 16-bit lanes: short rows would be left to scalar code.
    for at in range(len(excess)):
        difference = _size(ax[at] - bx[at]) + _size(ay[at] - by[at])
        size = np.uint16(_size(ax[at]) + _size(ay[at]) + _size(bx[at]) + _size(by[at]))
        clipped = (max(al[at], bl[at]) >= CLIPPED) & (min(al[at], bl[at]) >= BRIGHT)
        allowed = np.uint16(np.uint32(np.uint32(np.uint16(size * 2)) * share) >> 16)
        excess[at] = np.int16(0) if clipped else np.int16(2 * difference - allowed)
    width = np.uint64(a.shape[2])
    for row in range(rows):
        for column in range(columns):
            total, first = 0, np.uint64(row * CELL_PX) * width + np.uint64(column * CELL_PX)
            for y in range(np.uint64(CELL_PX)):
                for x in range(np.uint64(CELL_PX)):
                    total += excess[first + y * width + x]
            out[row, column] = total / (2 * CELL_PX**2)
    return out


@njit("void(i2[:, :, ::1], f4[:, ::1], f4[:, :, ::1], i2[:, :, ::1])", cache=True, nogil=True)
def blend(new: np.ndarray, shares: np.ndarray, mean: np.ndarray, rounded: np.ndarray) -> None:
    """Moves each cell of `mean` by its share of the way to `new`, and writes it to `rounded` too."""
    spread = np.empty_like(mean[0])
    for y in range(spread.shape[0]):
        for column in range(shares.shape[1]):
            for x in range(CELL_PX):
                spread[y, column * CELL_PX + x] = shares[y // CELL_PX, column]
    weights = spread.ravel()
    for plane in range(3):
        source, target, copy = new[plane].ravel(), mean[plane].ravel(), rounded[plane].ravel()
        for at in range(len(weights)):
            target[at] += weights[at] * (np.float32(source[at]) - target[at])
            copy[at] = np.int32(np.rint(target[at]))


@njit("void(i2[:, :, ::1], b1[:, ::1], i2[:, :, ::1])", cache=True, nogil=True)
def copy_cells(new: np.ndarray, chosen: np.ndarray, memory: np.ndarray) -> None:
    # A cell's row of four values moves as one word.
    source, target = new.view(np.int64), memory.view(np.int64)
    for row in range(chosen.shape[0]):
        for column in range(chosen.shape[1]):
            if chosen[row, column]:
                for plane in range(3):
                    for y in range(row * CELL_PX, (row + 1) * CELL_PX):
                        target[plane, y, column] = source[plane, y, column]
