"""What crossed the line, and a vehicle's axles with their groups and lifts."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import median

from core.counting.faces import Face
from core.counting.tracks import Track
from core.measures import Measure

# Track qualities: under the first it is noise, from the second it is an axle, from the third beyond doubt.
FAINT, TAKEN, SURE = 0.5, 0.8, 1.2
# Two axles cannot be closer than this, in diameters.
LEAST_PITCH = 0.82
# Axles closer than this, in diameters, form a tandem or tridem. Only those are ever raised.
GROUP_PITCH = 2.0
# An axle whose centre stands this far above its group's lowest, in diameters, is raised; give or take the second.
RAISED, RAISED_DOUBT = 0.055, 0.015


@dataclass(eq=False)
class Crossing:
    """Something that crossed the line at one place on the vehicle. `net` is 1 to the right, −1 to the left, 0 if it
    went back. It has several tracks if it was lost, or left the picture and returned.
    """

    place_px: float
    capture_s: float
    net: int
    heading: int
    tracks: list[Track]
    drift_px: float

    @property
    def track(self) -> Track:
        first, last = self.tracks[0], self.tracks[-1]
        return last if last.quality > first.quality else first


@dataclass(frozen=True, eq=False)
class Axle:
    place_px: float
    drift_px: float
    capture_s: float
    quality: float
    face: Face | None
    diameter_px: float
    ground_row_px: float
    centre_row_px: float

    @classmethod
    def of(cls, crossing: Crossing) -> "Axle":
        track = crossing.track
        whereabouts = (crossing.place_px, crossing.drift_px, crossing.capture_s)
        return cls(*whereabouts, track.quality, None if track.face is None else track.face.tolist(), *track.shape_px)

    def pitch_to(self, other: "Axle") -> float:
        return abs(self.place_px - other.place_px) / max(self.diameter_px, other.diameter_px)


@dataclass(frozen=True)
class Verdict:
    """Axles from the front. `doubtful` if one was taken or left on thin evidence."""

    axles: tuple[Axle, ...] = ()
    doubtful: bool = False
    has_strangers: bool = False

    @cached_property
    def diameter_px(self) -> float:
        return median(axle.diameter_px for axle in self.axles)

    @cached_property
    def ground_row_px(self) -> float:
        return ground_line(list(self.axles))[0]

    @cached_property
    def spacings_px(self) -> list[float]:
        return [abs(rear.place_px - front.place_px) for front, rear in pairwise(self.axles)]

    @cached_property
    def spacing_drifts_px(self) -> list[float]:
        """How far the odometer may have drifted over each spacing."""
        return [abs(rear.drift_px - front.drift_px) for front, rear in pairwise(self.axles)]

    @cached_property
    def groups(self) -> list[list[Axle]]:
        groups: list[list[Axle]] = []
        for axle in self.axles:
            if groups and axle.pitch_to(groups[-1][-1]) < GROUP_PITCH:
                groups[-1].append(axle)
            else:
                groups.append([axle])
        return groups

    @cached_property
    def lifts(self) -> list[float]:
        """Each axle's height over the lowest of its group, in diameters. The first axle steers, and is never raised."""
        return [
            (max(other.centre_row_px for other in group) - axle.centre_row_px) / axle.diameter_px * self._may_lift(axle)
            for group in self.groups
            for axle in group
        ]

    def _may_lift(self, axle: Axle) -> bool:
        return len(self.axles) > 2 and axle is not self.axles[0]

    @cached_property
    def ground_axles(self) -> Measure:
        unsure = sum(abs(lift - RAISED) < RAISED_DOUBT for lift in self.lifts)
        return Measure(len(self.axles) - len(self.raised_positions), unsure)

    @cached_property
    def raised_positions(self) -> tuple[int, ...]:
        return tuple(position for position, lift in enumerate(self.lifts, 1) if lift > RAISED)


def ground_line(candidates: list[Axle]) -> tuple[float, float]:
    """The vehicle's ground row and wheel size: those of the lowest good wheels, as cargo and spares ride higher."""
    best = max(axle.quality for axle in candidates)
    good = [axle for axle in candidates if axle.quality >= min(0.5 * best, SURE)]
    lowest = max(good, key=lambda axle: axle.ground_row_px)
    level = [axle for axle in good if lowest.ground_row_px - axle.ground_row_px < 0.12 * lowest.diameter_px]
    return median(axle.ground_row_px for axle in level), median(axle.diameter_px for axle in level)
