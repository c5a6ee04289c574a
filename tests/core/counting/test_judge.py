"""Which of the things that crossed the line are axles."""

import pytest

from core.counting.axles import Axle
from core.counting.judge import judge

STEEL = [[60, 180, 190, 170, 120, 90, 50, 45, 45, 40], [10] * 10]
TANK = [[20] * 10, [3] * 10]


def wheel(place, quality=12.0, size=1.0, lift=0.0, face=STEEL):
    ground_px = 330 - 100 * lift
    return Axle(100 * place, 0, place, quality, face, 100 * size, ground_px, ground_px - 50 * size)


def judged(*others):
    verdict = judge([wheel(0), wheel(5), *others], 1, 280)
    return len(verdict.axles), verdict.doubtful


@pytest.mark.parametrize(("face", "doubtful"), [(STEEL, False), (None, True), (TANK, True)])
def test_a_faint_wheel_is_beyond_doubt_only_if_it_looks_like_the_others(face, doubtful):
    assert judged(wheel(6.3, quality=2.5, face=face)) == (3, doubtful)


def test_something_faint_that_hangs_beside_a_wheel_and_looks_like_none_is_no_axle():
    assert judged(wheel(6.3, quality=2.5, size=0.9, lift=0.2, face=TANK)) == (2, False)
    assert judged(wheel(6.3, quality=8, lift=0.2)) == (3, False)


@pytest.mark.parametrize("place", [-1.0, 1.1])
def test_no_faint_wheel_stands_where_the_first_one_steers(place):
    assert judged(wheel(place, quality=1.1)) == (2, False)


def test_a_second_steered_axle_counts():
    assert judged(wheel(1.8)) == (3, False)


def test_two_plain_wheels_that_overlap_leave_a_doubt():
    assert judged(wheel(5.7)) == (2, True)
