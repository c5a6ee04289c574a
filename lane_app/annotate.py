"""Draws what the pipeline saw on each frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from core.counting.tracks import PLAIN
from core.events import Event, Reversal
from core.lane import Lane
from core.pipeline import Seen

# Small pictures are enlarged and large ones shrunk to this range of widths, so that the text can be read.
WIDTH_RANGE_PX = (640, 1280)
BAR_PX = 52
GREEN, AMBER, BLUE, WHITE, RED = (
    (80, 220, 80),
    (0, 190, 255),
    (255, 190, 60),
    (255, 255, 255),
    (60, 60, 240),
)


class Annotator:
    """Green wheels count towards an axle, amber ones are too faint so far.
    The amber strip under the picture shows what is taken for the vehicle at the line.
    """

    def __init__(self, lane: Lane) -> None:
        self._geometry = lane.geometry
        width = int(np.clip(lane.picture.width_px, *WIDTH_RANGE_PX))
        self._zoom = width / lane.picture.width_px
        self._picture_size = (width, round(lane.picture.height_px * self._zoom))
        self.size = (width, self._picture_size[1] + BAR_PX)
        self._columns_px, self._last = (np.arange(width) / self._zoom).tolist(), ""

    def _point(self, x_px: float, y_px: float) -> tuple[int, int]:
        return round(x_px * self._zoom), round(y_px * self._zoom)

    def draw(self, colour: np.ndarray, seen: Seen, events: Sequence[Event]) -> np.ndarray:
        geometry, sighting, is_open = self._geometry, seen.sighting, seen.crossed is not None
        picture = cv2.resize(
            colour, self._picture_size, interpolation=cv2.INTER_AREA if self._zoom < 1 else cv2.INTER_CUBIC
        )
        for row_px in (geometry.far_ground_row_px, geometry.near_ground_row_px):
            ends = [self._point(x, row_px - geometry.ground_at_line_px(x, 0)) for x in (0, self._columns_px[-1])]
            cv2.line(picture, ends[0], ends[1], BLUE, 1, cv2.LINE_AA)
        column = self._point(geometry.line_column_px, 0)[0]
        cv2.line(picture, (column, 0), (column, len(picture)), AMBER if is_open else BLUE, 2)
        for x, y, diameter, quality in seen.wheels:
            ink, thickness = (GREEN, 2) if quality >= PLAIN else (AMBER, 1)
            cv2.circle(picture, self._point(x, y), round(diameter * self._zoom / 2), ink, thickness, cv2.LINE_AA)

        for event in events:
            if isinstance(event, Reversal):
                self._last = f"No. {event.seq} backed out"
            else:
                self._last = (
                    f"No. {event.seq}: {event.axles} axles, class {event.vehicle_class} {' '.join(event.flags)}"
                )
        bar = np.zeros((BAR_PX, picture.shape[1], 3), np.uint8)
        bar[:6] = np.outer([sighting.shows(x) * sighting.weight_at(x) ** 0.5 for x in self._columns_px], AMBER)
        state = f"axles so far: {seen.crossed}" if is_open else "line clear"
        shed = "   work shed" if seen.was_shed else ""
        for text, row, ink in (
            (f"{sighting.capture_s:6.2f} s   {state}{shed}", 24, RED if shed else WHITE),
            (self._last, 45, GREEN),
        ):
            cv2.putText(bar, text, (8, row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)
        return np.vstack([picture, bar])
