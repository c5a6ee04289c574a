"""What sits on the housing's window or flies before it, far too near to be in focus."""

import math

import cv2
import numpy as np

from calibration.simulation.effects.sun import sway, swayed
from calibration.simulation.picture.layer import Layer
from calibration.simulation.picture.sprite import mottle, veil
from calibration.simulation.plan import Setting, between

# Things on the window are worked out on a picture this many times smaller.
SHRINK = 4
DROP_STEP_S = 0.3


class _Film(Layer):
    """Lays a blurred and altered copy of the picture over parts of it."""

    def __init__(self, setting: Setting) -> None:
        self._size = setting.optics.size
        self._small = self._size[0] // SHRINK, self._size[1] // SHRINK

    def _cover(self, alpha: np.ndarray) -> None:
        """`alpha` is small, and runs from 0 to 1."""
        self._alpha = cv2.convertScaleAbs(alpha, alpha=255)
        self._clear = cv2.bitwise_not(cv2.resize(self._alpha, self._size))

    def _altered(self, blurred: np.ndarray, time_s: float) -> np.ndarray:
        raise NotImplementedError

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        film = self._altered(cv2.blur(cv2.resize(picture, self._small), (5, 5)), time_s)
        film = cv2.resize(cv2.multiply(film, self._alpha, scale=1 / 255), self._size)
        return cv2.add(cv2.multiply(picture, self._clear, scale=1 / 255), film)


class Drops(_Film):
    """Each drop is a small lens that shows a wide view upside down. Drops land, stay a while, and run off in jerks."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        super().__init__(setting)
        (width, height), stay_s = self._small, rng.uniform(6, 20)
        count = round(between(6, 36, strength) * (setting.duration_s / stay_s + 1))
        self._landed_s = rng.uniform(-stay_s, setting.duration_s, count)
        self._loose_s = self._landed_s + stay_s * rng.uniform(0.4, 1.4, count)
        self._places = rng.random((count, 2)) * (width, height)
        self._radii = np.maximum(width * (0.012 + between(0.03, 0.07, strength) * rng.random(count) ** 3), 1.5)
        self._shine = rng.uniform(10, 60) if setting.plan.dark else 8.0
        self._columns, self._rows = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
        self._step = -1

    def _altered(self, blurred: np.ndarray, time_s: float) -> np.ndarray:
        if (step := int(time_s / DROP_STEP_S)) != self._step:
            self._step = step
            self._settle(step * DROP_STEP_S)
        return cv2.convertScaleAbs(
            cv2.remap(blurred, *self._maps, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT),
            alpha=0.95,
            beta=self._shine,
        )

    def _settle(self, time_s: float) -> None:
        self._maps = columns, rows = self._columns.copy(), self._rows.copy()
        alpha = np.zeros_like(columns)
        fallen = 0.08 * self._small[1] * np.maximum(time_s - self._loose_s, 0) ** 2
        for index in np.flatnonzero((self._landed_s <= time_s) & (self._places[:, 1] + fallen < self._small[1])):
            (x, y), radius = (self._places[index] + (0, fallen[index])).tolist(), float(self._radii[index])
            box = (
                slice(max(int(y - 1.2 * radius), 0), int(y + 1.2 * radius) + 2),
                slice(max(int(x - radius), 0), int(x + radius) + 2),
            )
            dx, dy = self._columns[box] - x, self._rows[box] - y
            inside = np.minimum(3.5 - np.hypot(dx, dy / 1.2) * (3.5 / radius), 0.95)
            own = inside > alpha[box]
            for target, value in ((alpha, inside), (columns, x - 2.5 * dx), (rows, y - 2.5 * dy)):
                np.copyto(target[box], value, where=own)
        self._cover(alpha)


class Dirt(_Film):
    """A film of dust and salt that scatters the scene's own light, and specks of mud that take it away."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        super().__init__(setting)
        shape, width = self._small[::-1], self._small[0]
        film = between(0.15, 0.45, strength) * (
            1 + 0.45 * mottle(rng, shape, width / 5) + 0.2 * mottle(rng, shape, width / 20)
        )
        specks = np.clip(
            mottle(rng, shape, max(width / 28, 1)) + 0.5 * mottle(rng, shape, width / 4) - between(2, 1.2, strength),
            0,
            0.85,
        )
        self._cover(np.clip(film + specks, 0, 0.9))
        self._tone = cv2.convertScaleAbs(1 - specks, alpha=255)

    def _altered(self, blurred: np.ndarray, time_s: float) -> np.ndarray:
        scattered = cv2.convertScaleAbs(blurred, alpha=0.5, beta=0.6 * cv2.mean(blurred)[0] + 12)
        return cv2.multiply(scattered, self._tone, scale=1 / 255)


