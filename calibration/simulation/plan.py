"""What the effects of one clip have decided, and the lane as it then stands."""

from dataclasses import dataclass, field, replace
from typing import Any

from calibration.simulation.camera import Mounting
from calibration.simulation.optics import Lens, Optics
from calibration.simulation.picture.shadow import Sun
from calibration.simulation.scenarios import Scenario
from calibration.simulation.traffic.actor import Actor


@dataclass
class Plan:
    """Effects change it in turn, before any traffic is made."""

    scenario: Scenario
    mounting: Mounting
    lens: Lens = field(default_factory=Lens)
    # The sky's light, in linear terms and after the camera's own gain, against that of a day.
    daylight: float = 1.0
    # The seed's own sun shines if this is None. Its shadows keep `shadow_share` of their strength.
    sun: Sun | None = None
    shadow_share: float = 1.0
    # The share of the light that fog scatters in each metre.
    fog_per_m: float = 0.0
    # How well the road mirrors, from 0 to 1.
    wetness: float = 0.0

    @property
    def dark(self) -> bool:
        return self.daylight < 0.1

    @property
    def airborne_grey(self) -> float:
        """How bright fog and spray are. At night they have only the lane's lamps."""
        return max(205 * self.daylight**0.5, 48.0)

    def change(self, **fields: Any) -> None:
        self.scenario = replace(self.scenario, **fields)

    def worsen(self, **least: float) -> None:
        """Raise each of these `Conditions` to at least the given value."""
        conditions = self.scenario.conditions
        raised: dict[str, Any] = {name: max(value, getattr(conditions, name)) for name, value in least.items()}
        self.change(conditions=replace(conditions, **raised))


@dataclass
class Setting:
    """`lane` is the counted traffic, whose direction is `heading`. `others` move, and `fixtures` stand."""

    plan: Plan
    optics: Optics
    heading: int
    lane: list[Actor]
    duration_s: float
    others: list[Actor] = field(default_factory=list)
    fixtures: list[Actor] = field(default_factory=list)


def between(mild: float, worst: float, strength: float) -> float:
    return mild + (worst - mild) * strength
