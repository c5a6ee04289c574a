"""The kinds of vehicle, put together from their units."""

from dataclasses import dataclass

import numpy as np

from calibration.simulation.vehicles import heavy, light
from calibration.simulation.vehicles.model import Model
from calibration.simulation.vehicles.parts import pick
from calibration.simulation.vehicles.truck_parts import LOADS, add_hoses
from core.errors import InputError

TRUCKS = ("rigid", "semi-trailer", "drawbar", "b-double")
KINDS = ("motorcycle", "car", "van", "car-trailer", "car-caravan", "bus", *TRUCKS)


@dataclass(frozen=True)
class Fittings:
    """What trucks carry. The shares are of trucks with spares and round tanks, and of axle groups with one lifted."""

    loads: tuple[str, ...] = LOADS
    decoy_share: float = 0.1
    raised_share: float = 0.1
    hose_share: float = 0.2


def make_vehicle(rng: np.random.Generator, kind: str, fittings: Fittings) -> Model:
    if kind not in KINDS:
        raise InputError(f"unknown kind of vehicle {kind!r}: choose from {', '.join(KINDS)}")
    model = _truck(rng, kind, fittings) if kind in TRUCKS else _other(rng, kind)
    if kind == "van" and rng.random() < fittings.decoy_share:
        light.add_side_spare(model, rng)
    model.kind = kind
    return model


def _other(rng: np.random.Generator, kind: str) -> Model:
    model = {"motorcycle": light.motorcycle, "van": light.van, "bus": heavy.bus}.get(kind, light.car)(rng)
    if kind in ("car-trailer", "car-caravan"):
        model.tow(light.light_trailer(rng, caravan=kind == "car-caravan"), model.length_m)
    return model


def _truck(rng: np.random.Generator, kind: str, fittings: Fittings) -> Model:
    diameter_m = rng.uniform(0.78 if kind == "rigid" else 0.95, 1.08)
    decoys = rng.random() < fittings.decoy_share
    build = heavy.Build(rng, diameter_m, pick(rng, fittings.loads), decoys, fittings.raised_share)
    if kind == "rigid":
        model = heavy.rigid(build, pick(rng, [2, 2, 3, 3, 4]))
    elif kind == "semi-trailer":
        model = heavy.semi_trailer(build, pick(rng, [1, 2]), (pick(rng, [1, 2, 2, 3, 3, 3]),))
    elif kind == "b-double":
        model = heavy.semi_trailer(build, 2, pick(rng, [(2, 2), (3, 2), (3, 3)]))
    else:
        model = heavy.rigid(build, pick(rng, [2, 3, 3]))
        model.tow(heavy.drawbar_trailer(build, pick(rng, [(2,), (1, 1), (1, 2), (2, 2)])), model.length_m)
    if rng.random() < fittings.hose_share:
        add_hoses(model, rng)
    return model
