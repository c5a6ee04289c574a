"""Merges the windows that fired on one wheel into a centre, a diameter and a score."""

from typing import NamedTuple

import numpy as np
from numba import njit

# Windows vote together when their centres are this close, in diameters, and their sizes within this ratio.
SAME_WHEEL_DISTANCE, SAME_WHEEL_RATIO = 0.25, 1.5
# Real wheels do not overlap: even seen at a slant, the closest tandem in the photos is 0.87 diameters apart.
LEAST_SPACING = 0.65
# The wheels of a tandem are equally plain to see. A much fainter one that touches a wheel is the far side's.
TOUCHING, MUCH_FAINTER = 1.15, 0.17


class Wheel(NamedTuple):
    x: float
    y: float
    diameter: float
    score: float


@njit("f8[:, ::1](f8[:, ::1])", cache=True, nogil=True)
def merge_hits(hits: np.ndarray) -> np.ndarray:
    """Rows of (x, y, diameter, weight) in; rows of (x, y, diameter, summed weight) out, strongest first."""
    seeds, sums, count = np.empty_like(hits), np.zeros_like(hits), 0
    for index in np.argsort(-hits[:, 3], kind="mergesort"):
        x, y, diameter, weight = hits[index]
        group = 0
        while group < count:
            small, large = min(diameter, seeds[group, 2]), max(diameter, seeds[group, 2])
            near = (x - seeds[group, 0]) ** 2 + (y - seeds[group, 1]) ** 2 < (SAME_WHEEL_DISTANCE * large) ** 2
            if near and large < SAME_WHEEL_RATIO * small:
                break
            group += 1
        if group == count:
            seeds[group] = hits[index]
            count += 1
        for field in range(3):
            sums[group, field] += weight * hits[index, field]
        sums[group, 3] += weight

    wheels, kept = seeds, 0
    for group in np.argsort(-sums[:count, 3], kind="mergesort"):
        score = sums[group, 3]
        x, y, diameter = sums[group, 0] / score, sums[group, 1] / score, sums[group, 2] / score
        for other in range(kept):
            reach = LEAST_SPACING * max(diameter, wheels[other, 2])
            if score < MUCH_FAINTER * wheels[other, 3]:
                reach = max(reach, TOUCHING * (diameter + wheels[other, 2]) / 2)
            if (x - wheels[other, 0]) ** 2 + (y - wheels[other, 1]) ** 2 < reach**2:
                break
        else:
            wheels[kept] = (x, y, diameter, score)
            kept += 1
    return wheels[:kept]
