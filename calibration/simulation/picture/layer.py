"""The steps at which an effect can take part in making a picture."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from calibration.simulation.picture.sprite import Light
from calibration.simulation.traffic.actor import Actor

# A number, or float32 with one value for each cell of a surface.
Field = np.ndarray | float


@dataclass(frozen=True)
class Placed:
    """An actor at one moment. Out of view it fades to a `presence` of 0, as its lamps and shadow reach further."""

    actor: Actor
    nose_m: float
    speed_mps: float
    presence: float

    def x_m(self, behind_m: float) -> float:
        return self.nose_m - self.actor.heading * behind_m


@dataclass(frozen=True)
class Moment:
    time_s: float
    placed: Sequence[Placed]


@dataclass(frozen=True)
class Surface:
    """Where in the world each cell of a coarse grid over the canvas lies, as float32.

    It is either the backdrop (the road and all behind it), or the upright plane at `side_m` in which a figure stands.
    """

    x_m: np.ndarray
    y_m: np.ndarray
    depth_m: np.ndarray
    side_m: float | None
    _kept: dict[Callable[["Surface"], np.ndarray], np.ndarray] = field(default_factory=dict)

    def kept(self, make: Callable[["Surface"], np.ndarray]) -> np.ndarray:
        """What `make` gives for this surface, worked out once."""
        if make not in self._kept:
            self._kept[make] = make(self).astype(np.float32)
        return self._kept[make]


class Layer:
    """The steps come in the order in which they are called. Each depends on the time alone, not on earlier calls.

    Light is linear, and 1 is that of a day. A grey level goes with the square root of the light.
    """

    # Where `draw` comes among the figures, which go from far to near. With None it is not called.
    depth_m: float | None = None

    def dress(self, scenery: np.ndarray) -> None:
        """Change the empty lane, once."""

    def shade(self, surface: Surface, moment: Moment) -> Field:
        """The share of the daylight that arrives."""
        return 1.0

    def lamplight(self, surface: Surface, moment: Moment) -> Field:
        return 0.0

    def behind(self, canvas: np.ndarray, moment: Moment) -> None:
        """Draw on the lit backdrop, before any figure."""

    def beside(self, canvas: np.ndarray, placed: Placed, moment: Moment) -> None:
        """Draw what belongs to the figure that has just been drawn."""

    def draw(self, canvas: np.ndarray, light: Light | None, moment: Moment) -> None:
        """Draw something that stands at `depth_m`."""

    def glow(self, canvas: np.ndarray, moment: Moment) -> Field:
        """The light that the air and the lens scatter over the finished canvas, on the coarse grid. 1 is white."""
        return 0.0

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        """The picture as it reaches the sensor. `picture` must be left as it is."""
        return picture

    def processed(self, picture: np.ndarray, previous: np.ndarray | None, time_s: float) -> np.ndarray:
        """The picture as it leaves the camera, which sent `previous` before it."""
        return picture
