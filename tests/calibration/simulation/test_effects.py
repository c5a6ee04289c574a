"""Each effect shows, does what it says, and leaves the rest of the clip as it was."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from calibration.simulation.clip import simulate
from calibration.simulation.effects.registry import EFFECTS
from calibration.simulation.picture.sensor import Conditions
from calibration.simulation.scenarios import Scenario
from core.errors import InputError

SMALL = (160, 90)
CONVOY = Scenario("", 2, kinds=("drawbar", "car"), kinds_in_order=True, speed_kmh=(25, 25), heading=1)
STEADY = replace(CONVOY, conditions=Conditions(noise=0, auto_exposure=0))
# These change only the traffic or the timing, and have tests of their own.
UNSEEN = {"stop-and-go", "queue-start", "high-lifts", "nearer-lane", "stalls", "smart-codec"}


def clip_with(*names, scenario=CONVOY, **options):
    return simulate(scenario, 3, size=SMALL, effects=dict.fromkeys(names, 0.9), **{"fps": 4} | options)


@cache
def film(*names):
    clip = clip_with(*names)
    return np.array([frame.luma for frame in clip.frames(0, 20)]), clip.truth


def picture_at(clip, time_s):
    return next(clip.frames(round(time_s * clip.fps))).luma.astype(float)


@pytest.mark.parametrize("name", sorted(EFFECTS.keys() - UNSEEN))
def test_each_effect_shows_and_light_and_weather_leave_the_traffic_alone(name):
    effect = EFFECTS[name]
    (pictures, truth), (plain, plain_truth) = film(name, *effect.needs[:1]), film(*effect.needs[:1])
    assert pictures.shape != plain.shape or np.count_nonzero(np.abs(pictures.astype(int) - plain) > 12) > 40
    if effect.group in ("night", "weather", "light"):
        assert truth == plain_truth


@pytest.mark.parametrize("mounting", ["close", "high"])
def test_all_effects_combine_in_any_order(mounting):
    clip, again = (clip_with(*names, mounting=mounting) for names in (EFFECTS, reversed(EFFECTS)))
    pictures = [frame.luma for frame in clip.frames(2, 5)]
    assert {picture.shape for picture in pictures} == {clip.size[::-1]}
    assert np.array_equal(pictures, [frame.luma for frame in again.frames(2, 5)])


def test_an_effect_brings_what_it_needs_and_the_seed_draws_the_strengths():
    assert list(simulate(CONVOY, 1, effects=["glare"]).strengths) == ["night", "headlamps", "glare"]
    assert "night" not in simulate(CONVOY, 1, effects=["glare", "infrared"]).strengths
    drawn = [simulate(CONVOY, seed, 1, effects=["fog"]).strengths["fog"] for seed in range(20)]
    assert 0 <= min(drawn) < 0.2 < 0.8 < max(drawn) <= 1


@pytest.mark.parametrize(
    ("effects", "message"),
    [(["hail"], "unknown effect 'hail': choose from"), ({"fog": 2}, "fog must be 0 to 1, not 2")],
)
def test_bad_effects_are_refused(effects, message):
    with pytest.raises(InputError, match=message):
        simulate("demo", 0, effects=effects)


def test_by_day_keeps_only_the_site():
    day = simulate(CONVOY, 1, size=SMALL, effects=("night", "oblique", "rain", "posts", "stalls")).by_day()
    site = simulate(CONVOY, 1, size=SMALL, effects=("posts", "oblique"))
    assert np.array_equal(next(day.frames(50)).luma, next(site.frames(50)).luma)


@pytest.mark.parametrize(
    "names", [(), ("night", "rain", "spray", "drops", "exposure-steps"), ("stalls", "snow", "wind")]
)
def test_a_run_from_the_middle_is_that_of_the_whole_clip(names):
    clip = clip_with(*names, fps=12)
    whole = list(clip.frames(0, 36))
    for first in (30, 20):
        for made, expected in zip(clip.frames(first, first + 4), whole[first : first + 4], strict=True):
            assert made.capture_s == expected.capture_s
            # Only the exposure control has a memory.
            assert np.abs(made.luma.astype(float) - expected.luma).max() < 0.06 * 255
    assert not list(clip.frames(clip.frame_count))


@pytest.mark.parametrize("name", ["night", "infrared"])
def test_at_night_the_roadside_is_dark_and_noisy_and_headlamps_light_the_road_ahead(name):
    day, night = (clip_with(*names, scenario=STEADY, fps=25) for names in ((), (name, "headlamps")))
    empty = picture_at(night, -0.04)
    assert empty[:30].mean() < 0.25 * picture_at(day, 0)[:30].mean()
    assert (empty - picture_at(night, -0.08))[:30].std() > 2
    coming = picture_at(night, night.truth["vehicles"][0]["start_s"] - 0.3)
    assert coming[70:80, 90:130].mean() > 1.5 * empty[70:80, 90:130].mean()


def test_a_low_sun_shades_the_road_far_from_its_vehicle():
    def shaded_frames(*names):
        line = np.array([frame.luma[76, 80] for frame in clip_with(*names, scenario=STEADY, fps=8).frames()])
        return np.sum(line < 0.7 * line.max())

    assert shaded_frames("low-sun") > shaded_frames() + 5


def test_fog_takes_more_contrast_from_what_is_further():
    clear, foggy = (picture_at(clip_with(*names, scenario=STEADY), 2.25) for names in ((), ("fog",)))
    far, near = (foggy[:, columns].std() / clear[:, columns].std() for columns in (slice(-10, None), slice(0, 40)))
    assert far < 0.9 * near < 0.6


def test_a_stall_repeats_the_picture_behind_even_stamps_and_excuses_the_flag():
    clip = clip_with("stalls", vehicles=1, fps=25)
    frames, (truck,) = list(clip.frames()), clip.truth["vehicles"]
    assert np.diff([frame.capture_s for frame in frames]) == pytest.approx(0.04)
    repeats = [index for index in range(1, len(frames)) if np.array_equal(frames[index].luma, frames[index - 1].luma)]
    assert 0.48 <= len(repeats) / 25 <= 0.72
    assert truck["start_s"] <= repeats[0] / 25 < repeats[-1] / 25 <= truck["end_s"]
    assert clip.wheels_at(repeats[0]) == clip.wheels_at(repeats[-1])
    assert (truck["flags"], truck["allowed_flags"]) == ([], ["frames_lost"])


def test_a_smart_codec_idles_only_over_an_empty_lane_and_excuses_nothing():
    clip = clip_with("smart-codec", scenario=replace(CONVOY, kinds=("car",)), fps=25)
    steps_s = np.diff([frame.capture_s for frame in clip.frames()])
    assert 0.48 <= steps_s.max() <= 0.53
    assert all(step_s < 0.05 for index, step_s in enumerate(steps_s) if clip.wheels_at(index))
    assert not any(each["flags"] or each["allowed_flags"] for each in clip.truth["vehicles"])


def test_a_start_in_a_queue_cuts_only_the_vehicle_at_the_line():
    clip = clip_with("queue-start", vehicles=4, fps=25)
    assert clip.columns_at(0)[80]
    assert [each["flags"] for each in clip.truth["vehicles"]] == [["incomplete"], [], [], []]


def test_high_lifts_reach_three_tenths_of_a_wheel():
    trucks = simulate("raised-axles", 1, 25, effects=["high-lifts"]).truth["vehicles"]
    shares = np.concatenate([np.divide(each["lifts_m"], each["wheel_diameters_m"]) for each in trucks])
    assert 0.26 < shares.max() <= 0.301


def test_a_nearer_lane_fills_the_picture_only_while_this_one_is_empty():
    clip = clip_with("nearer-lane", scenario=STEADY)
    pictures = [frame.luma for frame in clip.frames()]
    # The road below this lane's wheels is otherwise only ever shaded.
    hidden = [np.mean(cv2.absdiff(picture, pictures[-1]) > 5) for picture in pictures]
    assert max(share for index, share in enumerate(hidden) if not clip.columns_at(index).any()) > 0.5
    for actor in clip._setting.others:
        during = range(int(np.ceil(actor.motion.start_s * 4)), int(actor.motion.end_s * 4) + 1)
        assert not any(clip.columns_at(index).any() for index in during)


def test_the_next_lane_queue_stands_and_moves_with_this_one():
    setting = simulate("queue", 1, 3, effects={"next-lane-queue": 0})._setting
    own = setting.lane[1].motion
    times_s = np.arange(own.crossings_s(0)[0], own.crossings_s(setting.lane[1].model.length_m)[0], 0.2)
    beside_m = np.max([np.diff(actor.motion.over(times_s)) for actor in setting.others], axis=0)
    assert beside_m == pytest.approx(0.95 * np.diff(own.over(times_s)), abs=0.03)
