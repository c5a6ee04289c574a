"""Sightings of a vehicle that is only a list of wheels on a box, so that the counter runs without pictures."""

from dataclasses import dataclass

import numpy as np

from core.counting.counter import Counter
from core.counting.sighting import Sighting
from core.detection.merge import Wheel
from tests.lanes import SIDE_LANE

PX_PER_M, GROUND_PX, COLUMNS, PERIOD_S = 100, 330, 40, 0.04
X_PX = (np.arange(COLUMNS) + 0.5) * 640 / COLUMNS


@dataclass
class Truck:
    """Axles are metres behind the nose. `lifts_m` and `scores` are by the axle's index."""

    axles_m: list[float]
    lifts_m: dict[int, float] | None = None
    scores: dict[int, float] | None = None
    tail_m: float = 1.5

    @property
    def length_m(self):
        return self.axles_m[-1] + self.tail_m


def sightings(truck, noses_m, kept=None, jitter_px=0.0, seed=0, presence=None):
    """`noses_m` is how far the nose is past the line in each frame. Only the frames `kept` are seen."""
    rng, last_m, held = np.random.default_rng(seed), noses_m[0], np.zeros(COLUMNS, bool)
    for index, nose_m in enumerate(noses_m):
        if kept is not None and not kept[index]:
            continue
        before, body = (
            ((m - (X_PX - 320) / PX_PER_M) > 0) & (m - (X_PX - 320) / PX_PER_M < truck.length_m)
            for m in (last_m, nose_m)
        )
        step_px, last_m = (nose_m - last_m) * PX_PER_M, nose_m
        held = body & (held | bool(step_px))
        measurable = (before & body).any() and abs(step_px) < 440
        steps = np.full(COLUMNS // 2, step_px + rng.normal(0, jitter_px) if measurable and step_px else np.nan)
        wheels = [
            Wheel(
                x + rng.normal(0, jitter_px),
                GROUND_PX - 50 - (truck.lifts_m or {}).get(number, 0) * PX_PER_M + rng.normal(0, jitter_px / 2),
                100,
                (truck.scores or {}).get(number, 10),
            )
            for number, axle_m in enumerate(truck.axles_m)
            if 35 < (x := 320 + (nose_m - axle_m) * PX_PER_M) < 605
        ]
        changed, pace = (before | body) & bool(step_px), np.zeros(COLUMNS // 2, int)
        loop = None if presence is None else presence(nose_m)
        yield Sighting(
            index * PERIOD_S, 640, 3 * body.astype(np.float32), body, changed, steps, held, pace, wheels, presence=loop
        )


def drive(stops_m, speed_mps, waits=None):
    """Nose positions from far before the line through each stop, speeding up and braking at 3 m/s²."""
    noses_m = [-4.0] * 25
    for number, stop_m in enumerate(stops_m):
        start_m, heading = noses_m[-1], np.sign(stop_m - noses_m[-1])
        while (left_m := (stop_m - noses_m[-1]) * heading) > 0:
            done_m = abs(noses_m[-1] - start_m) if number else 1e9
            limit_m = min(done_m, left_m if number < len(stops_m) - 1 else 1e9)
            noses_m.append(noses_m[-1] + heading * min(speed_mps, 0.2 + np.sqrt(6 * limit_m)) * PERIOD_S)
        noses_m += [noses_m[-1]] * (waits[number] if waits else 12)
    return noses_m


def events_of(seen, counter=None):
    counter = counter or Counter(SIDE_LANE)
    return [event for sighting in seen for event in counter.step(sighting)] + counter.finish()
