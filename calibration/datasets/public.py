"""The public photos behind the shipped model: their test split, and the boxes that this project adds to them."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from calibration.datasets.folders import load_photos, load_wheel_free
from calibration.datasets.photo import Photo
from core.errors import InputError

# Model-labelled: wheels for photos that came without boxes, and regions to ignore where real wheels have no box.
ADDED_BOXES = Path(__file__).with_name("public_boxes.json")
TEST_RUNS = {
    "20170418074502",
    "20170418084956",
    "20170418095402",
    "20170418075502-550",
    "20170418083536-550",
    "20170418093010-550",
    "20170911155546-500",
    "GOPR6697",
}
TEST_CARS = 15
# The last quarter, by name, of the motorcycles and street cars is never trained on.
HELD_OUT_SHARE = 0.25
SETS_WITH_OTHER_TRAFFIC = ("trucks-backlit", "trucks-wide")
CREDITS = (
    "Trucks: Marcomini and Cunha, University of São Paulo (doi:10.5281/zenodo.5744737; MIT), with boxes from "
    "github.com/matheusprv/truck-axle-detection (CC BY 4.0). Cars: Intelec AI. Tyres: github.com/GabrielaVidal7/"
    "Wheel_Yolov7 (MIT). Roads: Passos et al. (MIT). Motorcycles, street cars and things: Caltech 101, by Li, "
    "Andreeto, Ranzato and Perona (doi:10.22002/D1.20086; CC BY 4.0), with model-labelled boxes."
)
PLACES = {"park": ("trucks-park", "trucks-backlit"), "fence": ("trucks-fence", "trucks-wide")}


@dataclass(frozen=True)
class PublicPhotos:
    training: list[Photo]
    test: list[Photo]
    # Motorcycles and street cars, each with two wheels whether or not they got boxes.
    held_out: list[Photo]


def _boxes(rows: list) -> np.ndarray:
    return np.array(rows, float).reshape(-1, 4)


def _ignore_other_traffic(photo: Photo) -> Photo:
    """Only the truck has boxes, so nothing counts further than 1.5 wheels before its first or behind its last."""
    if photo.set_name not in SETS_WITH_OTHER_TRAFFIC or not len(photo.wheels):
        return photo
    first, last, far = *photo.wheels[np.argsort(photo.wheels[:, 0])[[0, -1]]], 1e5
    sides = [[first[0] - 1.5 * first[3] - far, 0, far, far], [last[0] + last[2] + 1.5 * last[3], 0, far, far]]
    return replace(photo, ignored=np.vstack([photo.ignored, sides]))


def load_public(folder: Path, listed_test_wheels: bool = True) -> PublicPhotos:
    """Without `listed_test_wheels`, the other traffic that is listed in the test split counts as false detections."""
    if not ((folder / "stills").is_dir() and (folder / "unlabelled").is_dir()):
        raise InputError(f"{folder}: the public data folder must hold stills/ and unlabelled/")
    added = json.loads(ADDED_BOXES.read_bytes())

    def with_added(photo: Photo) -> Photo:
        key = f"{photo.set_name}/{photo.path.name}"
        wheels, ignored, listed = (_boxes(added[kind].get(key, [])) for kind in ("wheels", "ignored", "test_ignored"))
        ignored = np.vstack([ignored, listed]) if listed_test_wheels else ignored
        return replace(photo, wheels=np.vstack([photo.wheels, wheels]), ignored=np.vstack([photo.ignored, ignored]))

    def unlabelled(name: str) -> list[Photo]:
        photos = load_wheel_free([folder / "unlabelled" / name])
        return sorted((with_added(replace(photo, set_name=name)) for photo in photos), key=lambda photo: photo.path)

    stills = [_ignore_other_traffic(with_added(photo)) for photo in load_photos([folder / "stills"], quiet=True)]
    cars = sorted((photo for photo in stills if photo.set_name == "cars"), key=lambda photo: photo.path.name)
    test = [photo for photo in stills if photo.run in TEST_RUNS] + cars[-TEST_CARS:]
    training, held_out = [photo for photo in stills if photo not in test] + unlabelled("things"), []
    for photos in map(unlabelled, ("motorcycles", "street-cars")):
        cut = round(len(photos) * (1 - HELD_OUT_SHARE))
        training += [photo for photo in photos[:cut] if len(photo.wheels)]
        held_out += photos[cut:]
    return PublicPhotos(training, test, held_out)
