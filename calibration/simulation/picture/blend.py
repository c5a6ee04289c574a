"""The loops over every pixel. Each does in one pass what takes OpenCV five or six.

Light comes as float32 `bands`: as wide as the picture, but with few rows, between which the loops interpolate.
Pictures are uint8, and are changed in place.
"""

import numpy as np
from numba import njit

WHITE, PER_LEVEL = np.float32(255), np.float32(1 / 255)


@njit(cache=True, nogil=True)
def _band_row(bands: np.ndarray, row: int, height: int, left: int, out: np.ndarray) -> None:
    """Writes to `out` the light of one picture row, from column `left` on."""
    place = min(max((row + 0.5) * len(bands) / height - 0.5, 0.0), len(bands) - 1.0)
    above, below = bands[int(place), left:], bands[min(int(place) + 1, len(bands) - 1), left:]
    share = np.float32(place - int(place))
    for x in range(len(out)):
        out[x] = above[x] + share * (below[x] - above[x])


# Fused multiplies and adds round as OpenCV does, so that the two give the same picture.
@njit(cache=True, nogil=True, fastmath={"contract"})
def paste(
    picture: np.ndarray,
    grey: np.ndarray,
    alpha: np.ndarray,
    corner: tuple[int, int],
    share: float,
    bands: np.ndarray,
    haze: float,
) -> None:
    """Lays premultiplied `grey` over the picture, with its corner `share` of a pixel right of (column, row).

    Its grey levels are multiplied by `bands` and raised by `haze`.
    """
    left, top = corner
    x0, x1 = max(left + 1, 0), min(left + grey.shape[1], picture.shape[1])
    if x0 >= x1:
        return
    behind, ahead, haze_share = np.float32(share), np.float32(1 - share), np.float32(haze / 255)
    gain = np.empty(x1 - x0, np.float32)
    for y in range(max(top, 0), min(top + len(grey), len(picture))):
        target, greys, alphas = picture[y, x0:], grey[y - top, x0 - left - 1 :], alpha[y - top, x0 - left - 1 :]
        _band_row(bands, y, len(picture), x0, gain)
        for x in range(len(gain)):
            own = np.rint(np.float32(greys[x]) * behind + np.float32(greys[x + 1]) * ahead)
            cover = np.rint(np.float32(alphas[x]) * behind + np.float32(alphas[x + 1]) * ahead)
            under = np.rint(np.float32(target[x]) * (WHITE - cover) * PER_LEVEL)
            target[x] = np.int32(min(under + np.rint(own * gain[x] + cover * haze_share), WHITE))


@njit(cache=True, nogil=True)
def relight(picture: np.ndarray, bands: np.ndarray, haze: np.ndarray) -> None:
    """Multiplies grey levels by `bands`, and adds float32 `haze`, which has one value a picture row."""
    gain = np.empty(picture.shape[1], np.float32)
    for y in range(len(picture)):
        _band_row(bands, y, len(picture), 0, gain)
        row, offset = picture[y], haze[y]
        for x in range(len(gain)):
            row[x] = np.int32(min(np.rint(np.float32(row[x]) * gain[x] + offset), WHITE))


@njit(cache=True, nogil=True, error_model="numpy")
def add_light(picture: np.ndarray, bands: np.ndarray) -> None:
    """Adds linear light, of which 1 is white, to grey levels that go with its square root."""
    light = np.empty(picture.shape[1], np.float32)
    for y in range(len(picture)):
        _band_row(bands, y, len(picture), 0, light)
        row = picture[y]
        for x in range(len(light)):
            level = np.float32(row[x])
            row[x] = np.int32(min(np.rint(np.sqrt(level * level + WHITE * WHITE * light[x])), WHITE))
