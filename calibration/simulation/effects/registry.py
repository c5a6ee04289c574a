"""Every effect by name, with the steps of making a clip in which it takes part."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.simulation.effects import headlamps, night, site
from calibration.simulation.picture.layer import Layer
from calibration.simulation.plan import Plan, Setting
from calibration.simulation.traffic.shutter import Shutter


@dataclass(frozen=True)
class Effect:
    """Each step gets random numbers of its own and the effect's strength, from 0 to 1."""

    description: str
    group: Literal["night", "weather", "light", "site", "traffic", "camera"]
    # Before the traffic is made.
    plan: Callable[[Plan, np.random.Generator, float], None] | None = None
    # After it, to add actors or to move them.
    cast: Callable[[Setting, np.random.Generator, float], None] | None = None
    timing: Callable[[Shutter, Setting, np.random.Generator, float], Shutter] | None = None
    layer: Callable[[Setting, np.random.Generator, float], Layer] | None = None
    # It cannot be without one of these, and brings the first if none was asked for.
    needs: tuple[str, ...] = ()


# Effects act in this order, whatever the order in which they were asked for.
EFFECTS = {
    "night": Effect(
        "Lamps on posts, a dark roadside and a noisy picture",
        "night",
        night.darken,
        layer=night.Lamps,
        needs=("headlamps",),
    ),
    "infrared": Effect(
        "The camera's own lamp, with a hot spot and a black roadside",
        "night",
        night.darken_for_infrared,
        layer=night.Infrared,
        needs=("headlamps",),
    ),
    "headlamps": Effect(
        "Pools of light on the road, and lamps that bloom; in twilight if it is not night",
        "night",
        night.twilight,
        layer=headlamps.Headlamps,
    ),
    "glare": Effect(
        "Full beams veil the picture as each vehicle comes on",
        "night",
        layer=headlamps.Glare,
        needs=("night", "infrared"),
    ),
    "slow-shutter": Effect("Exposures of 1/100 to 1/30 s", "night", night.slow_shutter, needs=("night", "infrared")),
    "mode-switch": Effect(
        "The camera switches between its day and night modes every few seconds",
        "night",
        layer=night.ModeSwitch,
        needs=("headlamps",),
    ),
    "beacon": Effect("A warning light flashes or turns", "night", layer=night.Beacon, needs=("night", "infrared")),
    "oblique": Effect("The camera looks 10° to 45° off square", "site", site.oblique),
    "tilted": Effect("The camera leans by 1° to 6°", "site", site.tilted),
    "wide-lens": Effect("A wide lens from nearer by, which bends straight lines", "site", site.wide_lens),
    "odd-pixels": Effect(
        "Pixels that are not square: the picture is 0.5 to 1.5 times as wide", "site", site.odd_pixels
    ),
}


def strengths(wanted: Mapping[str, float | None], draw: Callable[[str], float]) -> dict[str, float]:
    """The wanted effects and those that they need, in the order of EFFECTS. `draw` gives the missing strengths."""
    names = [name for name in EFFECTS if name in wanted]
    for name in names:  # The list grows as it is read.
        if (needs := EFFECTS[name].needs) and not set(needs) & set(names):
            names.append(needs[0])
    given = {name: wanted.get(name) for name in EFFECTS if name in names}
    return {name: round(draw(name), 3) if strength is None else strength for name, strength in given.items()}
