"""Sees from the wheels' boxes that an export has stretched its pictures, and gives them their shape back."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from calibration.datasets.photo import Photo
from calibration.datasets.pictures import MAX_SIDE_PX

# A stretch is the logarithm of a wheel's width over its height. In real sets, nine photos in ten lie within 0.15 of
# their set's. The least usual stretch, from 4:3 to a square, is 0.29, and from there to 16:9 is as far again.
SAME_STRETCH = 0.17
MAX_STRETCH = float(np.log(8))
# Less than this share is odd wheels, not another camera, unless they are far from all others in a stretched set.
LEAST_SHARE, FAR = 0.15, 0.4
# Among pictures of other shapes, fewer square ones are square by chance.
LEAST_SQUARE = 10
_EDGE_PX = 2

Size = tuple[int, int]


def stretch_of(photo: Photo, size: Size) -> float:
    """NaN without a whole wheel. One that the picture's edge cuts says nothing."""
    corners, extents = photo.wheels[:, :2], photo.wheels[:, 2:]
    whole = extents[((corners > _EDGE_PX) & (corners + extents < np.subtract(size, _EDGE_PX))).all(axis=1)]
    return float(np.median(np.log(whole[:, 0] / whole[:, 1]))) if len(whole) else np.nan


def _groups(stretches: np.ndarray) -> list[np.ndarray]:
    """The indices of photos with about the same stretch, the most usual first."""
    groups, left = [], np.argsort(stretches)[: np.count_nonzero(~np.isnan(stretches))]
    while len(left):
        values = stretches[left]
        near = np.searchsorted(values, values + SAME_STRETCH) - np.searchsorted(values, values - SAME_STRETCH)
        centre = values[np.argmax(near)]
        for _ in range(3):  # The window may have taken in the edge of a neighbour.
            inside = np.abs(values - centre) <= SAME_STRETCH
            centre = np.median(values[inside])
        groups.append(left[inside])
        left = left[~inside]
    return groups


def _settled(stretches: np.ndarray) -> np.ndarray:
    """One box is too rough to go by, but a set may mix cameras, or portrait with landscape."""
    groups = _groups(stretches)
    centres = [float(np.median(stretches[group])) for group in groups]
    least = LEAST_SHARE * sum(map(len, groups))
    usual = [centre for centre, group in zip(centres, groups, strict=True) if len(group) >= least]
    settled = np.full(len(stretches), centres[0] if centres else 0.0)
    for centre, group in zip(centres, groups, strict=True):
        nearest = min(usual, key=lambda each: abs(each - centre), default=centre)
        settled[group] = nearest if abs(nearest - centre) < FAR or abs(centres[0]) < SAME_STRETCH else centre
    return settled


def _restored(photo: Photo, size: Size, stretch: float) -> Photo:
    """It keeps its area, so that small wheels stay large enough and large sets fit in memory."""
    if not SAME_STRETCH <= abs(stretch) <= MAX_STRETCH:
        return photo
    width, height = np.rint(np.exp([-stretch / 2, stretch / 2]) * size).clip(1, MAX_SIDE_PX).astype(int).tolist()
    zoom = np.tile(np.divide((width, height), size), 2)
    return replace(photo, wheels=photo.wheels * zoom, ignored=photo.ignored * zoom, size=(width, height))


def unstretched(photos: Sequence[Photo], sizes: Sequence[Size], resized: bool) -> list[Photo]:
    """Only square pictures, unless the export says that it `resized` all: wheels are narrow from an angle, too."""
    suspects = [index for index, (width, height) in enumerate(sizes) if resized or width == height]
    if len(suspects) < min(LEAST_SQUARE, len(photos) / 2):
        return list(photos)
    stretches = _settled(np.array([stretch_of(photos[index], sizes[index]) for index in suspects]))
    result = list(photos)
    for index, stretch in zip(suspects, stretches, strict=True):
        result[index] = _restored(photos[index], sizes[index], stretch)
    return result
