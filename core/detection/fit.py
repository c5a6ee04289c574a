"""Fits a wheel more finely than the scan's grid can: a raised axle stands only a twentieth of a diameter higher."""

import math

import numpy as np
from numba import njit

from core.detection.merge import Wheel

# The wheel is sampled on this many points across, whatever its size.
GRID = 44
# The rim and the tyre, in diameters from the centre. The hub sticks out or in, so perspective moves it.
RING = (0.2, 0.54)
# A fit that moves the centre further than this, in diameters, has caught on something else.
MAX_SHIFT = 0.12


@njit("UniTuple(f8, 2)(Array(u1, 2, 'A', readonly=True), f8, f8, f8)", cache=True, nogil=True, error_model="numpy")
def _centre_of_circles(grey: np.ndarray, x: float, y: float, diameter: float) -> tuple[float, float]:
    """The point nearest to the normals of all edges that run around it. NaN if too few do."""
    step = max(1, round(diameter / GRID))
    reach = round((RING[1] + 0.05) * diameter)
    points, count = np.empty(((2 * reach // step + 2) ** 2, 5), np.float32), 0
    for row in range(max(int(y) - reach, step), min(int(y) + reach, grey.shape[0] - step), step):
        for column in range(max(int(x) - reach, step), min(int(x) + reach, grey.shape[1] - step), step):
            across = down = np.int32(0)
            for offset in range(-1, 2):
                weight, at = 10 if offset == 0 else 3, offset * step
                across += weight * (np.int32(grey[row + at, column + step]) - np.int32(grey[row + at, column - step]))
                down += weight * (np.int32(grey[row + step, column + at]) - np.int32(grey[row - step, column + at]))
            size = math.sqrt(across * across + down * down)
            if size > 48:
                # The root keeps a bright rim from drowning a dark tyre's outline.
                points[count] = (column + 0.5, row + 0.5, across / size, down / size, math.sqrt(size))
                count += 1
    for tolerance in (0.12, 0.08, 0.06, 0.05, 0.05):
        xx = xy = yy = pull_x = pull_y = 0.0
        for index in range(count):
            dx, dy, nx, ny = points[index, 0] - x, points[index, 1] - y, points[index, 2], points[index, 3]
            miss = dx * ny - dy * nx
            trust = 1 - (miss / (tolerance * diameter)) ** 2
            if trust > 0 and (RING[0] * diameter) ** 2 < dx * dx + dy * dy < (RING[1] * diameter) ** 2:
                weight = points[index, 4] * trust * trust
                xx, xy, yy = xx + weight * ny * ny, xy - weight * nx * ny, yy + weight * nx * nx
                pull_x, pull_y = pull_x + weight * miss * ny, pull_y - weight * miss * nx
        determinant = xx * yy - xy * xy
        if determinant < 1e4:
            return math.nan, math.nan
        # Over-relaxed, because the weights hold on to the old centre.
        x += 1.5 * (yy * pull_x - xy * pull_y) / determinant
        y += 1.5 * (xx * pull_y - xy * pull_x) / determinant
    return x, y


def fitted(grey: np.ndarray, wheel: Wheel) -> Wheel:
    x, y = _centre_of_circles(grey, wheel.x, wheel.y, wheel.diameter)
    return wheel._replace(x=x, y=y) if math.hypot(x - wheel.x, y - wheel.y) < MAX_SHIFT * wheel.diameter else wheel
