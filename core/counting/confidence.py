"""The chance that a record's count and ends are right, and the flags that follow from it."""

import math

import numpy as np

from core.counting.passages import Passage
from core.counting.sighting import AXLE
from core.counting.strip import LOOKS, LOST, SHED
from core.events import Flag

# A record that is less likely than this to be right is flagged.
LEAST_CONFIDENCE = 0.95
# One look proves no wheel. The chance that each further one misses it, and the axles in one wheel's length of a vehicle.
MISSED_IN_A_LOOK, AXLES_A_WHEEL = 0.1, 0.35
# The chance that a vehicle is read right although one of its ends was not seen to cross.
RIGHT_IF_CUT = 0.5
# The chance that a reading is wrong if no known vehicle is like it.
WRONG_IF_ODD = 0.6


def _free_cells(passage: Passage) -> np.ndarray:
    """Those that have room for one more axle."""
    places_px, sizes_px = np.array([(axle.place_px, axle.diameter_px) for axle in passage.layout.axles]).T
    return passage.cells[(np.abs(passage.places_px[:, None] - places_px) > 0.75 * sizes_px).all(axis=1)]


def _unseen_axles(passage: Passage, free: np.ndarray) -> float:
    """How many are likely to have passed where the picture was seldom searched."""
    layout = passage.layout
    cell_wheels = abs(layout.tail_px - layout.nose_px) / len(passage.cells) / layout.diameter_px
    return AXLES_A_WHEEL * cell_wheels * float(np.sum(MISSED_IN_A_LOOK ** np.maximum(free[:, LOOKS] - 1, 0)))


def _unfound_axle(free: np.ndarray) -> float:
    """The chance that the column model sees an axle where the detector found none."""
    return 0.5 / (1 + math.exp(2 - free[:, AXLE].max(initial=-9)))


def confidence_of(passage: Passage) -> tuple[float, set[Flag]]:
    cut = {passage.cut_by} if passage.cut_by else set()
    if len(passage.layout.axles) < 2:
        return 0.0, cut | {Flag.WEAK_AXLE}
    reading, free = passage.reading, _free_cells(passage)
    thin = free[free[:, LOOKS] < 4]
    blindness = Flag.FRAMES_LOST if thin[:, LOST].any() else Flag.DEGRADED if thin[:, SHED].any() else Flag.TOO_FAST
    same_ends = max(reading.same_ends, 1e-9)
    chances = {
        Flag.BOUNDARY: same_ends * passage.apart * (1 - WRONG_IF_ODD * reading.odd_layout**2),
        Flag.WEAK_AXLE: reading.right
        / same_ends
        * (1 - _unfound_axle(free))
        * (1 - WRONG_IF_ODD * reading.odd_ends**2),
        blindness: math.exp(-_unseen_axles(passage, free)),
    }
    if passage.cut_by:  # The decoder's doubts are then about the missing part.
        chances = {blindness: chances[blindness], passage.cut_by: RIGHT_IF_CUT}
    confidence = math.prod(chances.values())
    if confidence >= LEAST_CONFIDENCE:
        return confidence, set()
    # The greatest doubt, and any other that would be enough on its own.
    limit = max(min(chances.values()), LEAST_CONFIDENCE)
    return confidence, {flag for flag, chance in chances.items() if chance <= limit}
