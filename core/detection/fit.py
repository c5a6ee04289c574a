"""Fits a wheel more finely than the scan's grid can: a raised axle stands only a twentieth of a diameter higher."""

import math

import numpy as np
from numba import njit

from core.detection.merge import Wheel
from core.detection.outline import tyre_diameter

# The wheel is sampled on this many points across, whatever its size.
GRID = 44
# The rim and the tyre, in diameters from the centre. The hub sticks out or in, so perspective moves it.
RING = (0.2, 0.54)
# A fit that moves the centre further than this, in diameters, has caught on something else.
MAX_SHIFT = 0.12

u64 = np.uint64


@njit("UniTuple(f8, 3)(Array(u1, 2, 'A', readonly=True), f8, f8, f8)", cache=True, nogil=True, error_model="numpy")
def _centre_of_circles(grey: np.ndarray, x: float, y: float, diameter: float) -> tuple[float, float, float]:
    """The point nearest to the normals of all edges that run around it, and the tyre's diameter. NaN if too few do."""
    step, reach = max(1, round(diameter / GRID)), (RING[1] + 0.07) * diameter
    points, count = np.empty(((2 * int(reach) // step + 3) ** 2, 5), np.float32), 0
    # Only diagonals of the grid, as few as still give some hundreds of points.
    stride = 2 if diameter < 30 * step else 3 if diameter < 44 * step else 5
    for row in range(max(int(y - reach) + 1, step), min(int(y + reach), grey.shape[0] - step), step):
        dy = row + 0.5 - y
        half = math.sqrt(max(reach * reach - dy * dy, 0))
        first = max(int(x - half), step)
        first += step * ((row // step - first // step) % stride)
        for column in range(first, min(int(x + half) + 1, grey.shape[1] - step), stride * step):
            above, middle, below = u64(row - step), u64(row), u64(row + step)
            left, centre, right = u64(column - step), u64(column), u64(column + step)
            falling = np.int32(grey[below, right]) - np.int32(grey[above, left])
            rising = np.int32(grey[above, right]) - np.int32(grey[below, left])
            across = 10 * (np.int32(grey[middle, right]) - np.int32(grey[middle, left])) + 3 * (falling + rising)
            down = 10 * (np.int32(grey[below, centre]) - np.int32(grey[above, centre])) + 3 * (falling - rising)
            energy, miss = across * across + down * down, (column + 0.5 - x) * down - dy * across
            if energy > 48**2 and miss * miss < energy * (1.5 * MAX_SHIFT * diameter) ** 2:
                size = np.sqrt(np.float32(energy))
                # The root keeps a bright rim from drowning a dark tyre's outline.
                points[count, 0], points[count, 1], points[count, 4] = column + 0.5, row + 0.5, np.sqrt(size)
                points[count, 2], points[count, 3] = across / size, down / size
                count += 1
    for tolerance in (0.12, 0.08, 0.06, 0.05, 0.05):
        xx = xy = yy = pull_x = pull_y = 0.0
        strictness = 1 / (tolerance * diameter) ** 2
        for index in range(count):
            dx, dy, nx, ny = points[index, 0] - x, points[index, 1] - y, points[index, 2], points[index, 3]
            miss = dx * ny - dy * nx
            trust = 1 - miss * miss * strictness
            if trust > 0 and (RING[0] * diameter) ** 2 < dx * dx + dy * dy < (RING[1] * diameter) ** 2:
                weight = points[index, 4] * trust * trust
                xx, xy, yy = xx + weight * ny * ny, xy - weight * nx * ny, yy + weight * nx * nx
                pull_x, pull_y = pull_x + weight * miss * ny, pull_y - weight * miss * nx
        determinant = xx * yy - xy * xy
        if determinant < 1e4 / stride**2:
            return math.nan, math.nan, math.nan
        # Over-relaxed, because the weights hold on to the old centre.
        x += 1.5 * (yy * pull_x - xy * pull_y) / determinant
        y += 1.5 * (xx * pull_y - xy * pull_x) / determinant
    return x, y, tyre_diameter(grey, x, y, diameter)


def fitted(grey: np.ndarray, wheel: Wheel) -> Wheel:
    x, y, diameter = _centre_of_circles(grey, wheel.x, wheel.y, wheel.diameter)
    return (
        Wheel(x, y, diameter, wheel.score)
        if math.hypot(x - wheel.x, y - wheel.y) < MAX_SHIFT * wheel.diameter
        else wheel
    )
