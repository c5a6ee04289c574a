"""The frames of a simulated clip agree with its truth and with a pinhole camera."""

import tracemalloc
from dataclasses import replace
from itertools import islice

import cv2
import numpy as np
import pytest

from calibration.simulation.camera import MOUNTINGS
from calibration.simulation.clip import simulate
from calibration.simulation.picture.sensor import Conditions
from calibration.simulation.scenarios import SCENARIOS, Scenario
from calibration.simulation.wheels import wheel_picture
from core.errors import InputError

SMALL = (192, 108)
CLEAN = Conditions(exposure_s=0, noise=0, auto_exposure=0)


def pictures(clip):
    return [frame.luma for frame in clip.frames()]


def ring_centre(picture, x, y, diameter):
    """The point near (x, y) around which the picture is most nearly made of rings."""

    def spread(centre):
        polar = cv2.warpPolar(picture.astype(np.float32), (24, 90), centre, diameter * 0.36, cv2.INTER_LINEAR)
        return np.diff(polar, axis=1).mean(axis=0).std()

    steps = np.arange(-4, 4.1, 0.5)
    return max(((x + dx, y + dy) for dx in steps for dy in steps), key=spread)


def test_a_seed_gives_the_same_frames_and_another_seed_does_not():
    clip, again, other = (simulate("shaking-pole", seed, vehicles=1, size=SMALL) for seed in (3, 3, 4))
    first = pictures(clip)
    assert len(first) == clip.frame_count
    assert np.array_equal(first, pictures(clip))
    assert np.array_equal(first, pictures(again))
    assert clip.truth == again.truth != other.truth
    assert not np.array_equal(first[0], next(other.frames()).luma)


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_scenario_shows_a_vehicle(name):
    clip = simulate(name, 1, vehicles=1, size=SMALL, fps=8)
    frames = list(islice(clip.frames(), 60))
    assert {(frame.luma.shape, frame.luma.dtype.name) for frame in frames} == {(SMALL[::-1], "uint8")}
    assert max(np.mean(cv2.absdiff(frame.luma, frames[0].luma) > 30) for frame in frames) > 0.02


@pytest.mark.parametrize(("mounting", "heading", "shake"), [("close", 1, 0), ("side", -1, 0.008), ("street", 1, 0)])
def test_wheels_are_drawn_where_the_truth_puts_them(mounting, heading, shake):
    scenario = Scenario("", kinds=("bus",), heading=heading, conditions=replace(CLEAN, shake=shake))
    clip = simulate(scenario, 2, vehicles=1, mounting=mounting)
    indices = [round(time_s * clip.fps) for time_s in clip.truth["vehicles"][0]["axle_times_s"]]
    for index, frame in enumerate(islice(clip.frames(), indices[-1] + 1)):
        if index in indices:
            wheel = min(clip.wheels_at(index), key=lambda wheel: abs(wheel.x - clip.size[0] / 2))
            step_px = clip.truth["vehicles"][0]["speed_mps"] / clip.fps * clip.truth["vehicles"][0]["px_per_m"]
            assert abs(wheel.x - clip.size[0] / 2) <= step_px / 2 + 1 + shake * clip.size[0]
            assert ring_centre(frame.luma, *wheel) == pytest.approx(wheel[:2], abs=1)


def test_the_body_covers_the_line_from_start_to_end():
    clip = simulate(Scenario("", kinds=("bus",), speed_kmh=(30, 30), conditions=CLEAN), 5, vehicles=1, size=(320, 180))
    frames = list(clip.frames())
    line = np.array([frame.luma[20:100, 160] for frame in frames], int)
    covered_s = [frame.capture_s for frame, column in zip(frames, line, strict=True) if (column != line[0]).any()]
    (bus,) = clip.truth["vehicles"]
    assert (covered_s[0], covered_s[-1]) == pytest.approx((bus["start_s"], bus["end_s"]), abs=1.5 / clip.fps)


def test_a_vehicle_further_away_is_smaller_and_stands_higher():
    def first_wheel(offset_m):
        clip = simulate(Scenario("", kinds=("bus",), offset_m=(offset_m, offset_m)), 1, vehicles=1)
        return next(wheels[0] for index in range(clip.frame_count) if (wheels := clip.wheels_at(index)))

    near, far = first_wheel(-0.6), first_wheel(0.6)
    distance_m = MOUNTINGS["side"].distance_m
    assert near.diameter / far.diameter == pytest.approx((distance_m + 0.6) / (distance_m - 0.6))
    assert far.y + far.diameter / 2 < near.y + near.diameter / 2 - 20


def test_dusk_darkens_the_picture():
    brightness = [picture.mean() for picture in pictures(simulate("dusk", 1, vehicles=5, size=SMALL, fps=4))]
    assert brightness[-1] < 0.45 * brightness[0]


def test_an_uneven_recorder_repeats_frames_behind_even_stamps():
    frames = list(simulate("uneven-frames", 1, vehicles=2, size=SMALL).frames())
    assert np.diff([frame.capture_s for frame in frames]) == pytest.approx(0.04)
    assert any(np.array_equal(frames[index].luma, frames[index + 1].luma) for index in range(len(frames) - 1))


def test_memory_does_not_grow_with_the_vehicles_that_have_passed():
    clip = simulate(Scenario("", kinds=("van",), speed_kmh=(40, 40)), 1, vehicles=12, size=(320, 180), fps=10)
    tracemalloc.start()
    held = [tracemalloc.get_traced_memory()[0] for _ in clip.frames()]
    tracemalloc.stop()
    third = len(held) // 3
    assert max(held[-third:]) < 1.3 * max(held[:third])


def test_wheel_pictures_are_centred_and_varied():
    rng = np.random.default_rng(0)
    squares = np.array([wheel_picture(rng, 32) for _ in range(24)])
    assert squares.shape == (24, 96, 96)
    assert squares.dtype == np.uint8
    assert squares[:, 40:56, 40:56].mean(axis=(1, 2)).std() > 15
    mean = squares.mean(axis=0)
    centres = [ring_centre(square, 47.5, 47.5, 32) for square in squares]
    assert np.median(centres, axis=0) == pytest.approx((47.5, 47.5), abs=0.5)
    assert mean[43:53, 43:53].mean() > 1.5 * mean[43:53, 33:35].mean()  # A bright rim inside a dark tyre


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scenario": "rush"}, "unknown scenario 'rush': choose from demo"),
        ({"scenario": Scenario("", kinds=("tram",))}, "unknown kind of vehicle 'tram'"),
        ({"mounting": "roof"}, "unknown mounting 'roof': choose from close, side, high, street"),
        ({"seed": -1}, "seed must be 0 or more"),
        ({"vehicles": 0}, "vehicles must be 1 or more"),
        ({"size": (10, 360)}, "64 to 4096 px"),
        ({"fps": float("nan")}, "1 to 240 fps"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        simulate(**{"scenario": "demo", "seed": 0, **options})
