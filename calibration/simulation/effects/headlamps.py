"""The lights that vehicles bring: pools on the road, the lamps themselves, and their glare in the lens."""

from dataclasses import dataclass

import cv2
import numpy as np

from calibration.simulation.picture.layer import Field, Layer, Moment, Placed, Surface
from calibration.simulation.picture.lighting import GRID, grid
from calibration.simulation.picture.sprite import SUBPIXEL_BITS, fixed_point, mottle
from calibration.simulation.plan import Setting, between
from calibration.simulation.traffic.actor import Actor

# The beam is stored as seen from above, from the nose forwards.
BEAM_M, BEAM_PX_PER_M = (26, 16), 8
MARKER_PITCH_M = 2.6
BRAKING_BELOW_MPS = 1.0


@dataclass(frozen=True)
class _Fit:
    """One vehicle's lamps. Each of `side` is (metres behind the nose, height, radius, brightness)."""

    power: float
    height_m: float
    side: list[tuple[float, float, float, float]]


def _beam(rng: np.random.Generator) -> np.ndarray:
    """A dipped beam's light on the road: none under the bumper, most a few metres on, and a dim spill around it."""
    ahead_m = np.arange(BEAM_M[0] * BEAM_PX_PER_M) / BEAM_PX_PER_M
    aside_m = np.arange(BEAM_M[1] * BEAM_PX_PER_M)[:, None] / BEAM_PX_PER_M - BEAM_M[1] / 2
    onset_m, spread = rng.uniform(0.4, 2.0), rng.uniform(0.15, 0.4)
    along = (1 - np.exp(-((ahead_m / onset_m) ** 2))) / (1 + (ahead_m / 7) ** 2) * (1 - ahead_m / BEAM_M[0])
    width_m = 1.0 + spread * ahead_m
    across = np.exp(-((aside_m / width_m) ** 4)) + 0.1 * np.exp(-((aside_m / (2.2 * width_m)) ** 2))
    beam = along * across * (1 - np.abs(aside_m) / (BEAM_M[1] / 2))
    return (beam * np.exp(0.15 * mottle(rng, beam.shape, 8))).astype(np.float32)


