"""Everything that a training run depends on, besides its photos."""

from dataclasses import dataclass, field
from typing import Literal

from calibration.training.methods import Limits, Prices, Targets
from core.detection.features import Window

Method = Literal["classic", "cost", "tree"]


@dataclass(frozen=True)
class Recipe:
    method: Method = "cost"
    window: Window = field(default_factory=Window)
    scales_per_octave: int = 4
    targets: Targets = field(default_factory=Targets)
    prices: Prices = field(default_factory=Prices)
    limits: Limits = field(default_factory=Limits)
    # Wheel windows a node trains on; background, validation and mining are in proportion.
    samples: int = 40_000
    weak_depth: int = 4
    rate: float = 0.4
    tries: int = 320
    drawn_share: float = 0.05
    validation_share: float = 0.15
    seed: int = 0
