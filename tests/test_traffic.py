"""A slice of the simulated traffic on which the counter is accepted. `make acceptance` runs all of it."""

from dataclasses import replace

import pytest

from benchmarks.traffic import DRAWN, SUNLIT, counted, plan
from calibration.datasets.public import load_public
from calibration.evaluation.vehicles import UNFLAGGED_ERRORS, Outcome
from lane_app.settings import load_model

SLICE = {(trial.scenario, trial.source): trial for trial in reversed(list(plan())) if trial.scenario != "long-stop"}


def check(trial, photos=()):
    pairings = counted(replace(trial, vehicles=min(trial.vehicles, 3)), load_model(), photos)
    assert [each for each in pairings if each.outcome in UNFLAGGED_ERRORS] == []
    if not trial.is_extra:
        assert [
            each
            for each in pairings
            if each.outcome != Outcome.RIGHT and not each.truth["allowed_flags"] + each.truth["flags"]
        ] == []
    for each in pairings:
        assert set(each.truth["flags"]) <= set(each.vehicle.flags)
    return pairings


@pytest.mark.parametrize("scenario", [scenario for scenario, source in SLICE if source == DRAWN])
def test_drawn_vehicles(scenario):
    for each in check(SLICE[scenario, DRAWN]):
        if scenario == "raised-axles":
            high = {position for position, lift_m in enumerate(each.truth["lifts_m"], 1) if lift_m >= 0.1}
            assert high <= set(each.vehicle.raised_positions) <= set(each.truth["raised_positions"])
        if scenario == "heights":
            measures = each.vehicle.measures
            assert [it.value for it in measures.spacings_m] == pytest.approx(each.truth["spacings_m"], rel=0.05)
            assert measures.speed_mps.value == pytest.approx(each.truth["speed_mps"], rel=0.05)
            assert measures.height_m is None or measures.height_m.value == pytest.approx(
                each.truth["height_m"], abs=0.2
            )


@pytest.mark.parametrize("scenario", ["free-flow", "fast", "queue", "dusk", "roll-back"])
def test_vehicles_cut_from_photos(shared_data, scenario):
    check(
        SLICE[scenario, SUNLIT], [photo for photo in load_public(shared_data).test if photo.set_name == "trucks-park"]
    )