class Headlamps(Layer):
    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._camera, self._plan = setting.optics.camera, setting.plan
        self._beam, self._power = _beam(rng), between(0.5, 3.5, strength)
        self._halo_m, self._bloom = between(0.05, 0.16, strength), between(0.05, 0.3, strength)
        self._halo_m *= 1 + 8 * setting.plan.fog_per_m
        self._fits = {actor: self._fit(actor, rng) for actor in setting.lane + setting.others if actor.model.wheels}

    @staticmethod
    def _fit(actor: Actor, rng: np.random.Generator) -> _Fit:
        model = actor.model
        height_m = rng.uniform(0.62, 0.9)
        side = [(0.1, height_m, 0.07, 1.0), (model.length_m - 0.06, rng.uniform(0.7, 1.0), 0.045, 0.12)]
        if model.wheels[0].diameter_m > 0.78 and rng.random() < 0.75:
            places_m = np.arange(rng.uniform(2, 3), model.length_m - 0.5, MARKER_PITCH_M).tolist()
            clear_m = [x_m for x_m in places_m if not any(start < x_m < end for start, end in model.couplings)]
            side += [(x_m, 1.16, 0.025, 0.03) for x_m in clear_m]
        # One in twenty drives unlit.
        return _Fit(rng.uniform(0.4, 1.5), height_m, side) if rng.random() > 0.05 else _Fit(0.0, height_m, [])

    def _lit(self, moment: Moment) -> list[tuple[Placed, _Fit]]:
        return [(placed, fit) for placed in moment.placed if (fit := self._fits.get(placed.actor)) and fit.power]

    def lamplight(self, surface: Surface, moment: Moment) -> Field:
        light: Field = 0.0
        for placed, fit in self._lit(moment):
            actor = placed.actor
            middle_m = actor.depth_m + actor.model.width_m / 2
            if surface.side_m is not None and (surface.side_m == actor.depth_m or abs(surface.side_m - middle_m) > 3):
                continue
            ahead = (surface.x_m - placed.nose_m) * (actor.heading * BEAM_PX_PER_M)
            if ahead.max() > 0:
                aside = (surface.depth_m + (BEAM_M[1] / 2 - middle_m)) * BEAM_PX_PER_M
                power = self._power * fit.power * placed.presence
                light = light + power * cv2.remap(self._beam, ahead, aside, cv2.INTER_LINEAR)
        return light * surface.kept(self._share) if isinstance(light, np.ndarray) else light

    def _share(self, surface: Surface) -> np.ndarray:
        """A beam stays low, and only grazes the side of the vehicle ahead."""
        return np.exp(-((surface.y_m / 1.1) ** 2)) * (1.0 if surface.side_m is None else 0.2)

    def beside(self, canvas: np.ndarray, placed: Placed, moment: Moment) -> None:
        camera, actor = self._camera, placed.actor
        if actor not in self._fits or placed.presence < 1:
            return
        half_blur_m = placed.speed_mps * self._plan.scenario.conditions.exposure_s / 2
        for x_m, y_m, depth_m, radius_m, _ in self._lamps(placed):
            ends = [(camera.column(x_m + way * half_blur_m, depth_m), camera.row(y_m, depth_m)) for way in (-1, 1)]
            start, end = fixed_point(np.array(ends)).tolist()
            thickness = max(1, round(2 * radius_m * camera.px_per_m(depth_m)))
            cv2.line(canvas, start, end, 255, thickness, shift=SUBPIXEL_BITS)

    def _lamps(self, placed: Placed) -> list[tuple[float, float, float, float, float]]:
        """(x, y, depth, radius, brightness) of those in or near the view. The far headlamp shows as it comes on."""
        actor, fit = placed.actor, self._fits[placed.actor]
        lamps = [(placed.x_m(behind_m), y_m, actor.depth_m, *rest) for behind_m, y_m, *rest in fit.side]
        if not lamps:
            return []
        if placed.speed_mps < BRAKING_BELOW_MPS:
            lamps[1] = (*lamps[1][:4], 0.5)
        # The sine of the angle by which the lamps point at the camera.
        facing = -actor.heading * placed.nose_m / np.hypot(placed.nose_m, actor.depth_m)
        lamps[0] = (*lamps[0][:4], 0.6 + 6 * max(facing, 0) ** 2)
        if facing > 0.1 and actor.model.width_m > 1:
            lamps.append((placed.nose_m, fit.height_m, actor.depth_m + actor.model.width_m - 0.3, 0.07, 6 * facing**2))
        width = self._camera.size[0]
        return [
            (x_m, y_m, depth_m, radius_m, brightness)
            for x_m, y_m, depth_m, radius_m, brightness in lamps
            if -0.3 * width < self._camera.column(x_m, depth_m) < 1.3 * width
        ]

    def glow(self, canvas: np.ndarray, moment: Moment) -> Field:
        camera, (columns, rows) = self._camera, grid(self._camera)
        # Whatever is burnt out blooms. That also gives the small lamps their halos, unless something hides them.
        burnt = cv2.threshold(
            cv2.resize(canvas, (2 * GRID[0], 2 * GRID[1]), interpolation=cv2.INTER_NEAREST), 250, 255, cv2.THRESH_BINARY
        )[1]
        glow = cv2.GaussianBlur(cv2.resize(burnt, GRID).astype(np.float32), (9, 9), 1.5) * (self._bloom / 255)
        for placed, fit in self._lit(moment):
            if self._plan.fog_per_m:
                glow += self._cone(placed, fit)
            for x_m, y_m, depth_m, _, brightness in self._lamps(placed):
                column, row = camera.column(x_m, depth_m), camera.row(y_m, depth_m)
                if brightness < 0.1 or self._hidden(column, placed, moment):
                    continue
                halo_px, power = (
                    self._halo_m * camera.px_per_m(depth_m),
                    float(brightness * fit.power * placed.presence),
                )
                across = ((columns - float(column)) / halo_px) ** 2 + 1
                spread = across + ((rows - float(row)) / halo_px) ** 2
                glow += power / (spread * cv2.sqrt(spread))
                if self._plan.wetness:
                    # A wet road draws each lamp out into a streak towards the camera.
                    below = np.clip((rows - camera.row(0, depth_m)) / (0.15 * camera.px_per_m(depth_m)), 0, 1)
                    glow += (0.5 * self._plan.wetness * power) * below / (across * across)
        return glow if glow.max() > 1e-4 else 0.0

    def _cone(self, placed: Placed, fit: _Fit) -> np.ndarray:
        """The beam itself, where fog or rain makes it visible."""
        camera, (columns, rows), depth_m = self._camera, grid(self._camera), placed.actor.depth_m + 0.5
        scale = camera.px_per_m(depth_m)
        ahead_m = np.maximum((columns - camera.column(placed.nose_m, depth_m)) * (placed.actor.heading / scale), 0)
        half_px = scale * (0.08 + 0.16 * ahead_m)
        along = np.minimum(ahead_m * 3, 1) / (1 + ahead_m) * (4 * self._plan.fog_per_m * fit.power * placed.presence)
        return along * np.exp(-(((rows - camera.row(fit.height_m - 0.05, depth_m)) / half_px) ** 2))

    def _hidden(self, column: float, owner: Placed, moment: Moment) -> bool:
        for placed in moment.placed:
            actor = placed.actor
            if actor.depth_m < owner.actor.depth_m - 1.5 and actor.model.wheels:
                ends = [self._camera.column(placed.x_m(x_m), actor.depth_m) for x_m in (0, actor.model.length_m)]
                if min(ends) < column < max(ends):
                    return True
        return False


class Glare(Layer):
    """Full beams that shine into the housing: a veil that swells as each vehicle comes on, and ends as it passes."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._camera = setting.optics.camera
        self._powers = {
            actor: between(0.06, 0.3, strength) * rng.uniform(0.3, 1)
            for actor in setting.lane + setting.others
            if actor.model.wheels
        }
        self._smears = np.exp(0.25 * mottle(rng, GRID[::-1], 12))

    def glow(self, canvas: np.ndarray, moment: Moment) -> Field:
        camera, (columns, rows) = self._camera, grid(self._camera)
        glow: Field = 0.0
        for placed in moment.placed:
            actor, reach_m = placed.actor, camera.reach_m(placed.actor.depth_m)
            before = -actor.heading * (placed.nose_m - actor.line_m) / reach_m
            if actor in self._powers and before > -0.3:
                power = self._powers[actor] * placed.presence * min(before + 0.3, 1.0)
                column, row = camera.column(placed.nose_m, actor.depth_m), camera.row(0.75, actor.depth_m)
                across, down = (columns - column) / camera.size[0], (rows - row) / camera.size[0]
                # The second term is the level streak that wiper marks and scratches give.
                shape = 1 / (1 + 90 * across**2 + 90 * down**2) + 0.4 / (1 + 4 * across**2 + 12000 * down**2)
                glow = glow + power * shape * self._smears
        return glow
