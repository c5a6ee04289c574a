"""What belongs to a site by day and by night: how its camera is set up, and what stands in the way."""

from dataclasses import replace

import numpy as np

from calibration.simulation.plan import Plan, between
from calibration.simulation.vehicles.parts import pick

# A recorder's 1080N mode halves the width, and 960H stretches it.
WIDTH_SHARES = (0.5, 0.5, 0.75, 1.25, 1.5)
LEAST_DISTANCE_M = 1.4


def oblique(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.lens = replace(plan.lens, yaw_deg=pick(rng, [-1, 1]) * between(10, 45, strength))


def tilted(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.lens = replace(plan.lens, roll_deg=pick(rng, [-1, 1]) * between(1, 6, strength))


def wide_lens(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    """The camera stands nearer and lower, and sees as much of the lane."""
    mounting = plan.mounting
    share = max(between(0.85, 0.55, strength), LEAST_DISTANCE_M / mounting.distance_m)
    height_m = max(mounting.height_m * share, min(mounting.height_m, 1.0))
    plan.mounting = replace(mounting, distance_m=mounting.distance_m * share, height_m=height_m)
    plan.lens = replace(plan.lens, barrel=between(0.06, 0.22, strength))


def odd_pixels(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.lens = replace(plan.lens, width_share=pick(rng, WIDTH_SHARES))
