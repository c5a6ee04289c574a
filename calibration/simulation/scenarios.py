"""The named kinds of traffic and weather that the simulator offers."""

from dataclasses import dataclass
from enum import Enum, auto

from calibration.simulation.picture.sensor import Conditions
from calibration.simulation.vehicles.fleet import KINDS, TRUCKS, Fittings

MIXED = (*KINDS, "car", "car", "rigid", "semi-trailer")


class Manoeuvre(Enum):
    PASS = auto()
    PITCH_STEP = auto()  # Advances by the pitch of its tandem from one frame to the next
    LONG_STOP = auto()
    ROLL_BACK = auto()  # Rocks one axle to and fro over the line
    TAIL_ROLL_BACK = auto()  # Clears the line, rolls its last axle back over it, and drives on
    BACK_OUT = auto()
    REVERSAL = auto()  # Clears the line, then backs out altogether
    WRONG_WAY = auto()


@dataclass(frozen=True)
class Scenario:
    """Pairs are ranges from which each vehicle draws. `size` and `fps` default to those of the mounting."""

    description: str
    vehicles: int = 12
    mounting: str = "side"
    size: tuple[int, int] | None = None
    fps: float | None = None
    kinds: tuple[str, ...] = MIXED
    kinds_in_order: bool = False
    fittings: Fittings = Fittings()  # noqa: RUF009
    # A vehicle takes the lower of `speed_kmh` and this share of the speed at which a wheel is whole in four frames.
    speed_kmh: tuple[float, float] = (20, 60)
    limit_share: tuple[float, float] = (0.6, 0.98)
    headway_s: tuple[float, float] = (0.6, 1.6)
    # From the middle of the lane, away from the camera.
    offset_m: tuple[float, float] = (-0.6, 0.6)
    # The lane's direction: 1 is left to right, -1 right to left, and None leaves it to the seed.
    heading: int | None = None
    # Given to the vehicles in turn. A queue ignores them.
    manoeuvres: tuple[Manoeuvre, ...] = (Manoeuvre.PASS,)
    queue: bool = False
    # A queue in which each driver keeps a gap, a pace and a delay of their own.
    ragged_queue: bool = False
    starts_in_view: bool = False
    far_lane: bool = False
    pedestrians: bool = False
    parked_cars: bool = False
    losses_per_s: float = 0.0
    uneven_frames: bool = False
    conditions: Conditions = Conditions()  # noqa: RUF009


