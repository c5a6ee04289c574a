"""The kinds of feature plane, and the window through which a model sees them."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Literal

import numpy as np

FeatureKind = Literal["channels", "haar"]
CELL_PX = 2

# A square root evens out sensor noise and gives dark tyres most of the range.
TONE_CURVE = np.rint(np.sqrt(np.arange(256) * 255.0)).astype(np.uint8)


@dataclass(frozen=True)
class Window:
    """A square of cells around a wheel of `wheel_px`. Its values are numbered by row, then plane, then column."""

    features: FeatureKind = "channels"
    cells: int = 14
    wheel_px: float = 21.0

    @property
    def _module(self) -> ModuleType:
        # Imported on demand, so that a lane never compiles the kind that it does not use.
        return importlib.import_module(f"core.detection.{self.features}")

    @property
    def planes(self) -> int:
        """The kind's planes and one of zeros, against which a split can compare a single cell."""
        return self._module.PLANES + 1

    @property
    def margin_cells(self) -> int:
        """How far beyond a cell its values look."""
        return self._module.MARGIN_CELLS

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.cells, self.planes, self.cells

    @property
    def values(self) -> int:
        return self.cells * self.planes * self.cells

    @property
    def patch_px(self) -> int:
        """The side of the picture that one window depends on."""
        return CELL_PX * (self.cells + 2 * self.margin_cells)

    def scratch_for(self, picture_px: int) -> np.ndarray:
        return np.zeros((self._module.SCRATCH_PLANES, picture_px // CELL_PX**2), np.uint16)

    @property
    def fill_planes(self) -> Callable[[np.ndarray, np.ndarray, np.ndarray], None]:
        return self._module.fill_planes
