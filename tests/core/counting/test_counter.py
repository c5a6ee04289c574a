"""The counter alone, on made-up sightings."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from calibration.evaluation.vehicles import standing_records
from core.counting.counter import Counter
from core.events import Flag, Reversal
from tests.core.counting.road import PERIOD_S, Truck, drive, events_of, sightings
from tests.lanes import SIDE_LANE

SEMI = Truck([1.4, 5.1, 11.0, 12.3, 13.6])
SEEDED = settings(max_examples=40, deadline=None, derandomize=True, database=None, phases=[Phase.generate])


@st.composite
def trucks(draw):
    spacings = [draw(st.floats(3, 6))]
    for _ in range(draw(st.integers(0, 7))):
        spacings.append(draw(st.floats(1.2, 1.5) | st.floats(3, 10)))
    return Truck(list(1.4 + np.cumsum([0, *spacings])))


@SEEDED
@given(trucks(), st.lists(st.floats(0, 1), max_size=5), st.floats(1, 8), st.floats(0, 3), st.integers(0, 99))
def test_stops_roll_back_and_jitter_never_change_a_count(truck, shares, speed_mps, jitter_px, seed):
    stops_m = [0.3 + share * (truck.length_m - 0.6) for share in shares]
    noses_m = drive([*stops_m, truck.length_m + 5], speed_mps)
    (vehicle,) = events_of(sightings(truck, noses_m, jitter_px=jitter_px, seed=seed))
    assert (vehicle.axles, vehicle.direction) == (len(truck.axles_m), "left_to_right")
    # Some of these trucks have the axles of two.
    assert set(vehicle.flags) <= ({Flag.BOUNDARY} if np.diff(truck.axles_m)[1:-1].max(initial=0) > 6 else set())


@SEEDED
@given(trucks(), st.floats(2, 28), st.lists(st.tuples(st.floats(0, 1), st.integers(1, 25)), max_size=3))
def test_lost_frames_never_change_a_count_without_a_flag(truck, speed_mps, losses):
    noses_m = drive([truck.length_m + 30], speed_mps)
    kept = np.ones(len(noses_m), bool)
    for share, frames in losses:
        first = 25 + int(share * (truck.length_m + 8) / speed_mps / PERIOD_S)
        kept[first : first + frames] = False
    over_line = np.abs(np.array(noses_m) - truck.length_m / 2) < truck.length_m / 2
    vehicles = events_of(sightings(truck, noses_m, kept, jitter_px=1))
    assert vehicles or not (over_line & kept).any()
    assert all(vehicle.flags or vehicle.axles == len(truck.axles_m) for vehicle in vehicles)
    assert len(vehicles) <= 1


@pytest.mark.parametrize("speed_mps", [0.3, 5, 16, 30, 1.3 / PERIOD_S])
def test_any_speed_up_to_a_tandems_pitch_a_frame(speed_mps):
    (vehicle,) = events_of(sightings(SEMI, drive([40], speed_mps)))
    assert (vehicle.axles, vehicle.flags) == (5, ())


def test_beyond_the_views_speed_it_says_so():
    (vehicle,) = events_of(sightings(SEMI, drive([90], 60)))
    assert Flag.TOO_FAST in vehicle.flags


@pytest.mark.parametrize("speed_mps", [1, 6, 25])
def test_the_record_leaves_within_250_ms_of_the_gap(speed_mps):
    counter, noses_m = Counter(SIDE_LANE), drive([40], speed_mps)
    (left_s,) = [sighting.capture_s for sighting in sightings(SEMI, noses_m) if counter.step(sighting)]
    # The gap is established once it is two columns wide.
    tail_s, gap_s = PERIOD_S * np.searchsorted(noses_m, SEMI.length_m + np.array([0, 0.16]))
    assert tail_s <= left_s <= gap_s + 0.25


def test_backing_out_gives_no_record_or_cancels_it():
    assert events_of(sightings(SEMI, drive([12, -5], 3))) == []
    record, reversal = events_of(sightings(SEMI, drive([SEMI.length_m + 2, -5], 3)))
    assert (record.axles, type(reversal), reversal.seq) == (5, Reversal, record.seq)
    again = events_of(sightings(SEMI, drive([SEMI.length_m + 1, 12, 30], 3)))
    assert [vehicle.axles for vehicle in standing_records(again)] == [5] == [vehicle.axles for vehicle in again]


def test_raised_axles_are_named_by_position():
    truck = Truck(SEMI.axles_m, lifts_m={2: 0.1, 4: 0.2, 3: 0.02})
    (vehicle,) = events_of(sightings(truck, drive([30], 8), jitter_px=1.5))
    assert (vehicle.axles, vehicle.raised_positions, vehicle.flags) == (5, (3, 5), ())


def test_a_faint_axle_is_flagged_and_a_faint_spare_beside_a_tandem_is_no_axle():
    (vehicle,) = events_of(sightings(Truck(SEMI.axles_m, scores={3: 1.6}), drive([30], 8)))
    assert vehicle.flags == (Flag.WEAK_AXLE,)
    (vehicle,) = events_of(sightings(Truck(SEMI.axles_m, {2: 0.3}, {2: 3.5}), drive([30], 8)))
    assert vehicle.axles == 4


def test_a_presence_signal_parts_vehicles_that_the_camera_sees_as_one():
    pair = Truck([1.4, 5.4, 9.4, 13.0, 14.3])
    seen = sightings(pair, drive([30], 4), presence=lambda nose_m: 0 < nose_m < 7 or 8 < nose_m < pair.length_m)
    # The camera cannot tell them from one whose trailer the loop has lost.
    doubt = (Flag.BOUNDARY,)
    assert [(vehicle.axles, vehicle.flags) for vehicle in events_of(seen)] == [(2, doubt), (3, doubt)]


def test_a_presence_signal_may_end_a_little_before_the_tail():
    seen = sightings(SEMI, drive([30], 4), presence=lambda nose_m: 0 < nose_m < SEMI.length_m - 1)
    assert [(vehicle.axles, vehicle.flags) for vehicle in events_of(seen)] == [(5, ())]


def test_memory_is_bounded_however_long_a_vehicle_shakes_on_the_line():
    approach = drive([5.1, 5.1], 3)
    noses_m = [*approach, *(5.1 + 0.2 * np.sin(np.arange(4000) / 5))]
    counter, sizes = Counter(SIDE_LANE), []
    tracemalloc.start()
    for index, sighting in enumerate(sightings(SEMI, noses_m, jitter_px=2)):
        assert not counter.step(sighting)
        if index in (1000, 4000):
            sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert sizes[1] - sizes[0] < 20_000


def test_what_only_the_presence_signal_felt_is_reported_as_unknown():
    empty = sightings(SEMI, [-9] * 60)
    (vehicle,) = events_of(each._replace(presence=20 < index < 40) for index, each in enumerate(empty))
    assert (vehicle.vehicle_class, vehicle.flags) == ("unknown", (Flag.WEAK_AXLE,))


def test_another_vehicle_with_the_same_axles_cancels_no_record():
    counter, first, second = Counter(SIDE_LANE), Truck([1.4, 6.0], tail_m=3.5), Truck([1.4, 6.0], tail_m=0.8)
    there, back = drive([20], 4), drive([20, -9], 4)
    seen = [*sightings(first, there), *list(sightings(second, [20] * len(there) + back[len(there) :]))[len(there) :]]
    assert [each.direction for each in standing_records(events_of(seen, counter))] == ["left_to_right", "right_to_left"]


def test_a_truck_with_black_wheels_is_flagged():
    def faced(sighting, spread):
        return sighting._replace(faces=dict.fromkeys(sighting.wheels, np.array([[20.0] * 10, [spread] * 10])))

    for spread, flags in ((1.5, (Flag.WEAK_AXLE,)), (12, ())):
        (vehicle,) = events_of(faced(each, spread) for each in sightings(SEMI, drive([30], 8)))
        assert (vehicle.axles, vehicle.flags) == (5, flags)


def test_two_vehicles_whose_gap_fell_into_lost_frames_give_two_flagged_records():
    pair, noses_m = Truck([1.4, 6.0, 7.3, 20.0, 25.5, 26.8]), drive([45], 12)
    kept = [not 9 < nose_m < 16 for nose_m in noses_m]
    vehicles = events_of(sightings(pair, noses_m, kept))
    assert [(each.axles, Flag.BOUNDARY in each.flags) for each in vehicles] == [(3, True), (3, True)]


@pytest.mark.parametrize("hidden_px", [(170, 250), (200, 300)])
def test_a_wheel_that_passes_behind_someone_counts_once(hidden_px):
    def behind_a_walker(sighting):
        wheels = [wheel for wheel in sighting.wheels if not hidden_px[0] < wheel.x < hidden_px[1]]
        steps_px = sighting.steps_px.copy()
        sighting.between(steps_px, *hidden_px)[:] *= 0.1
        return sighting._replace(wheels=wheels, steps_px=steps_px)

    (vehicle,) = events_of(map(behind_a_walker, sightings(Truck([1.4, 6.0]), drive([30], 8))))
    assert vehicle.axles == 2


def test_a_car_is_followed_although_the_measured_step_is_the_next_lanes():
    seen = sightings(Truck([1.0, 4.0]), drive([20], 22))
    (vehicle,) = events_of(each._replace(steps_px=0.15 * each.steps_px) for each in seen)
    assert vehicle.axles == 2
