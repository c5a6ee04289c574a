"""What one frame tells the counter, and what the counter tells the next frame. No pictures pass this point."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from core.detection.merge import Wheel


class Sighting(NamedTuple):
    """Lengths are camera pixels. Each array divides the picture's width into equal parts, left to right."""

    capture_s: float
    width_px: int
    # How surely something hides the background above the road; from 1 up it does.
    cover: np.ndarray
    # Whether something reaches down to the lane's own road.
    grounded: np.ndarray
    # Whether the picture changed since the last frame.
    changed: np.ndarray
    # The step to the right since the last frame, NaN where it could not be measured.
    steps_px: np.ndarray
    # Whether something moved here and has not been seen to move on.
    held: np.ndarray
    # 1 where the edges here move at the outlook's speed, −1 at another, −2 at one far from it, else 0.
    keeping_pace: np.ndarray
    # Scores are in multiples of the model's threshold. Standing wheels are part of the background.
    wheels: Sequence[Wheel] = ()
    standing_wheels: Sequence[Wheel] = ()
    # For the wheels near the counting line, the brightness of each ring.
    faces: Mapping[Wheel, np.ndarray] | None = None
    # False if work was shed, so that finding no wheel says nothing.
    examined: bool = True
    # The only columns in which wheels were looked for, if others were shed.
    searched_px: tuple[float, float] | None = None
    damaged: bool = False
    # Whether the frame before was dropped for lack of time.
    after_drop: bool = False
    # Whether something hides the background above the road, if only a shadow.
    shaded: np.ndarray | None = None
    # Whether something hides it higher up than the wheels reach, as any vehicle does and no drawbar.
    tall: np.ndarray | None = None
    # What a loop or a light curtain at the counting line says.
    presence: bool | None = None
    # The outline near the counting line, as (column, row), where the lane has a scale. Row 0 is out of the picture.
    roof: Sequence[tuple[float, float]] = ()

    def between(self, values: np.ndarray, first_px: float, last_px: float) -> np.ndarray:
        """A view of the parts between two columns, or of the nearest part."""
        return values[self._index(values, first_px) : self._index(values, last_px) + 1]

    def room_px(self, inset_px: float) -> tuple[float, float]:
        """The columns in which a wheel could be found, if it must be `inset_px` inside the picture."""
        first_px, last_px = self.searched_px or (0, self.width_px)
        return max(first_px, inset_px), min(last_px, self.width_px - inset_px)

    def any_between(self, values: np.ndarray, first_px: float, last_px: float) -> bool:
        return bool(np.count_nonzero(self.between(values, first_px, last_px)))

    def at(self, values: np.ndarray, x_px: float) -> float:
        return values.item(self._index(values, x_px))

    def _index(self, values: np.ndarray, x_px: float) -> int:
        return min(max(int(x_px / self.width_px * len(values)), 0), len(values) - 1)


class Outlook(NamedTuple):
    speed_px_s: float = 0.0
    in_passage: bool = False
    # Whether a wheel has crossed the line in this passage or is on its way, and whether one is still in the picture.
    has_wheels: bool = False
    wheels_in_view: bool = False
    # The lowest and largest good wheel that has crossed in this passage or, failing that, is on its way.
    # It tells the rows of the body from those of its shadow.
    wheel: Wheel | None = None
    has_crossed: bool = False
    # Whether a vehicle is known to be in the next lane.
    far_vehicle: bool = False
    # Whether the vehicle in the passage has so far reached down to the road, or shaded it, all along.
    casts_shadow: bool = False

    @property
    def idle(self) -> bool:
        return not (self.in_passage or self.has_wheels)
