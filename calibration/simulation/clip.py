"""A seeded scenario turned into frames and their truth."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from calibration.datasets.photo import Photo
from calibration.simulation.camera import MOUNTINGS, Mounting
from calibration.simulation.picture.sensor import Pole, Sensor
from calibration.simulation.picture.stage import Stage
from calibration.simulation.scenarios import SCENARIOS, Scenario
from calibration.simulation.traffic import bystanders
from calibration.simulation.traffic.lane import Lane
from calibration.simulation.traffic.shutter import shutter
from calibration.simulation.traffic.truth import lane_truth
from calibration.simulation.vehicles.cutouts import photo_vehicles
from calibration.simulation.vehicles.fleet import make_vehicle
from calibration.simulation.vehicles.model import Model
from calibration.simulation.vehicles.parts import pick
from core.errors import InputError
from core.frame import Frame

T = TypeVar("T")
LEAD_OUT_S = 0.8
SIDE_RANGE_PX = (64, 4096)
FPS_RANGE = (1, 240)


class WheelInPicture(NamedTuple):
    x: float
    y: float
    diameter: float


class Simulation:
    """One clip. It holds the plan of the traffic; pictures are made only as they are asked for."""

    def __init__(
        self,
        scenario: Scenario,
        seed: int,
        models: Sequence[Model],
        mounting: Mounting,
        size: tuple[int, int],
        fps: float,
    ) -> None:
        self.fps, self.size = fps, size
        self._scenario, self._seed, self._mounting = scenario, seed, mounting
        self._camera = camera = mounting.camera(size)
        rng = _stream(seed, "traffic")
        heading = scenario.heading or pick(rng, [-1, 1])
        self._lane = Lane(rng, scenario, mounting, camera, fps).drive(models, heading)
        duration_s = max(actor.motion.end_s for actor in self._lane) + LEAD_OUT_S
        self._others = bystanders.far_lane(rng, mounting, camera, duration_s) if scenario.far_lane else []
        self._others += bystanders.pedestrians(rng, mounting, camera, duration_s) if scenario.pedestrians else []
        self._parked = bystanders.parked_cars(rng, mounting, camera) if scenario.parked_cars else []
        self._shutter = shutter(rng, duration_s, fps, scenario.losses_per_s, scenario.uneven_frames)
        self._pole = Pole(rng, size, scenario.conditions.shake)
        self.frame_count = len(self._shutter.stamps_s)
        self.truth: dict[str, Any] = lane_truth(self._lane, heading, camera, self._shutter)

    def frames(self) -> Iterator[Frame]:
        """The same frames on every call."""
        rng, conditions = _stream(self._seed, "picture"), self._scenario.conditions
        stage = Stage(rng, self._camera, self._mounting.lane_middle_m, self._parked, self._lane + self._others)
        sensor = Sensor(rng, conditions, self._pole, stage.empty)
        picture, last_s = stage.empty, math.nan
        for stamp_s, taken_s in zip(self._shutter.stamps_s, self._shutter.taken_s, strict=True):
            if taken_s != last_s:
                picture, last_s = sensor.expose(stage.scene(taken_s, conditions.exposure_s), taken_s), taken_s
            yield Frame(picture, float(stamp_s))

    def wheels_at(self, frame_index: int) -> list[WheelInPicture]:
        """The lane's near-side wheels, raised ones included, whose centre is in that frame of `frames()`."""
        camera, time_s = self._camera, self._shutter.taken_s[frame_index]
        sway = self._pole.displacement(time_s)
        wheels = []
        for actor in (actor for actor in self._lane if actor.present(time_s)):
            for wheel in actor.model.wheels:
                column = camera.column(actor.nose_m(time_s) - actor.heading * wheel.x_m, actor.depth_m)
                x, y = (sway @ (column, camera.row(wheel.centre_m, actor.depth_m), 1)).tolist()
                if 0 <= x < self.size[0] and 0 <= y < self.size[1]:
                    wheels.append(WheelInPicture(x, y, wheel.diameter_m * camera.px_per_m(actor.depth_m)))
        return wheels


def simulate(
    scenario: str | Scenario,
    seed: int,
    vehicles: int | None = None,
    mounting: str | None = None,
    photos: Sequence[Photo] = (),
    size: tuple[int, int] | None = None,
    fps: float | None = None,
) -> Simulation:
    """Options left out are the scenario's own. With `photos`, the lane's vehicles are cut from them."""
    if isinstance(scenario, str):
        scenario = _named("scenario", scenario, SCENARIOS)
    mount = _named("mounting", scenario.mounting if mounting is None else mounting, MOUNTINGS)
    count = scenario.vehicles if vehicles is None else vehicles
    size = size or scenario.size or mount.size
    fps = (scenario.fps or mount.fps) if fps is None else fps
    _check(seed, count, size, fps)
    rng = _stream(seed, "vehicles")
    models = photo_vehicles(rng, photos, count) if photos else _drawn(rng, scenario, count)
    return Simulation(scenario, seed, models, mount, size, fps)


def _stream(seed: int, purpose: str) -> np.random.Generator:
    """Separate streams, so that a seed gives the same vehicles under every mounting."""
    return np.random.default_rng([seed, *purpose.encode()])


def _drawn(rng: np.random.Generator, scenario: Scenario, count: int) -> list[Model]:
    kinds = scenario.kinds
    return [
        make_vehicle(rng, kinds[index % len(kinds)] if scenario.kinds_in_order else pick(rng, kinds), scenario.fittings)
        for index in range(count)
    ]


def _named(what: str, name: str, table: Mapping[str, T]) -> T:
    if name not in table:
        raise InputError(f"unknown {what} {name!r}: choose from {', '.join(table)}")
    return table[name]


def _check(seed: int, count: int, size: tuple[int, int], fps: float) -> None:
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    if count < 1:
        raise InputError(f"the number of vehicles must be 1 or more, not {count}")
    low, high = SIDE_RANGE_PX
    if not all(low <= side <= high for side in size):
        raise InputError(f"each side of the picture must be {low} to {high} px, not {size[0]}x{size[1]}")
    if not FPS_RANGE[0] <= fps <= FPS_RANGE[1]:
        raise InputError(f"the frame rate must be {FPS_RANGE[0]} to {FPS_RANGE[1]} fps, not {fps:g}")
