"""The lane's own lights after dark: lamps, the camera's infrared, and a beacon."""

import math

import cv2
import numpy as np

from calibration.simulation.picture.layer import Field, Layer, Moment, Surface
from calibration.simulation.picture.lighting import GRID, grid
from calibration.simulation.picture.scenery import VERGE_M
from calibration.simulation.picture.sprite import mottle
from calibration.simulation.plan import Plan, Setting, between


def darken(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    """The less light there is, the more gain the camera needs, and the longer it exposes."""
    plan.daylight = min(plan.daylight, 0.03 * 0.04**strength)
    plan.worsen(
        noise=between(2.5, 8, strength) * rng.uniform(0.7, 1.1),
        grain_px=rng.uniform(0.3, 0.9),
        exposure_s=between(0.003, 0.008, strength),
        auto_exposure=rng.uniform(0.1, 0.5),
    )


def darken_for_infrared(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    darken(plan, rng, strength)
    plan.shadow_share = 0.0  # The light comes from beside the lens, so its shadows hide behind what casts them.


def twilight(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.daylight = min(plan.daylight, between(0.3, 0.06, strength))
    plan.shadow_share = min(plan.shadow_share, 0.4)
    plan.worsen(noise=between(2.5, 5, strength), exposure_s=0.005)


def slow_shutter(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.worsen(exposure_s=between(1 / 100, 1 / 30, strength))


class Lamps(Layer):
    """One to three lamps on posts, and far lights behind the roadside."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        camera, mounting = setting.optics.camera, setting.plan.mounting
        line_m, reach_m = camera.slant * mounting.distance_m, max(mounting.view_m / 2, 2.5)
        # The first stands on the camera's side, or nobody could see the wheels.
        self._lamps = [
            (line_m + rng.uniform(-1, 1) * reach_m, rng.uniform(2.5, 7), mounting.distance_m - rng.uniform(1.5, 4), 1.0)
        ]
        for _ in range(rng.integers(3)):
            depth_m = mounting.distance_m + rng.uniform(-3, 9)
            self._lamps.append(
                (line_m + rng.uniform(-3, 3) * reach_m, rng.uniform(4, 9), depth_m, rng.uniform(0.2, 1.5))
            )
        hub = Surface(np.array(line_m), np.array(0.5), np.array(mounting.distance_m), mounting.distance_m)
        self._power = 1.0
        self._power = 0.75 * 0.2**strength / float(self._light(hub))
        self._far_lights = np.zeros(camera.size[::-1], np.uint8)
        foot_row, scale = camera.row(0.9, mounting.lane_middle_m + VERGE_M), camera.size[0] / 640
        for _ in range(rng.integers(12)):
            centre = int(rng.uniform(0, camera.size[0])), int(foot_row * rng.uniform(0.2, 1))
            cv2.circle(self._far_lights, centre, round(rng.uniform(1, 5) * scale), rng.uniform(120, 255), cv2.FILLED)
        halo = cv2.resize(
            cv2.GaussianBlur(cv2.resize(self._far_lights, None, None, 0.25, 0.25, cv2.INTER_AREA), (0, 0), 2.5 * scale),
            camera.size,
        )
        self._far_lights = cv2.addWeighted(cv2.GaussianBlur(self._far_lights, (0, 0), scale), 1.2, halo, 2, 0)

    def lamplight(self, surface: Surface, moment: Moment) -> Field:
        return surface.kept(self._light)

    def behind(self, canvas: np.ndarray, moment: Moment) -> None:
        cv2.max(canvas, self._far_lights, dst=canvas)

    def _light(self, surface: Surface) -> np.ndarray:
        """By the inverse square and the cosine, with some light from all around for what faces away."""
        light = np.zeros_like(surface.x_m)
        for x_m, y_m, depth_m, power in self._lamps:
            down_m, away_m = y_m - surface.y_m, surface.depth_m - depth_m
            range_m = np.sqrt((surface.x_m - x_m) ** 2 + down_m**2 + away_m**2 + 0.5)
            on_road = (surface.y_m < 0.01) & (surface.side_m is None)
            facing = np.maximum(np.where(on_road, down_m, away_m) / range_m, 0) + 0.08
            light += power * facing * np.clip(0.5 + down_m / range_m, 0.1, 1) / range_m**2
        return self._power * light


class Infrared(Layer):
    """A lamp beside the lens: a hot spot, a steep fall with distance, and a black roadside."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        camera, mounting = setting.optics.camera, setting.plan.mounting
        self._camera, self._lane_m = camera, mounting.distance_m + 0.4
        self._power = rng.uniform(0.8, 2.2) * between(1, 0.45, strength)
        columns, rows = grid(camera)
        aim_row = camera.row(rng.uniform(0.4, 1.2), mounting.distance_m)
        width_px = mounting.view_m * camera.px_per_m(mounting.distance_m) * between(0.7, 0.28, strength)
        off = (columns - camera.line_column - rng.uniform(-0.2, 0.2) * width_px) ** 2 + (rows - aim_row) ** 2
        self._beam = (0.05 + np.exp(-off / width_px**2)) * np.exp(0.06 * mottle(rng, GRID[::-1], 14))
        self._road_share = rng.uniform(0.15, 0.6) * (1 - 0.7 * setting.plan.wetness)

    def lamplight(self, surface: Surface, moment: Moment) -> Field:
        return surface.kept(self._light)

    def _light(self, surface: Surface) -> np.ndarray:
        # The road is met at a glancing angle, and sends little back.
        share = self._road_share if surface.side_m is None else 1.0
        return self._power * share * self._beam * (self._lane_m / surface.depth_m) ** 2


class ModeSwitch(Infrared):
    """The camera hunts between its day and night modes. Its filter swings past, and its exposure starts afresh."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        super().__init__(setting, rng, strength)
        count = math.ceil(setting.duration_s / 4) + 1
        self._switches_s = np.r_[-10.0, rng.uniform(1.5, 5) + np.cumsum(np.r_[0, rng.uniform(4, 10, count)])]
        self._starts_by_day = bool(rng.integers(2))
        self._blind_s, self._overshoot = rng.uniform(0.04, 0.16), between(1.5, 4, strength)

    def _state(self, time_s: float) -> tuple[bool, float]:
        """Whether it is in its night mode, and for how long it has been in this mode."""
        index = int(np.searchsorted(self._switches_s, time_s, "right")) - 1
        return index % 2 == self._starts_by_day, time_s - self._switches_s[index]

    def shade(self, surface: Surface, moment: Moment) -> Field:
        return 0.4 if self._state(moment.time_s)[0] else 1.0

    def lamplight(self, surface: Surface, moment: Moment) -> Field:
        return super().lamplight(surface, moment) if self._state(moment.time_s)[0] else 0.0

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        night, since_s = self._state(time_s)
        if since_s < self._blind_s:
            return cv2.convertScaleAbs(cv2.blur(picture, (9, 9)), alpha=0.3)
        if since_s > 2:
            return picture
        return cv2.convertScaleAbs(picture, alpha=self._overshoot ** ((1 if night else -1) * math.exp(-since_s / 0.35)))


class Beacon(Layer):
    """A warning light near the lane, which either flashes or turns."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        mounting = setting.plan.mounting
        self._x_m = setting.optics.camera.slant * mounting.distance_m + rng.uniform(-0.7, 0.7) * mounting.view_m
        self._depth_m, self._power = mounting.distance_m - rng.uniform(0.5, 2), between(1.5, 12, strength)
        self._rate_hz, self._turns = rng.uniform(0.8, 3), rng.random() < 0.5

    def lamplight(self, surface: Surface, moment: Moment) -> Field:
        phase = moment.time_s * self._rate_hz % 1
        if self._turns:
            return surface.kept(self._light) * np.exp(
                6 * (np.cos(surface.kept(self._bearing) - 2 * math.pi * phase) - 1)
            )
        return surface.kept(self._light) if phase < 0.25 else 0.0

    def _light(self, surface: Surface) -> np.ndarray:
        return self._power / (
            (surface.x_m - self._x_m) ** 2 + (surface.y_m - 2) ** 2 + (surface.depth_m - self._depth_m) ** 2 + 2
        )

    def _bearing(self, surface: Surface) -> np.ndarray:
        return np.arctan2(surface.x_m - self._x_m, surface.depth_m - self._depth_m)
