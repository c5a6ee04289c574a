"""One vehicle's stretch of the strip, as the decoder has read it."""

from dataclasses import dataclass

import numpy as np

from core.counting.decoder import Reading
from core.counting.tracks import Track
from core.events import Flag
from core.layout import Layout


@dataclass(frozen=True)
class Passage:
    layout: Layout
    # The strip's cells from nose to tail, and their places.
    cells: np.ndarray
    places_px: np.ndarray
    # One for each axle.
    tracks: list[Track]
    reading: Reading
    start_s: float
    end_s: float
    # Why one of its ends was not seen to cross the line, if so.
    cut_by: Flag | None

    @property
    def heading(self) -> int:
        """1 to the right, −1 to the left."""
        return 1 if self.layout.tail_px >= self.layout.nose_px else -1
