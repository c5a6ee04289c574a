"""Trucks are cut from photos that share a background, and driven through the scene."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from calibration.datasets.folders import load_photos
from calibration.datasets.photo import Photo
from calibration.simulation.clip import simulate
from calibration.simulation.vehicles.cutouts import is_one_vehicle, is_usable, photo_vehicles
from calibration.simulation.vehicles.photo_notes import DRAWBARS_PX, LEFT_OUT
from core.errors import InputError

PX_PER_M = 30
LENGTH_M, HEIGHT_M = 8, 3
AXLES_M = (1.2, 5.2, 6.5)
GROUND_ROW = 160


def texture(rng, shape):
    return cv2.resize(rng.integers(40, 220, (shape[0] // 3, shape[1] // 3), np.uint8), shape[::-1])


@pytest.fixture(params=["faces right", "faces left"])
def photos(request, tmp_path):
    """Five trucks that overlap by threes, so that a median of the photos would show trucks."""
    rng = np.random.default_rng(0)
    background, made = texture(rng, (180, 600)), []
    for number, nose in enumerate([250, 270, 440, 570, 590]):
        picture = background.copy()
        body = picture[GROUND_ROW - HEIGHT_M * PX_PER_M : GROUND_ROW - 18, nose - LENGTH_M * PX_PER_M : nose]
        body[:] = texture(rng, body.shape)
        columns = nose - np.multiply(AXLES_M, PX_PER_M)
        for column in columns:
            cv2.circle(picture, (round(column), GROUND_ROW - 15), 15, 10, cv2.FILLED)
            cv2.circle(picture, (round(column), GROUND_ROW - 15), 7, 250, cv2.FILLED)
        if request.param == "faces left":
            picture, columns = picture[:, ::-1], 599 - columns
        path = tmp_path / f"{number}.png"
        cv2.imwrite(str(path), (picture * rng.uniform(0.85, 1)).astype(np.uint8))
        side = PX_PER_M / 0.9
        boxes = [(column + 0.5 - side / 2, GROUND_ROW - 14.5 - side / 2, side, side) for column in columns]
        made.append(Photo(path, "yard", np.array(boxes), run="morning"))
    return made


def test_the_cut_follows_the_truck(photos):
    for model in photo_vehicles(np.random.default_rng(0), photos, 5):
        assert model.length_m == pytest.approx(LENGTH_M, abs=0.4)
        assert [wheel.x_m for wheel in model.wheels] == pytest.approx(AXLES_M, abs=0.25)
        rows = np.flatnonzero(np.median(model.cutout.alpha, axis=1) > 128)
        assert (model.cutout.ground_row - rows[0]) / model.cutout.px_per_m == pytest.approx(HEIGHT_M, abs=0.2)


@pytest.mark.parametrize("seed", [0, 1])
def test_photo_wheels_are_where_the_truth_puts_them(photos, seed):
    clip = simulate("free-flow", seed, vehicles=1, photos=photos, size=(320, 180))
    (truck,) = clip.truth["vehicles"]
    assert (truck["kind"], truck["axles"]) == ("photo", 3)
    assert "raised_axles" not in truck
    index = round(truck["axle_times_s"][1] * clip.fps)
    picture = list(clip.frames())[index].luma
    x, y, diameter = min(clip.wheels_at(index), key=lambda wheel: abs(wheel.x - 160))
    patch = cv2.getRectSubPix(picture, (round(diameter * 0.66),) * 2, (x, y))
    hub = np.argwhere(patch > 128).mean(axis=0)
    assert hub == pytest.approx((np.array(patch.shape) - 1) / 2, abs=1)


def test_photos_without_a_shared_background_are_refused(photos):
    with pytest.raises(InputError, match="same `run`"):
        simulate("demo", 0, photos=[replace(photo, run=None) for photo in photos])
    cv2.imwrite(str(photos[0].path), np.zeros((90, 300), np.uint8))
    with pytest.raises(InputError, match="size differs"):
        simulate("demo", 0, photos=photos)


@pytest.mark.parametrize(("shade", "kept"), [(15, 255), (150, 0)])
def test_only_a_backlit_truck_keeps_its_shadow(photos, shade, kept):
    for photo in photos:
        picture = cv2.imread(str(photo.path), cv2.IMREAD_GRAYSCALE)
        left, right = round(photo.wheels[:, 0].min()) - 10, round(photo.wheels[:, 0].max()) + 45
        picture[GROUND_ROW:] = 200
        picture[GROUND_ROW:, max(left, 0) : right] = shade
        cv2.imwrite(str(photo.path), picture)
    for model in photo_vehicles(np.random.default_rng(0), photos, 5):
        cutout = model.cutout
        assert np.median(cutout.alpha[round(cutout.ground_row + 0.15 * cutout.px_per_m)]) == kept
        assert cutout.has_shadow == bool(kept)


def test_the_notes_on_the_public_photos_take_effect(shared_data):
    photos = {f"{photo.set_name}/{photo.path.name}": photo for photo in load_photos([shared_data / "stills"])}
    assert all(is_one_vehicle(photos[name].wheels) and not is_usable(photos[name]) for name in LEFT_OUT)
    assert DRAWBARS_PX.keys() < photos.keys()
    train = photos["trucks-wide/GOPR6698-90.jpg"]
    run = [train, *[photo for photo in photos.values() if photo.run == train.run][:3]]
    (model,) = (model for model in photo_vehicles(np.random.default_rng(0), run, 4) if model.couplings)
    ((start_m, end_m),) = model.couplings
    assert model.wheels[4].x_m + 0.5 < start_m < start_m + 1.5 < end_m < model.wheels[5].x_m - 0.5
