"""Which pixels of a truck's photo are the truck, judged against other photos from the same camera.

A median background fails here: the photos are taken with a truck in the same place, so the median shows trucks.
Instead a patch is background when any one other photo shows the same thing there.
"""

from collections.abc import Sequence

import cv2
import numpy as np

PATCH_M = 0.2
# Every truck has metal between these heights from its first axle to its last, and only wheels below the first.
FRAME_M = (0.75, 1.15)
CLEARANCE_M = 0.33
# Local variance, in grey levels squared, at which a patch counts as half textured.
TEXTURE = 25.0
# A truck is backlit if the road just before its wheels has less than this share of the sunlit road's grey level.
BACKLIT_SHADE = 0.33
SHADOW_FADE_M = 0.25


def truck_evidence(grey: np.ndarray, others: Sequence[np.ndarray], px_per_m: float) -> np.ndarray:
    """From -1, texture that another photo shares, to +1, something that none of them shows."""
    side = max(5, round(PATCH_M * px_per_m))

    def local(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (side, side))

    def smooth(picture: np.ndarray) -> np.ndarray:
        return cv2.GaussianBlur(picture.astype(np.float32), (0, 0), side / 11)

    own = smooth(grey)
    mean = local(own)
    variance = np.maximum(local(own * own) - mean**2, 0)
    likeness = np.zeros_like(own)
    for other in map(smooth, others):
        other_mean = local(other)
        other_variance = np.maximum(local(other * other) - other_mean**2, 0)
        covariance = local(own * other) - mean * other_mean
        structure = (covariance + TEXTURE / 4) / np.sqrt((variance + TEXTURE / 4) * (other_variance + TEXTURE / 4))
        # Generous, because the exposure follows the colour of each truck.
        same_tone = np.abs(np.log((mean + 20) / (other_mean + 20))) < 0.45
        likeness = np.maximum(likeness, local(structure * same_tone))
    evidence = np.clip((0.72 - likeness) * 6, -1, 1)
    # Two blank patches prove little: they may be the sides of two white trucks.
    return np.where(evidence < 0, evidence * (0.02 + 0.98 * variance**2 / (variance**2 + TEXTURE**2)), evidence)


def body_mask(evidence: np.ndarray, px_per_m: float, ground_row: float, axles: tuple[int, int]) -> np.ndarray:
    """A bool mask of all but the wheels. `axles` are the columns of the leftmost and the rightmost axle."""
    frame_bottom, frame_top, lowest = (round(ground_row - y_m * px_per_m) for y_m in (*FRAME_M, CLEARANCE_M))
    roof, worth = _roof_line(evidence[:frame_top], step_cost=0.16 * px_per_m)
    # An end lies where the columns stop paying their way, and never inside a wheel. The cap keeps other traffic
    # from paying for the stretch of background between it and the truck.
    surplus, margin = np.minimum(worth / px_per_m - 0.12, 0.03), round(0.6 * px_per_m)
    left, right = max(axles[0] - margin, 0), min(axles[1] + margin, len(roof) - 1)
    left -= int(np.cumsum(surplus[left::-1]).argmax())
    right += int(np.cumsum(surplus[right:]).argmax())

    rows = np.arange(len(evidence))[:, None]
    mask = (rows >= roof) & (rows < frame_bottom)
    mask |= (rows >= frame_bottom) & (rows < lowest) & (cv2.GaussianBlur(evidence, (0, 0), 0.08 * px_per_m) > -0.25)
    mask[:, :left] = mask[:, right + 1 :] = False
    return mask


def _roof_line(evidence: np.ndarray, step_cost: float) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the row from which down it is truck, and the evidence that this takes in.

    The best path by dynamic programming. A step costs by the square root of its height, as roofs are level or sheer.
    """
    height, width = evidence.shape
    taken = np.cumsum(evidence[::-1], axis=0)[::-1]
    rows = np.arange(height)
    steps = (step_cost * np.sqrt(np.abs(rows[:, None] - rows))).astype(np.float32)
    best, came_from = np.zeros(height, np.float32), np.zeros((width, height), int)
    for column in range(width):
        options = best - steps
        came_from[column] = options.argmax(axis=1)
        best = options[rows, came_from[column]] + taken[:, column]
    roof = np.full(width, best.argmax())
    for column in range(width - 1, 0, -1):
        roof[column - 1] = came_from[column, roof[column]]
    return roof, taken[roof, np.arange(width)]


def shadow_alpha(grey: np.ndarray, px_per_m: float, ground_row: float, ends: tuple[int, int]) -> np.ndarray:
    """uint8: how much of each pixel under a backlit truck is its chassis or its shadow. For other trucks, none is.

    Against the sun, tyres, chassis and shadow are one dark shape. Black discs cut out of it look like no real wheel.
    """
    heights_m = (ground_row - np.arange(len(grey))) / px_per_m
    columns = np.arange(grey.shape[1])
    inside_m = np.minimum(columns - ends[0], ends[1] - columns) / px_per_m
    shade = np.median(grey[(heights_m < -0.05) & (heights_m > -0.25)][:, inside_m > 0])
    sunlit = np.percentile(grey[np.abs(heights_m) < CLEARANCE_M], 97)
    if shade > BACKLIT_SHADE * sunlit:
        return np.zeros_like(grey)
    dark = np.clip((0.6 * sunlit - cv2.GaussianBlur(grey, (0, 0), 0.7)) / (0.3 * sunlit), 0, 1)
    rows = np.clip((heights_m - heights_m[-1]) / SHADOW_FADE_M, 0, 1) * (heights_m < FRAME_M[0] + 0.05)
    return (255 * dark * rows[:, None] * np.clip(inside_m / SHADOW_FADE_M, 0, 1)).astype(np.uint8)
