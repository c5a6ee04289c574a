"""The compiled loops against plain OpenCV and numpy."""

import cv2
import numpy as np
import pytest

from calibration.simulation.picture import blend

RNG = np.random.default_rng(0)
PICTURE = RNG.integers(0, 256, (40, 70), np.uint8)
BANDS = RNG.uniform(0, 1.5, (8, 70)).astype(np.float32)
LIGHT = cv2.resize(BANDS, (70, 40))


@pytest.mark.parametrize("corner", [(5, 3), (-20, -7), (50, 30), (69, 0), (-40, 0), (0, 40)])
def test_paste_slides_lights_and_covers(corner):
    alpha = np.pad(np.random.default_rng(1).integers(0, 256, (20, 30), np.uint8), ((0, 0), (1, 1)))
    grey, picture = alpha // 2, PICTURE.copy()
    blend.paste(picture, grey, alpha, corner, 0.25, BANDS, 30.0)
    place = np.array([[1, 0, corner[0] + 0.25], [0, 1, corner[1]]])
    own, cover = (cv2.warpAffine(plane.astype(np.float32), place, (70, 40)) for plane in (grey, alpha))
    expected = PICTURE * (1 - cover / 255) + own * LIGHT + 30 * cover / 255
    assert np.abs(picture - expected.clip(0, 255)).max() < 2.3  # Four roundings


def test_relight_multiplies_and_adds_haze():
    picture, haze = PICTURE.copy(), np.linspace(0, 60, 40, dtype=np.float32)
    blend.relight(picture, BANDS, haze)
    assert np.abs(picture - (PICTURE * LIGHT + haze[:, None]).clip(0, 255)).max() < 0.51


def test_light_adds_in_linear_terms():
    picture = PICTURE.copy()
    blend.add_light(picture, BANDS / 4)
    assert np.abs(picture - 255 * np.sqrt((PICTURE / 255) ** 2 + LIGHT / 4).clip(0, 1)).max() < 0.51
