"""The lane file that follows from a simulated site's own geometry, with the margins that a survey leaves."""

import math

import numpy as np

from calibration.simulation.camera import TRUCK_WIDTH_M, Mounting
from calibration.simulation.optics import Optics
from core.detection.search import MIN_WHEEL_PX
from core.events import Direction
from core.lane import Geometry, Identity, Lane, Picture

SMALL_WHEEL_M, LARGE_WHEEL_M = 0.56, 1.08
MOTORCYCLE_WIDTH_M = 0.3
# The picture is halved for as long as the smallest wheel keeps this size, which the shipped model needs.
LEAST_WORKING_WHEEL_PX = 17


def true_lane(optics: Optics, mounting: Mounting, offsets_m: tuple[float, float], heading: int) -> Lane:
    """It allows for all that may come, from a truck at the near edge to a motorcycle at the far one."""
    width, height = optics.size
    near_m = mounting.lane_middle_m + max(offsets_m[0], mounting.nearest_offset_m) - TRUCK_WIDTH_M / 2
    far_m = mounting.lane_middle_m + max(offsets_m[1], mounting.nearest_offset_m) - MOTORCYCLE_WIDTH_M / 2

    def track(depth_m: float, diameter_m: float) -> tuple[np.ndarray, np.ndarray]:
        """Where a wheel touches the road and how tall it is: at the line, and halfway to either edge."""
        line_m = optics.camera.slant * depth_m
        x_m = (np.insert(optics.lane_camera.span_m(depth_m), 1, line_m) + line_m) / 2
        feet, tops = (optics.project(x_m, np.full(3, y_m), depth_m) for y_m in (0.0, diameter_m))
        return feet, np.linalg.norm(tops - feet, axis=1)

    (near_feet, large_px), (far_feet, small_px) = track(near_m, LARGE_WHEEL_M), track(far_m, SMALL_WHEEL_M)
    run_px, fall_px = np.subtract(*track(mounting.distance_m + 0.3, LARGE_WHEEL_M)[0][[2, 0]])
    least_px = np.clip(0.8 * small_px.min(), MIN_WHEEL_PX, height)
    most_px = np.clip(1.2 * large_px.max(), least_px, max(1.15 * height, least_px))
    lowest_px = height + most_px / 2 - 0.2
    far_px = np.clip(far_feet[1, 1] - 0.3 * small_px[1], least_px / 2 + 0.2, lowest_px)
    geometry = Geometry(
        line_column_px=width / 2,
        far_ground_row_px=round(far_px, 1),
        near_ground_row_px=round(np.clip(near_feet[1, 1] + 0.3 * large_px[1], far_px, lowest_px), 1),
        ground_slope=round(np.clip(fall_px / run_px, -0.3, 0.3), 3) + 0.0,
        min_wheel_px=round(least_px, 1),
        max_wheel_px=round(most_px, 1),
    )
    halvings = math.floor(math.log2(min(geometry.min_wheel_px / LEAST_WORKING_WHEEL_PX, min(width, height) / 16)))
    return Lane(
        lane=Identity(direction=Direction.LEFT_TO_RIGHT if heading > 0 else Direction.RIGHT_TO_LEFT),
        picture=Picture(width_px=width, height_px=height, shrink=1 << min(max(halvings, 0), 4)),
        geometry=geometry,
    )
