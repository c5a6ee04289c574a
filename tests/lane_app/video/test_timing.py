from fractions import Fraction

import pytest

from lane_app.video.timing import CaptureClock, frame_rate


@pytest.mark.parametrize(
    ("stamps_s", "expected_s"),
    [
        ([50, 51, 53, 54], [0, 1, 3, 4]),
        ([None, None, None], [0, 1, 2]),
        ([None, 7, None, 10], [0, 1, 2, 4]),
        ([0, 0, 0, 0], [0, 1, 2, 3]),
        ([0, 0.001, 0.002, 0.003], [0, 1, 2, 3]),
        ([0, 1, 900, 3, 4], [0, 1, 2, 3, 4]),
        ([5, 6, 0, 8, 9], [0, 1, 2, 3, 4]),
        ([5, 6, 0, 1, 3], [0, 1, 2, 3, 5]),
        ([0, 1, 90_000, 90_002], [0, 1, 2, 4]),
        ([0, 1, 300, 301], [0, 1, 300, 301]),
    ],
)
def test_capture_times(stamps_s, expected_s):
    clock = CaptureClock(fps=1)
    assert list(map(clock.advance, stamps_s, [*stamps_s[1:], None])) == pytest.approx(expected_s)


def test_frame_rate():
    stamps_s = [0, 0.1, 0.033, 0.067]
    assert frame_rate([Fraction(30000, 1001)], stamps_s) == pytest.approx(29.97, abs=1e-3)
    assert frame_rate([Fraction(1000), Fraction(60)], stamps_s) == pytest.approx(30, abs=0.5)
    assert frame_rate([None, Fraction(12)], []) == 12
    assert frame_rate([Fraction(90_000)], [0, 0]) is None
