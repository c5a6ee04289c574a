"""One vehicle or walker on its way past the camera."""

from dataclasses import dataclass

from calibration.simulation.traffic.motion import Motion
from calibration.simulation.vehicles.model import Model


@dataclass(frozen=True)
class Actor:
    """`depth_m` is that of the near wheels. `heading` is 1 when the nose points right and -1 when it points left."""

    model: Model
    depth_m: float
    heading: int
    motion: Motion

    def nose_m(self, time_s: float) -> float:
        return self.heading * self.motion.at(time_s)

    def present(self, time_s: float) -> bool:
        return self.motion.start_s <= time_s <= self.motion.end_s
