"""What the sun does to a lane: long shadows, shade that moves or stands, and flare in the lens."""

import math

import cv2
import numpy as np

from calibration.simulation.picture.layer import Field, Layer, Moment, Surface
from calibration.simulation.picture.lighting import GRID, grid
from calibration.simulation.picture.scenery import VERGE_M
from calibration.simulation.picture.shadow import Sun
from calibration.simulation.picture.sprite import mottle
from calibration.simulation.plan import Plan, Setting, between
from calibration.simulation.vehicles.parts import pick

LEAF_PX = 6  # The size of a fleck of sun in the stored pattern


def low_sun(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    """Mostly along the lane, where the shadows fill the gaps; else from behind the traffic, or behind the camera."""
    reach_m, bearing = between(4, 14, strength), rng.normal(0, 0.35) if rng.random() < 0.6 else rng.uniform(-1.5, 1)
    along_m = pick(rng, [-1, 1]) * reach_m * math.cos(bearing)
    plan.sun = Sun(along_m, reach_m * math.sin(bearing), rng.uniform(0.45, 0.75), low=True)


def clouds(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.worsen(cloud=between(0.2, 0.6, strength))


def sway(rng: np.random.Generator, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Rates in radians a second and phases, for `count` things that move in the wind. See `swayed`."""
    return 2 * np.pi * rng.uniform(0.2, 1.6, (count, 3)), rng.uniform(0, 2 * np.pi, (count, 3))


def swayed(rates_and_phases: tuple[np.ndarray, np.ndarray], time_s: float) -> list[float]:
    """How far each has moved, from -1 to 1."""
    rates, phases = rates_and_phases
    return (np.sin(rates * time_s + phases).sum(axis=1) / 3).tolist()


class Sidelight(Layer):
    """A low sun burns the sides that face it, and leaves the others with the sky's light alone."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        sun = setting.plan.sun
        assert sun is not None
        facing = sun.across_m / math.hypot(sun.along_m, sun.across_m)
        self._share = rng.uniform(0.25, 0.6) + 1.6 * max(facing, 0)

    def shade(self, surface: Surface, moment: Moment) -> Field:
        return 1.0 if surface.side_m is None else self._share


class _Overhead(Layer):
    """Shade that is cast from above, so that one pattern falls on the road and climbs the vehicles."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._slant = rng.uniform(-0.8, 0.8), rng.uniform(0.5, 1.2)
        self._darkest = between(0.45, 0.1, strength)

    def _along_m(self, surface: Surface) -> np.ndarray:
        return surface.x_m + self._slant[0] * surface.y_m

    def _across_m(self, surface: Surface) -> np.ndarray:
        return surface.depth_m + self._slant[1] * surface.y_m


class Dapple(_Overhead):
    """Two tiers of leaves that sway apart, so flecks of sun open and close as well as move."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        super().__init__(setting, rng, strength)
        self._px_per_m, self._sway_m = LEAF_PX / rng.uniform(0.25, 0.7), between(0.1, 0.5, strength)
        self._tiers = [mottle(rng, (384, 384), LEAF_PX) + 0.7 * mottle(rng, (384, 384), 5 * LEAF_PX) for _ in range(2)]
        self._edge_m = setting.plan.mounting.lane_middle_m + VERGE_M + 2
        self._sway, self._openness = sway(rng, 4), rng.uniform(-0.3, 0.7)

    def shade(self, surface: Surface, moment: Moment) -> Field:
        columns, rows = surface.kept(self._columns), surface.kept(self._rows)
        moves = [self._sway_m * self._px_per_m * each for each in swayed(self._sway, moment.time_s)]
        upper, lower = (
            cv2.remap(tier, columns + dx, rows + dy, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
            for tier, dx, dy in zip(self._tiers, moves[:2], moves[2:], strict=True)
        )
        return 1 + surface.kept(self._overhung) * (
            np.clip((upper + lower) * 0.7 + self._openness, self._darkest, 1.25) - 1
        )

    def _overhung(self, surface: Surface) -> np.ndarray:
        return np.clip((self._edge_m - surface.depth_m) / 2, 0, 1)

    def _columns(self, surface: Surface) -> np.ndarray:
        return 192 + self._along_m(surface) * self._px_per_m

    def _rows(self, surface: Surface) -> np.ndarray:
        return self._across_m(surface) * self._px_per_m


class Canopy(_Overhead):
    """The hard shadows of a roof's edge and of its pillars, through which the vehicles drive."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        super().__init__(setting, rng, strength)
        mounting = setting.plan.mounting
        line_m = setting.optics.camera.slant * mounting.distance_m
        self._lane_m, self._skew = mounting.distance_m, rng.uniform(-0.6, 0.6)
        edge_m, *pillars_m = (line_m + mounting.view_m * rng.uniform(-0.4, 0.4, 3)).tolist()
        # Each band is its middle and half its width.
        self._bands_m = [(edge_m + pick(rng, [-6, 6]), 6.0), *((x_m, rng.uniform(0.08, 0.3)) for x_m in pillars_m)]

    def shade(self, surface: Surface, moment: Moment) -> Field:
        return surface.kept(self._shade)

    def _shade(self, surface: Surface) -> np.ndarray:
        across_m = self._across_m(surface) - self._lane_m
        along_m = self._along_m(surface) + self._skew * across_m
        inside_m = np.max([half_m - np.abs(along_m - x_m) for x_m, half_m in self._bands_m], axis=0)
        shaded = np.clip(np.minimum(inside_m, 8 - across_m) / 0.08 + 0.5, 0, 1)
        return 1.4 + (self._darkest - 1.4) * shaded


class Flare(Layer):
    """The sun near the top of the picture, with rays, ghosts and a veil. A tall vehicle puts it out as it passes."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._camera = camera = setting.optics.camera
        (width, height), (columns, rows) = camera.size, grid(camera)
        self._sun = complex(
            rng.uniform(0.05, 0.95) * width, min(camera.horizon_row, 0.2 * height) - rng.uniform(0, 0.2) * height
        )
        off = (columns + 1j * rows - self._sun) / width
        rays = 1 + 0.4 * np.cos(rng.integers(5, 10) * np.angle(off) + rng.uniform(0, 6))
        glow = 0.04 + 1.2 * rays / (1 + (np.abs(off) / 0.09) ** 2)
        for share in rng.uniform(0.5, 1.9, 4):
            ghost = share * (complex(width, height) / 2 - self._sun) / width
            glow += rng.uniform(0.04, 0.16) * np.clip((rng.uniform(0.02, 0.08) - np.abs(off - ghost)) / 0.012, 0, 1)
        self._glow = (between(0.3, 1.3, strength) * glow * np.exp(0.1 * mottle(rng, GRID[::-1], 10))).astype(np.float32)
        self._heights_m = {actor: actor.model.height_m() for actor in setting.lane + setting.others}

    def glow(self, canvas: np.ndarray, moment: Moment) -> Field:
        camera, shown = self._camera, 1.0
        for placed in moment.placed:
            actor = placed.actor
            if camera.row(self._heights_m.get(actor, 0), actor.depth_m) < self._sun.imag:
                x_m = (self._sun.real - camera.axis_column) / camera.px_per_m(actor.depth_m)
                outside_m = abs(x_m - placed.x_m(actor.model.length_m / 2)) - actor.model.length_m / 2
                shown = min(shown, max(outside_m / 0.15, 0.1))
        return shown * self._glow
