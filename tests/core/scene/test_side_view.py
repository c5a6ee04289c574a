import numpy as np
import pytest

from core.layout import Axle, Layout
from core.scene.side_view import HEIGHT_PX, SideView
from tests.lanes import SIDE_LANE


@pytest.mark.parametrize("heading", [1, -1])
def test_a_vehicle_longer_than_the_picture_comes_out_whole_and_in_order(heading):
    """Its side grows brighter from nose to tail."""
    view, columns_px = SideView(SIDE_LANE), np.arange(640) - 320
    for reading_px in heading * np.arange(-400, 2400, 27):
        behind_px = heading * (reading_px - columns_px)
        view.add(np.tile(np.clip(behind_px / 8, 0, 255).astype(np.uint8), (360, 1)), reading_px)
    picture = view.marked(Layout((Axle(heading * 900, 0, 0, 100, 280),), 0, heading * 1800))
    side = picture[5, HEIGHT_PX // 4 : -HEIGHT_PX // 4, 0][::-heading]
    assert side == pytest.approx(np.linspace(0, 225, 800), abs=2)
    ringed = np.flatnonzero((picture[..., 1] != picture[..., 0]).any(axis=0))
    assert ringed.mean() == pytest.approx(picture.shape[1] / 2, abs=2)
