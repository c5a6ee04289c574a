"""A wheel's face, ring by ring, which is the same however the wheel has turned."""

import numpy as np
from numba import njit

RINGS, SPOKES = 10, 16
# The outermost ring, in diameters.
REACH = 0.45
COSINES, SINES = (turn(2 * np.pi * (np.arange(SPOKES) + 0.5) / SPOKES) for turn in (np.cos, np.sin))


@njit("f8[:, ::1](Array(u1, 2, 'A', readonly=True), f8, f8, f8)", cache=True, nogil=True, error_model="numpy")
def face_of(grey: np.ndarray, x: float, y: float, diameter: float) -> np.ndarray:
    """(2, RINGS): each ring's mean brightness, and the spread around it."""
    face = np.empty((2, RINGS))
    for ring in range(RINGS):
        radius, total, squares = REACH * diameter * (ring + 1) / RINGS, 0.0, 0.0
        for spoke in range(SPOKES):
            row = min(max(int(y + radius * SINES[spoke]), 0), grey.shape[0] - 1)
            value = float(grey[row, min(max(int(x + radius * COSINES[spoke]), 0), grey.shape[1] - 1)])
            total, squares = total + value, squares + value * value
        face[0, ring] = total / SPOKES
        face[1, ring] = np.sqrt(max(squares / SPOKES - face[0, ring] ** 2, 0))
    return face
