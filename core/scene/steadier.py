"""Takes the sway of the camera's pole out of the thumbnail."""

import cv2
import numpy as np
from numba import njit

from core.scene.edges import ACROSS, CELL_PX, DOWN

REACH_PX = 3
POINTS = 160
# With fewer background points in sight than this, the sway cannot be told from a vehicle's motion.
LEAST_POINTS_SEEN = 22
LEAST_OFFSET_PX = 0.2
# The gradient that a point needs, and that beyond which all are equally good.
WEAKEST, STRONGEST = 40, 511


@njit("i8[:, ::1](i2[:, :, ::1], b1[:, ::1])", cache=True, nogil=True)
def _strongest(background: np.ndarray, trusted: np.ndarray) -> np.ndarray:
    points, count = np.empty((POINTS, 2), np.int64), 0
    for plane in (ACROSS, DOWN):
        tally, least, most = np.zeros(STRONGEST + 1, np.int64), STRONGEST + 1, count + POINTS // 2
        # The first round finds how strong an edge must be, and the second takes those that are.
        for _ in range(2):
            for y in range(REACH_PX, background.shape[1] - REACH_PX, 2):
                for x in range(REACH_PX, background.shape[2] - REACH_PX, 2):
                    strength = min(abs(background[plane, y, x]), STRONGEST) * trusted[y // CELL_PX, x // CELL_PX]
                    tally[strength] += 1
                    if strength >= least and count < most:
                        points[count, 0], points[count, 1], count = y, x, count + 1
            enough = 0
            while least > WEAKEST + 1 and enough < POINTS // 2:
                least -= 1
                enough += tally[least]
    return points[:count]


@njit(inline="always")
def _tip(before: float, least: float, after: float) -> float:
    """The lowest point of a V through three costs."""
    return (before - after) / (2 * max(max(before, after) - least, 1e-6))


@njit("UniTuple(f8, 2)(i2[:, :, ::1], i2[:, :, ::1], i8[:, ::1])", cache=True, nogil=True, error_model="numpy")
def _offset(edges: np.ndarray, background: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """Where the background's points fit best. One that fits nowhere costs the same everywhere, and does not pull."""
    side = 2 * REACH_PX + 1
    costs = np.zeros((side, side), np.float32)
    for point in range(len(points)):
        y, x = points[point, 0], points[point, 1]
        across, down = background[ACROSS, y, x], background[DOWN, y, x]
        scale = np.float32(1.3 / (abs(across) + abs(down) + 1))
        for dy in range(side):
            for dx in range(side):
                row, column = np.uint64(y + dy - REACH_PX), np.uint64(x + dx - REACH_PX)
                miss = abs(edges[ACROSS, row, column] - across) + abs(edges[DOWN, row, column] - down)
                costs[dy, dx] += min(np.float32(miss) * scale, np.float32(1))
    y = x = REACH_PX
    for dy in range(1, side - 1):
        for dx in range(1, side - 1):
            if costs[dy, dx] < costs[y, x]:
                y, x = dy, dx
    if costs.mean() - costs[y, x] <= LEAST_POINTS_SEEN:
        return 0.0, 0.0
    # Each way needs its own evidence: a vehicle's long edges fit the background's at any offset along them.
    across_seen, down_seen = costs[y].max() - costs[y, x], costs[:, x].max() - costs[y, x]
    return (
        (x - REACH_PX + _tip(costs[y, x - 1], costs[y, x], costs[y, x + 1])) * (across_seen > LEAST_POINTS_SEEN * 0.7),
        (y - REACH_PX + _tip(costs[y - 1, x], costs[y, x], costs[y + 1, x])) * (down_seen > LEAST_POINTS_SEEN * 0.7),
    )


class Steadier:
    def __init__(self) -> None:
        self._points = np.zeros((0, 2), np.int64)
        self.offset_px = (0.0, 0.0)

    @property
    def ready(self) -> bool:
        return len(self._points) > 0

    def choose_points(self, background: np.ndarray, trusted: np.ndarray) -> None:
        """Takes the strongest upright and level edges of the background, in the `trusted` cells."""
        self._points = _strongest(background, trusted)

    def steadied(self, thumbnail: np.ndarray, edges: np.ndarray, background: np.ndarray) -> np.ndarray | None:
        """The thumbnail moved back onto the background, or None if it lies there already."""
        x, y = _offset(edges, background, self._points)
        if max(abs(x), abs(y)) < LEAST_OFFSET_PX:
            self.offset_px = (0.0, 0.0)
            return None
        self.offset_px = (x, y)
        shift = np.array([[1, 0, -x], [0, 1, -y]])
        return cv2.warpAffine(thumbnail, shift, thumbnail.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