SCENARIOS = {
    "demo": Scenario(
        "A motorcycle, a car, a rigid truck, a semi-trailer and a car with a caravan, in good light",
        vehicles=5,
        kinds=("motorcycle", "car", "rigid", "semi-trailer", "car-caravan"),
        kinds_in_order=True,
        fittings=Fittings(loads=("box", "curtain", "tank"), decoy_share=0, raised_share=0, hose_share=0),
        speed_kmh=(18, 22),
        headway_s=(0.9, 1.1),
        offset_m=(-0.1, 0.3),
        heading=1,
        conditions=Conditions(noise=1.2, auto_exposure=0.1),
    ),
    "rough": Scenario(
        "A few seconds from a street camera at 10 fps: a vehicle already in view, parked cars, lines and text",
        vehicles=1,
        mounting="street",
        fps=10,
        kinds=("car", "car", "van", "car-trailer", "bus", "rigid", "rigid", "semi-trailer"),
        speed_kmh=(25, 50),
        starts_in_view=True,
        parked_cars=True,
        conditions=Conditions(exposure_s=0.005, noise=3.5, overlay=True),
    ),
    "free-flow": Scenario("Mixed traffic at 20 to 60 km/h"),
    "toll-booth": Scenario(
        "Mixed traffic from close by at wheel height, with a far lane and a lively exposure control",
        vehicles=6,
        mounting="close",
        far_lane=True,
        conditions=Conditions(auto_exposure=0.7),
    ),
    "fast": Scenario(
        "Up to the speed at which each wheel is whole in four frames", speed_kmh=(85, 130), limit_share=(0.8, 0.99)
    ),
    "tandem-step": Scenario(
        "Trucks that advance by the pitch of their tandem in each frame",
        kinds=("semi-trailer", "b-double", "drawbar"),
        speed_kmh=(80, 100),
        offset_m=(0.5, 0.6),
        manoeuvres=(Manoeuvre.PITCH_STEP,),
    ),
    "too-fast": Scenario(
        "Faster than the view allows, so that axles can pass unseen",
        mounting="close",
        speed_kmh=(30, 110),
        limit_share=(1.5, 8),
    ),
    "queue": Scenario("Stop-and-go, with gaps of 1 m at each stop", vehicles=8, speed_kmh=(12, 18), queue=True),
    "ragged-queue": Scenario(
        "Stop-and-go, with gaps of 0.6 to 3 m and drivers who do not move as one",
        vehicles=8,
        speed_kmh=(8, 20),
        ragged_queue=True,
    ),
    "long-stop": Scenario(
        "One vehicle in ten stands for five minutes with an axle on the line",
        vehicles=3,
        speed_kmh=(15, 30),
        manoeuvres=(Manoeuvre.PASS, Manoeuvre.LONG_STOP) + (Manoeuvre.PASS,) * 8,
    ),
    "roll-back": Scenario(
        "Vehicles roll back over the line, some after they have cleared it, and drive on",
        vehicles=6,
        speed_kmh=(12, 25),
        manoeuvres=(Manoeuvre.ROLL_BACK, Manoeuvre.TAIL_ROLL_BACK),
    ),
    "backing-out": Scenario(
        "Every second vehicle backs out, from part-way or after it has cleared the line",
        vehicles=8,
        speed_kmh=(12, 25),
        manoeuvres=(Manoeuvre.PASS, Manoeuvre.BACK_OUT, Manoeuvre.PASS, Manoeuvre.REVERSAL),
    ),
    "wrong-way": Scenario(
        "Every third vehicle comes the wrong way", manoeuvres=(Manoeuvre.PASS, Manoeuvre.PASS, Manoeuvre.WRONG_WAY)
    ),
    "lost-frames": Scenario("Gaps of one frame to most of a second, shown by the time stamps", losses_per_s=0.7),
    "uneven-frames": Scenario("Skipped and repeated frames behind even time stamps", uneven_frames=True),
    "far-lane": Scenario("Traffic in the next lane and parked cars behind it", far_lane=True, parked_cars=True),
    "pedestrians": Scenario("People walk along both edges of the lane", headway_s=(1, 3), pedestrians=True),
    "spare-wheels": Scenario(
        "Upright spare wheels and round tank ends", kinds=(*TRUCKS, "van"), fittings=Fittings(decoy_share=1)
    ),
    "cargo-cars": Scenario("Trucks that carry cars", kinds=TRUCKS, fittings=Fittings(loads=("cars",))),
    "plain-trailers": Scenario(
        "Long trailers with blank sides and nothing underneath", kinds=TRUCKS[1:], fittings=Fittings(loads=("plain",))
    ),
    "raised-axles": Scenario(
        "Most tandems and tridems have an axle lifted by 5 to 22 cm", kinds=TRUCKS, fittings=Fittings(raised_share=0.7)
    ),
    "heights": Scenario("A picture tall enough to show every roof", size=(640, 560)),
    "cloud": Scenario("Cloud shadows drift over the scene", conditions=Conditions(cloud=0.5)),
    "dusk": Scenario(
        "The light fades to a third, with long exposures and noise",
        conditions=Conditions(exposure_s=0.008, noise=2.5, dusk=0.67),
    ),
    "exposure-steps": Scenario(
        "The exposure jumps every second or two", conditions=Conditions(exposure_step=1.5, auto_exposure=0.7)
    ),
    "shaking-pole": Scenario("The camera sways and rolls in the wind", conditions=Conditions(shake=0.008)),
}
