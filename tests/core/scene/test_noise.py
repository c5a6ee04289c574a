"""A dark and noisy picture is not taken for a covered lane, nor a vehicle that fills the picture for noise."""

from itertools import islice

import numpy as np
import pytest

from core.frame import Frame
from core.scene.noise import Noise
from tests.lanes import SIDE_LANE, counted, traffic


@pytest.mark.parametrize("from_s", [0, 3])
def test_vehicles_stay_apart_in_heavy_noise(from_s):
    clip, rng = traffic("free-flow", 3, vehicles=4), np.random.default_rng(0)

    def darkened(frame):
        spread = 14 * min(frame.capture_s / from_s, 1) if from_s else 14
        luma = 0.3 * frame.luma + spread * rng.standard_normal(frame.luma.shape, np.float32)
        return Frame(luma.clip(0, 255).astype(np.uint8), frame.capture_s)

    vehicles = counted(map(darkened, clip.frames()), SIDE_LANE)
    assert [each.axles for each in vehicles] == [each["axles"] for each in clip.truth["vehicles"]]


def test_a_picture_that_moves_as_a_whole_is_not_smoothed():
    picture, noise = next(islice(traffic("free-flow", 3, vehicles=1).frames(), 40, None)).luma[::3, ::3], Noise()
    for step in range(20):
        moved = np.roll(picture, 5 * step, axis=1)
        assert not noise.measure(moved, 0.04)
        assert noise.smoothed(moved) is moved
