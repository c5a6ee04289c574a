"""Where in a picture to look for wheels."""

from dataclasses import dataclass

# Below this the picture would be enlarged nearly twice, and shows too little of a wheel anyway.
MIN_WHEEL_PX = 12.0
# How far above the road a raised axle's tyre may hang, in diameters.
MAX_LIFT = 0.27


@dataclass(frozen=True)
class Search:
    """The wheel diameters, and optionally the rows in which centres may lie or in which tyres may touch the road."""

    min_wheel_px: float
    max_wheel_px: float
    rows_px: tuple[float, float] | None = None
    ground_rows_px: tuple[float, float] | None = None

    def centre_rows_px(self, diameter_px: float, height_px: int) -> tuple[float, float]:
        """Empty, with the first above the second, where no wheel of that size can be."""
        top, bottom = self.rows_px or (0, height_px)
        if self.ground_rows_px:
            top = max(top, self.ground_rows_px[0] - (0.5 + MAX_LIFT) * diameter_px)
            bottom = min(bottom, self.ground_rows_px[1] - 0.45 * diameter_px)
        return max(top, 0), min(bottom, height_px)


def whole_photo(shape: tuple[int, ...], min_wheel_px: float | None = None, max_wheel_px: float | None = None) -> Search:
    """By default, wheels from 20 px, or a sixtieth of the longer side, up to the shorter side."""
    least_px = min_wheel_px or min(max(20.0, max(shape) / 60), max_wheel_px or max(shape))
    return Search(least_px, max(least_px, min(max_wheel_px or min(shape), 2 * max(shape))))
