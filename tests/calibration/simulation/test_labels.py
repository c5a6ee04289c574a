"""Wheels, columns and the lane file agree with the picture, however the view is warped."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.simulation.camera import MOUNTINGS
from calibration.simulation.clip import BODY, COUPLING, simulate
from calibration.simulation.optics import Lens, Optics
from calibration.simulation.picture.sensor import Conditions
from calibration.simulation.scenarios import SCENARIOS, Scenario

CLEAN = Conditions(exposure_s=0, noise=0, auto_exposure=0)
VIEWS = [{}, {"oblique": 1}, {"wide-lens": 1, "odd-pixels": 1}, {"oblique": 0.5, "tilted": 1, "wide-lens": 0.5}]


@pytest.mark.parametrize("lens", [Lens(45), Lens(-30, 5), Lens(20, -3, 0.2, 0.5), Lens(width_share=1.5)])
def test_a_point_is_projected_to_where_the_warp_takes_it(lens):
    optics, depth_m = Optics(MOUNTINGS["side"], (320, 180), lens), 5.5
    camera = optics.camera
    for x_m, y_m in [(camera.slant * depth_m + aside_m, y_m) for aside_m, y_m in [(0, 0.45), (-1.5, 1.5), (1.5, 0.3)]]:
        rows, columns = np.indices(camera.size[::-1])
        spot = np.exp(-((columns - camera.column(x_m, depth_m)) ** 2 + (rows - camera.row(y_m, depth_m)) ** 2) / 8)
        moments = cv2.moments(optics.picture((255 * spot).astype(np.uint8)))
        seen = moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]
        assert optics.project(np.array([x_m]), np.array([y_m]), depth_m)[0] == pytest.approx(seen, abs=0.3)


@pytest.mark.parametrize("effects", VIEWS)
@pytest.mark.parametrize("heading", [-1, 1])
def test_the_counting_line_is_the_middle_column(effects, heading):
    clip = simulate(
        replace(SCENARIOS["free-flow"], heading=heading, speed_kmh=(10, 10)), 2, 3, fps=240, effects=effects
    )
    middle = clip.size[0] // 2
    for each in clip.truth["vehicles"]:
        for time_s in each["axle_times_s"]:
            assert min(abs(wheel.x - middle) for wheel in clip.wheels_at(round(time_s * clip.fps))) < 3.5
        around_s = [each["start_s"] - 0.02, each["start_s"] + 0.02, each["end_s"] - 0.02, each["end_s"] + 0.02]
        assert [clip.columns_at(round(time_s * clip.fps))[middle] for time_s in around_s] == [0, BODY, BODY, 0]


@pytest.mark.parametrize("effects", VIEWS)
def test_the_body_ends_in_the_picture_where_its_columns_end(effects):
    """Of the two ends, the one that turns from the camera shows no face."""
    scenario = Scenario("", kinds=("bus",), speed_kmh=(15, 15), conditions=CLEAN)
    clip = simulate(scenario, 5, vehicles=1, size=(320, 180), effects=effects | {"fog": 1, "infrared": 1})
    lit = simulate(scenario, 5, vehicles=1, size=(320, 180), effects=effects)
    (bus,), empty, errors = lit.truth["vehicles"], next(lit.frames()).luma, []
    for time_s in (bus["start_s"] + 0.1, bus["end_s"] - 0.1):
        index = round(time_s * lit.fps)
        assert np.array_equal(clip.columns_at(index), lit.columns_at(index))
        (end,) = np.flatnonzero(np.diff(lit.columns_at(index)))
        # Above the horizon no shadow falls.
        changed = np.flatnonzero((next(lit.frames(index)).luma != empty)[55:75].any(axis=0))
        errors.append(np.abs(changed[[0, -1]] - end).min())
    assert min(errors) <= (9 if "tilted" in effects else 4)


@pytest.mark.parametrize(
    ("kind", "pattern"), [("semi-trailer", [0, 2, 0]), ("drawbar", [0, 2, 1, 2, 0]), ("car-caravan", [0, 2, 1, 2, 0])]
)
def test_only_a_drawbar_is_a_coupling_and_bystanders_are_nothing(kind, pattern):
    clip = simulate(Scenario("", kinds=(kind,), speed_kmh=(15, 15)), 1, 1, effects=("walkers", "next-lane-queue"))
    line = np.array([clip.columns_at(index)[320] for index in range(clip.frame_count)])
    assert line[np.r_[0, np.flatnonzero(np.diff(line)) + 1]].tolist() == pattern
    assert np.sum(line == COUPLING) / clip.fps * 15 / 3.6 < 2.6


@pytest.mark.parametrize("mounting", MOUNTINGS)
@pytest.mark.parametrize("effects", VIEWS)
def test_the_true_lane_holds_every_wheel_with_little_to_spare(mounting, effects):
    clip = simulate("free-flow", 4, 10, mounting, effects=effects)
    lane = clip.true_lane()
    geometry = lane.geometry
    assert (lane.picture.width_px, lane.picture.height_px) == clip.size
    assert lane.lane.direction.value == clip.truth["lane_direction"]
    at_line = [round(time_s * clip.fps) for each in clip.truth["vehicles"] for time_s in each["axle_times_s"][:1]]
    wheels = [min(clip.wheels_at(index), key=lambda wheel: abs(wheel.x - clip.size[0] / 2)) for index in at_line]
    rows = [geometry.ground_at_line_px(x, y + diameter / 2) for x, y, diameter in wheels]
    sizes = [wheel.diameter for wheel in wheels]
    assert min(rows) - max(sizes) < geometry.far_ground_row_px < min(rows)
    assert max(rows) < geometry.near_ground_row_px < max(rows) + max(sizes)
    assert 0.4 * min(sizes) < geometry.min_wheel_px < min(sizes)
    assert max(sizes) < geometry.max_wheel_px < 2.2 * max(sizes)
