"""Takes the sway of the camera's pole out of the thumbnail."""

import cv2
import numpy as np

from core.scene.edges import ACROSS, DOWN, offset_costs

REACH_PX = 3
POINTS = 160
# With fewer background points in sight than this, the sway cannot be told from a vehicle's motion.
LEAST_POINTS_SEEN = 25
LEAST_OFFSET_PX = 0.2


def _tip(before: float, least: float, after: float) -> float:
    """The lowest point of a V through three costs."""
    return (before - after) / (2 * max(max(before, after) - least, 1e-6))


class Steadier:
    def __init__(self) -> None:
        self._points = np.zeros((0, 2), np.int64)
        self.offset_px = (0.0, 0.0)

    @property
    def ready(self) -> bool:
        return len(self._points) > 0

    def choose_points(self, background: np.ndarray, trusted: np.ndarray) -> None:
        """Takes the strongest upright and level edges of the background, among `trusted` pixels."""
        inner = (slice(REACH_PX, -REACH_PX),) * 2
        chosen = []
        for plane in (ACROSS, DOWN):
            strength = (np.abs(background[plane]) * trusted)[inner][::2, ::2]
            order = np.argsort(-strength, axis=None, kind="stable")[: POINTS // 2]
            chosen.append(np.column_stack(np.unravel_index(order[strength.ravel()[order] > 40], strength.shape)))
        self._points = np.ascontiguousarray(2 * np.concatenate(chosen) + REACH_PX)

    def steadied(self, thumbnail: np.ndarray, edges: np.ndarray, background: np.ndarray) -> np.ndarray | None:
        """The thumbnail moved back onto the background, or None if it lies there already."""
        costs = offset_costs(edges, background, self._points, REACH_PX)
        row, column = np.unravel_index(np.argmin(costs[1:-1, 1:-1]), (2 * REACH_PX - 1,) * 2)
        around = costs[row : row + 3, column : column + 3].tolist()
        x = y = 0.0
        if costs.max() - around[1][1] > LEAST_POINTS_SEEN:
            x = float(column + 1 - REACH_PX + _tip(*around[1]))
            y = float(row + 1 - REACH_PX + _tip(*(line[1] for line in around)))
        if max(abs(x), abs(y)) < LEAST_OFFSET_PX:
            self.offset_px = (0.0, 0.0)
            return None
        self.offset_px = (x, y)
        shift = np.array([[1, 0, -x], [0, 1, -y]])
        return cv2.warpAffine(thumbnail, shift, thumbnail.shape[::-1], borderMode=cv2.BORDER_REPLICATE)
