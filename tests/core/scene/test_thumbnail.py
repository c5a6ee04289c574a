import cv2
import numpy as np
import pytest

from core.lane import Geometry
from core.scene.thumbnail import COLUMNS, FINE, ROWS, Thumbnail, coarse


def geometry(**changes):
    values = {"line_column_px": 320, "far_ground_row_px": 280, "near_ground_row_px": 340, "min_wheel_px": 40}
    return Geometry(**values | {"max_wheel_px": 150} | changes)


@pytest.mark.parametrize("shrink", [1, 2])
@pytest.mark.parametrize("slope", [-0.1, 0, 0.07])
def test_a_sloping_road_comes_out_level_at_its_depth(slope, shrink):
    thumbnail, (rows, columns) = Thumbnail(geometry(ground_slope=slope), (640, 400), shrink), np.mgrid[:400, :640] + 0.5
    picture = np.where(rows > 280 + slope * (columns - 320), 200, 0).astype(np.uint8)
    small = coarse(
        thumbnail.fine(cv2.resize(picture, None, fx=1 / shrink, fy=1 / shrink, interpolation=cv2.INTER_AREA))
    )
    assert small.shape == (ROWS, COLUMNS)
    edge_row = np.interp(0, thumbnail.depths[0], np.arange(ROWS) + 0.5)
    assert ROWS - small.sum(axis=0) / 200 == pytest.approx(np.full(COLUMNS, edge_row), abs=0.4)


@pytest.mark.parametrize(("line_px", "left_px"), [(640, 460), (130, 0), (1150, 920)])
def test_in_a_wide_view_the_window_lies_around_the_line_and_within_the_picture(line_px, left_px):
    thumbnail = Thumbnail(geometry(line_column_px=line_px, max_wheel_px=80), (1280, 400))
    picture = np.zeros((400, 1280), np.uint8)
    picture[:, left_px + 90 :] = 100
    assert (thumbnail.left_px, thumbnail.width_px) == (left_px, 360)
    assert thumbnail.fine(picture)[0].sum() / 100 == pytest.approx(0.75 * FINE * COLUMNS, abs=0.6)
