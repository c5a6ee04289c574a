"""Reads cover and motion from each frame."""

import math

import numpy as np
from numba import njit

from core.counting.sighting import Outlook, Sighting
from core.detection.merge import Wheel
from core.lane import Lane
from core.scene.background import TRUSTED_S, Background
from core.scene.correlation import moving_edges
from core.scene.cover import columns_of
from core.scene.edges import ACROSS, edges_of
from core.scene.motion import MotionMeter
from core.scene.noise import Noise
from core.scene.roof import roof_row
from core.scene.steadier import Steadier
from core.scene.thumbnail import HEIGHT_IN_WHEELS, Thumbnail

REFRESH_POINTS_S = 0.5
# How long a vehicle may stand, and how long a change without any wheel, before either becomes background;
# and either of them, before the empty lane has ever been seen.
STANDING_S, UNEXPLAINED_S, GLIMPSED_S = 3600.0, 10.0, 0.8
LIGHT_S = 0.4
# Every vehicle shows within this many of its own wheels above their centres.
DECK = 1.4
# A moving vehicle can show a blank, unchanging side for this many of the largest wheels.
BLANK_LENGTH = 12.0


@njit("b1[::1](b1[::1], f8[::1], b1[::1], b1[::1], b1[::1])", cache=True, nogil=True)
def _held_now(
    held: np.ndarray, steps_px: np.ndarray, own: np.ndarray, changed: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """The columns in which something moved and has not been seen to move on. A block of steps is two columns."""
    out = np.empty_like(held)
    for block in range(len(own)):
        left, right = 2 * block, 2 * block + 1
        moved_on = (changed[left] or changed[right]) and abs(steps_px[block]) > 0.5
        out[left] = out[right] = ((held[left] and not moved_on) or own[block]) and not (free[left] and free[right])
    return out


class Scene:
    def __init__(self, lane: Lane) -> None:
        self._geometry = geometry = lane.geometry
        self.thumbnail = thumbnail = Thumbnail(lane)
        self._meter = MotionMeter(thumbnail.width, geometry.max_wheel_px / thumbnail.px)
        self._steadier, self._noise = Steadier(), Noise()
        self._finds_roofs = lane.scale is not None
        self.background: Background | None = None
        self._before = np.zeros((3, thumbnail.height, thumbnail.width), np.int16)
        self._last_s = self._points_s = 0.0
        self._width_px = lane.picture.width_px
        self._held = self._nowhere = np.zeros(thumbnail.cells[1], bool)
        # False if the last frame shows the empty lane, or nothing that the one before did not.
        self.worth_searching = True
        self._first = True

    def look(self, working: np.ndarray, capture_s: float, outlook: Outlook) -> Sighting:
        small, elapsed_s = self.thumbnail.of(working), capture_s - self._last_s
        if self._noise.measure(small, elapsed_s):
            self.background = None
        small = self._noise.smoothed(small)
        edges = edges_of(small)
        self._first = self.background is None
        if self.background is None:
            self.background, self._before, elapsed_s = Background(edges), edges, 1e-3
        background = self.background
        if (steadied := self._steadied(small, edges, background, capture_s)) is not None:
            edges = edges_of(steadied)
        background.compare(edges, self._noise.excess)
        cover, columns, any_hidden = columns_of(
            edges,
            background.edges,
            background.hidden,
            background.changed,
            self.thumbnail.level_rows_px,
            self._limits_px(outlook),
        )
        grounded, changed, free, shaded, tall = columns

        steps, any_changed = self._meter.unknown, bool(np.count_nonzero(changed))
        if any_changed:
            trusted = background.seen_s > min(TRUSTED_S, 1.5 * elapsed_s)
            now = moving_edges(
                edges[ACROSS], self._before[ACROSS], background.edges[ACROSS], background.changed, trusted
            )
            before = moving_edges(
                self._before[ACROSS], edges[ACROSS], background.edges[ACROSS], background.changed, trusted
            )
            steps = self._meter.measure(now, before, elapsed_s, outlook.speed_px_s * elapsed_s / self.thumbnail.px)
            if not outlook.has_wheels and any_hidden:
                self._forget_ghost(edges, background)

        self._held = _held_now(self._held, steps.px, steps.own, changed, free)
        idle = ~self._held if outlook.idle else self._nowhere
        background.learn(edges, elapsed_s, free, *self._wait_s(background, outlook, elapsed_s), idle)
        self.worth_searching = any_changed and any_hidden
        self._before, self._last_s = edges, capture_s
        steps_px = steps.px * self.thumbnail.px
        roof = self._roof(edges, background, outlook.speed_px_s * elapsed_s) if self._finds_roofs else []
        return Sighting(
            capture_s,
            self._width_px,
            cover,
            grounded,
            changed,
            steps_px,
            self._held,
            steps.keeping_pace,
            roof=roof,
            shaded=shaded,
            tall=tall,
        )

    def _limits_px(self, outlook: Outlook) -> tuple[float, float, float, float, float]:
        geometry, ground_px = self._geometry, self._geometry.far_ground_row_px
        top_px = ground_px - HEIGHT_IN_WHEELS * geometry.max_wheel_px
        bottom_px = shadows_px = ground_px - 0.2 * geometry.min_wheel_px
        if wheel := outlook.wheel:
            # No deck is higher. Above it, clouds and trees could hold the passage open.
            top_px = max(top_px, wheel.y - DECK * wheel.diameter) if outlook.has_crossed else top_px
            bottom_px = max(bottom_px, wheel.y + 0.1 * wheel.diameter)
            # Shadows lie on the road, and every body is higher than its wheels. Only drawbars and low decks share rows.
            shadows_px = max(wheel.y - 0.55 * wheel.diameter, ground_px - 0.8 * geometry.min_wheel_px)
            if outlook.far_vehicle:  # Its shadow falls on the far part of this lane.
                ground_px += 0.55 * max(wheel.y + wheel.diameter / 2 - ground_px, 0)
        tall_px = wheel.y - 0.6 * wheel.diameter if wheel and outlook.has_crossed else math.inf
        return top_px, shadows_px, bottom_px, ground_px - self.thumbnail.cell_px / 2, tall_px

    def _roof(self, edges: np.ndarray, background: Background, step_px: float) -> list[tuple[float, float]]:
        """The outline over as many columns as pass the line in a frame."""
        thumbnail = self.thumbnail
        line, reach = (
            int(self._geometry.line_column_px / thumbnail.cell_px),
            int(abs(step_px) / thumbnail.cell_px / 2) + 1,
        )
        return [
            ((cell + 0.5) * thumbnail.cell_px, row * thumbnail.row_px)
            for cell in range(max(line - reach, 0), min(line + reach + 1, thumbnail.cells[1]))
            if (row := roof_row(edges, background.edges, background.hidden, cell)) >= 0
        ]

    def _wait_s(self, background: Background, outlook: Outlook, elapsed_s: float) -> tuple[np.ndarray, float]:
        """The least time, for each column, and the most for which a still picture may yet be a vehicle."""
        longest_s = STANDING_S if outlook.has_wheels else UNEXPLAINED_S
        speed = abs(outlook.speed_px_s) / self._geometry.max_wheel_px
        standing = self._held | (outlook.in_passage and speed < 0.3)
        # Against a memory that was only ever a glimpse, the empty lane itself looks like a standing vehicle.
        glimpsed = not outlook.wheels_in_view and background.is_glimpse
        most_s = min(longest_s, BLANK_LENGTH / max(speed, 1e-6)) if outlook.in_passage else longest_s
        # What changes in an idle lane without moving is light, and would hold the next passage open.
        most_s = LIGHT_S if outlook.idle else most_s
        return np.where(standing, GLIMPSED_S if glimpsed else longest_s, 1.5 * elapsed_s), most_s

    def _steadied(
        self, small: np.ndarray, edges: np.ndarray, background: Background, capture_s: float
    ) -> np.ndarray | None:
        if capture_s - self._points_s > REFRESH_POINTS_S or not self._steadier.ready:
            trusted = background.seen_s >= min(TRUSTED_S, 0.5 * background.seen_s.max())
            self._steadier.choose_points(background.edges, trusted)
            self._points_s = capture_s
        return self._steadier.steadied(small, edges, background.edges)

    def _forget_ghost(self, edges: np.ndarray, background: Background) -> None:
        """A vehicle that stood there from the start was learnt as background. It shows as background that moves."""
        hidden = background.hidden > 1
        now = moving_edges(edges[ACROSS], background.edges[ACROSS], background.edges[ACROSS], hidden, hidden)
        learnt = moving_edges(background.edges[ACROSS], edges[ACROSS], edges[ACROSS], hidden, hidden)
        moved = self._meter.measure(now, learnt, 0.1, 0, least_fit=0.6)
        if np.count_nonzero(moved.own) >= 3:
            columns = np.flatnonzero(hidden.any(axis=0))
            background.forget(slice(columns[0], columns[-1] + 1))

    def is_background(self, wheel: Wheel) -> bool:
        """Whether a wheel, such as a parked car's, is part of the empty lane's picture."""
        assert self.background
        background, cells = self.background, self.thumbnail.cells_around(wheel.x, wheel.y, 0.4 * wheel.diameter)
        hidden = background.hidden[cells]
        if self._first or np.count_nonzero(hidden > 1) >= 0.25 * hidden.size:
            return False
        # One wheel of a vehicle that was in view from the start may arrive just where another was learnt.
        return np.count_nonzero(background.changed[cells] & (background.seen_s[cells] < TRUSTED_S)) < 0.5 * hidden.size

    @property
    def sway_px(self) -> tuple[float, float]:
        """How far the last frame was off its usual place, in camera pixels."""
        x, y = self._steadier.offset_px
        return x * self.thumbnail.px, y * self.thumbnail.px
