"""Every effect by name, with the steps of making a clip in which it takes part."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from calibration.simulation.effects import electronics, headlamps, night, site, sun, traffic, weather, window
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


DARK = ("night", "infrared")
# Effects act in this order, whatever the order in which they were asked for.
EFFECTS = {
    "oblique": Effect("The camera looks 10° to 45° off square", "site", site.oblique),
    "tilted": Effect("The camera leans by 1° to 6°", "site", site.tilted),
    "wide-lens": Effect("A wide lens from nearer by, which bends straight lines", "site", site.wide_lens),
    "odd-pixels": Effect(
        "Pixels that are not square: the picture is 0.5 to 1.5 times as wide", "site", site.odd_pixels
    ),
    "posts": Effect("Bollards and poles before and behind the lane", "site", cast=site.posts),
    "barrier": Effect("A barrier arm rises for each vehicle", "site", layer=site.Barrier),
    "stop-and-go": Effect("Any fleet queues, with gaps of 0.6 to 3 m", "traffic", traffic.stop_and_go),
    "queue-start": Effect(
        "The clip starts with a queue over the line", "camera", cast=traffic.start_in_queue, needs=("stop-and-go",)
    ),
    "thin-drawbars": Effect("Drawbars are 4 cm thick and nearly black", "traffic", traffic.thin_drawbars),
    "high-lifts": Effect("Many axles are lifted, by up to 0.3 of a wheel", "traffic", traffic.high_lifts),
    "far-lane": Effect("Traffic in the next lane, and parked cars behind it", "traffic", traffic.far_lane),
    "next-lane-queue": Effect(
        "The next lane is full, and keeps this lane's pace", "traffic", cast=traffic.next_lane_queue
    ),
    "nearer-lane": Effect(
        "Vehicles whose wheels are below the picture pass while the lane is empty",
        "traffic",
        traffic.quiet_lane,
        cast=traffic.nearer_lane,
    ),
    "walkers": Effect("People walk along both edges of the lane", "traffic", traffic.walkers),
    "attendant": Effect(
        "Someone strolls and stands between the camera and the lane", "traffic", cast=traffic.attendant
    ),
    "exhaust": Effect("Steam or soot hangs behind slow vehicles", "traffic", layer=weather.Exhaust),
    "low-sun": Effect("Shadows of 4 to 14 m fill the gaps", "light", sun.low_sun, layer=sun.Sidelight),
    "dappled": Effect("The shade of leaves sways over the road and the vehicles", "light", layer=sun.Dapple),
    "canopy": Effect("The hard shadows of a roof and its pillars cross the lane", "light", layer=sun.Canopy),
    "clouds": Effect("Cloud shadows drift over the scene", "light", sun.clouds),
    "sun-flare": Effect("The sun shines into the lens, except when a truck hides it", "light", layer=sun.Flare),
    "wet-road": Effect("The road mirrors vehicles and their lamps", "weather", weather.wet, layer=weather.WetRoad),
    "spray": Effect("Wheels throw up water, more with speed", "weather", layer=weather.Spray, needs=("wet-road",)),
    "rain": Effect(
        "Streaks of rain under a grey sky", "weather", weather.downfall, layer=weather.Rain, needs=("wet-road",)
    ),
    "snow": Effect("Snow falls, and lies beside the wheel tracks", "weather", weather.downfall, layer=weather.Snow),
    "fog": Effect("Fog takes 4% to 30% of the lane's light, and more behind it", "weather", weather.fog),
    "trees": Effect("Bushes and trees sway behind the lane", "weather", layer=weather.Trees),
    "branch": Effect("Twigs sway between the camera and the vehicles' bodies", "weather", layer=weather.Branch),
    "wind": Effect("The camera sways and rolls", "weather", weather.wind),
    "drops": Effect("Drops land on the window, stay, and run off", "weather", layer=window.Drops),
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
    "glare": Effect("Full beams veil the picture as each vehicle comes on", "night", layer=headlamps.Glare, needs=DARK),
    "slow-shutter": Effect("Exposures of 1/100 to 1/30 s", "night", night.slow_shutter, needs=DARK),
    "beacon": Effect("A warning light flashes or turns", "night", layer=night.Beacon, needs=DARK),
    "insects": Effect("Moths and dust shine before the lens", "night", layer=window.Insects, needs=DARK[::-1]),
    "web": Effect("A spider's web shines and trembles before the lens", "night", layer=window.Web, needs=DARK[::-1]),
    "mains-bands": Effect(
        "Bands from flickering lamps crawl over the picture", "night", layer=electronics.MainsBands, needs=DARK
    ),
    "mode-switch": Effect(
        "The camera switches between its day and night modes every few seconds",
        "night",
        layer=night.ModeSwitch,
        needs=("headlamps",),
    ),
    "dirty-window": Effect("Dust and specks of mud on the window", "camera", layer=window.Dirt),
    "soft-focus": Effect("The lens is out of focus", "camera", layer=electronics.SoftFocus),
    "exposure-steps": Effect("The exposure jumps, and follows each vehicle", "camera", electronics.exposure_steps),
    "denoise": Effect("Heavy denoising, with ghosts behind what moves", "camera", layer=electronics.Denoiser),
    "low-bit-rate": Effect("Coarse and stale blocks", "camera", layer=electronics.LowBitRate),
    "stalls": Effect(
        "The picture repeats for about 0.6 s in a passage, behind even time stamps", "camera", timing=electronics.stalls
    ),
    "smart-codec": Effect(
        "Two frames a second while nothing is in view", "camera", traffic.quiet_lane, timing=electronics.smart_codec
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
