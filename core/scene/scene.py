"""Reads cover and motion from each frame."""

import cv2
import numpy as np

from core.counting.sighting import Outlook, Sighting
from core.detection.merge import Wheel
from core.lane import Lane
from core.scene.background import TRUSTED_S, Background
from core.scene.edges import ACROSS, CELL_PX, moving_edges
from core.scene.motion import MotionMeter, Steps
from core.scene.roof import roof_rows
from core.scene.steadier import Steadier
from core.scene.thumbnail import HEIGHT_IN_WHEELS, Thumbnail, edges_of

REFRESH_POINTS_S = 0.5
# How long a vehicle may stand, and how long a change without any wheel, before either becomes background;
# and either of them, before the empty lane has ever been seen.
STANDING_S, UNEXPLAINED_S, GLIMPSED_S = 3600.0, 10.0, 0.8
# A moving vehicle can show a blank, unchanging side for this many of the largest wheels.
BLANK_LENGTH = 12.0


class Scene:
    def __init__(self, lane: Lane) -> None:
        self._geometry = geometry = lane.geometry
        self.thumbnail = thumbnail = Thumbnail(lane)
        self._meter = MotionMeter(thumbnail.width, geometry.max_wheel_px / thumbnail.px)
        self._steadier = Steadier()
        self._ground = thumbnail.level_rows_px > geometry.far_ground_row_px - thumbnail.cell_px / 2
        self._ground[-1] = True
        self._low = thumbnail.level_rows_px > geometry.far_ground_row_px - HEIGHT_IN_WHEELS * geometry.max_wheel_px
        self._finds_roofs = lane.scale is not None
        self.background: Background | None = None
        self._before = np.zeros((3, thumbnail.height, thumbnail.width), np.int16)
        self._last_s = self._points_s = 0.0
        self._width_px = lane.picture.width_px
        self._held = self._meter.unknown.own
        # False if the last frame shows the empty lane, or nothing that the one before did not.
        self.worth_searching = True
        self._first = True

    def look(self, working: np.ndarray, capture_s: float, outlook: Outlook) -> Sighting:
        small = self.thumbnail.of(working)
        edges, elapsed_s = edges_of(small), capture_s - self._last_s
        self._first = self.background is None
        if self.background is None:
            self.background, self._before, elapsed_s = Background(edges), edges, 1e-3
        background = self.background
        if (steadied := self._steadied(small, edges, background, capture_s)) is not None:
            edges = edges_of(steadied)
        background.compare(edges)
        hidden = background.hidden > 1

        steps = self._meter.unknown
        if background.changed.any():
            trusted = background.seen_s > min(TRUSTED_S, 1.5 * elapsed_s)
            now, before = (
                moving_edges(own[ACROSS], other[ACROSS], background.edges[ACROSS], background.changed, trusted)
                for own, other in ((edges, self._before), (self._before, edges))
            )
            steps = self._meter.measure(now, before, elapsed_s, outlook.speed_px_s * elapsed_s / self.thumbnail.px)
            if not outlook.has_wheels and hidden.any():
                self._forget_ghost(edges, background, hidden)

        body_row_px = max(
            outlook.body_row_px or 0, self._geometry.far_ground_row_px - 0.2 * self._geometry.min_wheel_px
        )
        above = self._low & (self.thumbnail.level_rows_px < max(body_row_px, self.thumbnail.level_rows_px[0].max() + 1))
        cover = (background.hidden * above).max(axis=0)
        free = cv2.dilate((cover > 1).view(np.uint8), np.ones((5, 1), np.uint8)).ravel() == 0
        grounded, changed = (hidden & self._ground).max(axis=0), background.changed.max(axis=0)
        self._update_held(steps, changed, free)
        background.learn(edges, elapsed_s, free, *self._wait_s(background, outlook, elapsed_s))
        if outlook.idle:
            background.learn_unrest(elapsed_s, ~np.repeat(self._held, 2))
        self.worth_searching = bool(changed.any() and hidden.any())
        self._before, self._last_s = edges, capture_s
        steps_px = steps.px * self.thumbnail.px
        roof = self._roof(edges, background, outlook.speed_px_s * elapsed_s) if self._finds_roofs else []
        return Sighting(
            capture_s, self._width_px, cover, grounded, changed, steps_px, self._held, steps.keeping_pace, roof=roof
        )

    def _roof(self, edges: np.ndarray, background: Background, step_px: float) -> list[tuple[float, float]]:
        """The outline over as many columns as pass the line in a frame."""
        thumbnail = self.thumbnail
        line, reach = (
            int(self._geometry.line_column_px / thumbnail.cell_px),
            int(abs(step_px) / thumbnail.cell_px / 2) + 1,
        )
        cells = slice(max(line - reach, 0), min(line + reach + 1, thumbnail.cells[1]))
        rows = roof_rows(edges, background.edges, background.hidden > 1, cells) * thumbnail.row_px
        return [
            (x, row)
            for x, row in zip(thumbnail.cell_columns_px[cells].tolist(), rows.tolist(), strict=True)
            if row >= 0
        ]

    def _update_held(self, steps: Steps, changed: np.ndarray, free: np.ndarray) -> None:
        moved_on = changed.reshape(len(self._held), -1).any(axis=1) & (np.abs(steps.px) > 0.5)
        self._held = (self._held & ~moved_on | steps.own) & ~free.reshape(len(self._held), -1).all(axis=1)

    def _wait_s(self, background: Background, outlook: Outlook, elapsed_s: float) -> tuple[np.ndarray, float]:
        """The least time, for each column, and the most for which a still picture may yet be a vehicle."""
        longest_s = STANDING_S if outlook.has_wheels else UNEXPLAINED_S
        speed = abs(outlook.speed_px_s) / self._geometry.max_wheel_px
        standing = np.repeat(self._held, 2) | (outlook.in_passage and speed < 0.3)
        # Against a memory that was only ever a glimpse, the empty lane itself looks like a standing vehicle.
        glimpsed = np.median(background.seen_s) < TRUSTED_S and not outlook.wheels_in_view
        most_s = min(longest_s, BLANK_LENGTH / max(speed, 1e-6)) if outlook.in_passage else longest_s
        return np.where(standing, GLIMPSED_S if glimpsed else longest_s, 1.5 * elapsed_s), most_s

    def _steadied(
        self, small: np.ndarray, edges: np.ndarray, background: Background, capture_s: float
    ) -> np.ndarray | None:
        if capture_s - self._points_s > REFRESH_POINTS_S or not self._steadier.ready:
            trusted = np.kron(
                background.seen_s >= min(TRUSTED_S, 0.5 * background.seen_s.max()), np.ones((CELL_PX, CELL_PX), bool)
            )
            self._steadier.choose_points(background.edges, trusted)
            self._points_s = capture_s
        return self._steadier.steadied(small, edges, background.edges)

    def _forget_ghost(self, edges: np.ndarray, background: Background, hidden: np.ndarray) -> None:
        """A vehicle that stood there from the start was learnt as background. It shows as background that moves."""
        now = moving_edges(edges[ACROSS], background.edges[ACROSS], background.edges[ACROSS], hidden, hidden)
        learnt = moving_edges(background.edges[ACROSS], edges[ACROSS], edges[ACROSS], hidden, hidden)
        moved = self._meter.measure(now, learnt, 0.1, 0, least_fit=0.6)
        if moved.own.sum() >= 3:
            columns = np.flatnonzero(hidden.any(axis=0))
            background.forget(slice(columns[0], columns[-1] + 1))

    def is_background(self, wheel: Wheel) -> bool:
        """Whether a wheel, such as a parked car's, is part of the empty lane's picture."""
        assert self.background
        rows = np.abs(self.thumbnail.cell_rows_px - wheel.y) < max(0.4 * wheel.diameter, self.thumbnail.cell_px)
        columns = np.abs(self.thumbnail.cell_columns_px - wheel.x) < max(0.4 * wheel.diameter, self.thumbnail.cell_px)
        hidden = self.background.hidden[rows][:, columns]
        return not self._first and np.count_nonzero(hidden > 1) < 0.25 * hidden.size

    @property
    def sway_px(self) -> tuple[float, float]:
        """How far the last frame was off its usual place, in camera pixels."""
        x, y = self._steadier.offset_px
        return x * self.thumbnail.px, y * self.thumbnail.px
