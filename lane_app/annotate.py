"""Draws what the pipeline saw on each frame."""

from collections.abc import Sequence

import cv2
import numpy as np

from core.counting.axles import TAKEN
from core.events import Event, Reversal
from core.lane import Lane
from core.pipeline import Pipeline

# Small pictures are enlarged and large ones shrunk to this range of widths, so that the text can be read.
WIDTH_RANGE_PX = (640, 1280)
BAR_PX = 52
GREEN, AMBER, GREY, BLUE, WHITE, RED = (
    (80, 220, 80),
    (0, 190, 255),
    (170, 170, 170),
    (255, 190, 60),
    (255, 255, 255),
    (60, 60, 240),
)


class Annotator:
    """Green wheels count towards an axle, amber ones are too faint so far, grey ones stand in the background.
    The amber strip under the picture shows where the background is hidden.
    """

    def __init__(self, lane: Lane) -> None:
        self._geometry = lane.geometry
        width = int(np.clip(lane.picture.width_px, *WIDTH_RANGE_PX))
        self._zoom = width / lane.picture.width_px
        self._picture_size = (width, round(lane.picture.height_px * self._zoom))
        self.size = (width, self._picture_size[1] + BAR_PX)
        self._last = ""

    def _point(self, x_px: float, y_px: float) -> tuple[int, int]:
        return round(x_px * self._zoom), round(y_px * self._zoom)

    def draw(self, colour: np.ndarray, pipeline: Pipeline, events: Sequence[Event]) -> np.ndarray:
        geometry, sighting, passage = self._geometry, pipeline.sighting, pipeline.counter.passage
        assert sighting
        picture = cv2.resize(
            colour, self._picture_size, interpolation=cv2.INTER_AREA if self._zoom < 1 else cv2.INTER_CUBIC
        )
        for row_px in (geometry.far_ground_row_px, geometry.near_ground_row_px):
            ends = [self._point(x, row_px - geometry.ground_at_line_px(x, 0)) for x in (0, sighting.width_px)]
            cv2.line(picture, ends[0], ends[1], BLUE, 1, cv2.LINE_AA)
        column = self._point(geometry.line_column_px, 0)[0]
        cv2.line(picture, (column, 0), (column, len(picture)), AMBER if passage else BLUE, 2)
        circles = [
            (wheel.x, wheel.y, wheel.diameter, GREY, 1) for wheel in sighting.standing_wheels if wheel.score >= 1
        ]
        for track in pipeline.counter.tracker.tracks:
            if (counts := track.quality >= TAKEN) or track.last_seen_s == sighting.capture_s:
                circles.append((track.x_px, track.y_px, track.diameter_px, GREEN if counts else AMBER, 1 + counts))
        for x, y, diameter, ink, thickness in circles:
            cv2.circle(picture, self._point(x, y), round(diameter * self._zoom / 2), ink, thickness, cv2.LINE_AA)

        for event in events:
            if isinstance(event, Reversal):
                self._last = f"No. {event.seq} backed out"
            else:
                self._last = (
                    f"No. {event.seq}: {event.axles} axles, class {event.vehicle_class} {' '.join(event.flags)}"
                )
        bar = np.zeros((BAR_PX, picture.shape[1], 3), np.uint8)
        bar[:6] = cv2.resize(
            np.outer(sighting.cover > 1, AMBER).astype(np.uint8)[None],
            (bar.shape[1], 6),
            interpolation=cv2.INTER_NEAREST,
        )
        state = f"axles so far: {len(passage.verdict().axles)}" if passage else "line clear"
        shed = "   work shed" if pipeline.shedding else ""
        for text, row, ink in (
            (f"{sighting.capture_s:6.2f} s   {state}{shed}", 24, RED if shed else WHITE),
            (self._last, 45, GREEN),
        ):
            cv2.putText(bar, text, (8, row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, ink, 1, cv2.LINE_AA)
        return np.vstack([picture, bar])