class Web(Layer):
    """Threads that shine in the camera's own light, and tremble in the wind."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        width, height = setting.optics.size
        self._slack_px, self._sway = width // 25, sway(rng, 3)
        threads = np.zeros((height + 2 * self._slack_px, width + 2 * self._slack_px), np.uint8)
        hub = complex(rng.uniform(0, width), rng.uniform(-0.3, 0.4) * height)
        spokes = np.exp(1j * np.sort(rng.uniform(0, np.pi, round(between(2, 7, strength)))))
        paths = [hub + spoke * np.array([-2, 2]) * width for spoke in spokes]
        paths += [hub + spokes * radius * width for radius in rng.uniform(0.1, 0.5, round(3 * strength))]
        for path in paths:
            points = np.column_stack([path.real, path.imag]).astype(np.int32)
            cv2.polylines(
                threads, [points], False, rng.uniform(70, 230), max(1, round(width * rng.uniform(0.003, 0.018)))
            )
        glints = np.clip(0.7 + 0.3 * mottle(rng, threads.shape, width / 8), 0.1, 1)
        self._threads = (cv2.GaussianBlur(threads, (0, 0), width / 220) * glints * between(0.6, 1, strength)).astype(
            np.uint8
        )

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        *moves, glint = swayed(self._sway, time_s)
        (top, left), (height, width) = (round(self._slack_px * (1 + move)) for move in moves), picture.shape
        picture = picture.copy()
        veil(picture, self._threads[top : top + height, left : left + width], 215 + 40 * glint)
        return picture


class Insects(Layer):
    """Moths that cross as burnt-out streaks, and motes of dust that drift by as faint discs."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._size = width, height = setting.optics.size
        count = round(between(1.5, 9, strength) * (setting.duration_s + 4))
        self._middle_s, self._moth = rng.uniform(-2, setting.duration_s + 2, count), rng.random(count) < 0.6
        self._places = rng.random(count) * width + 1j * rng.random(count) * height
        speeds = np.where(self._moth, rng.uniform(0.6, 3, count), rng.uniform(0.15, 0.6, count))
        self._velocities = width * speeds * np.exp(2j * np.pi * rng.random(count))
        self._radii = width * (0.003 + 0.035 * rng.random(count) ** 4)
        self._turns = rng.uniform(4, 16, count)
        self._exposure_s = max(setting.plan.scenario.conditions.exposure_s, 0.012)

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        width, height = self._size
        near = np.flatnonzero(np.abs((time_s - self._middle_s) * self._velocities) < width)
        since_s = time_s - self._middle_s[near, None] + (0, self._exposure_s)
        turns = self._turns[near, None]
        paths = self._places[near, None] + self._velocities[near, None] * (
            since_s + 0.7j * np.sin(turns * since_s) / turns
        )
        lit = np.zeros((height // 2, width // 2), np.uint8)
        for index, path in zip(near, paths / 2, strict=True):
            start, end = ((round(point.real), round(point.imag)) for point in path)
            cv2.line(lit, start, end, 240 if self._moth[index] else 70, math.ceil(self._radii[index]))
        return cv2.add(picture, cv2.resize(cv2.blur(lit, (3, 3)), self._size))
