"""Turns finished passages into numbered vehicles, and into reversals of them."""

from dataclasses import dataclass

from core.classes.scheme import Facts, Scheme
from core.counting.axles import SURE, Verdict
from core.counting.darkness import Darkness
from core.counting.faces import unlikeness
from core.counting.joins import is_odd
from core.counting.metres import measures_of
from core.counting.passage import Passage
from core.events import UNKNOWN_CLASS, Direction, Event, Flag, Reversal, Vehicle
from core.lane import Lane

# With no wheel found, a vehicle is at least this many of the smallest wheels long. People are shorter.
LEAST_LENGTH = 4.0
# No vehicle backs faster than this many wheels a second: about 30 km/h for a car.
REVERSING_SPEED = 13.0
REVERSAL_WITHIN_S = 600.0
# For so long, the same wheel is no more unlike itself than this.
SAME_LIGHT_S, SAME_WHEEL = 20.0, 0.18
REMEMBERED = 4
LEAST_PRESENCE_S = 0.1
# The longest overhang in wheels, with the shadow that may be taken for it.
MAX_OVERHANG = 7.0


@dataclass(frozen=True)
class _Reported:
    vehicle: Vehicle
    verdict: Verdict
    rear_overhang_px: float


def _overhangs_px(passage: Passage, verdict: Verdict) -> tuple[float, float]:
    """How far the body reaches beyond its first axle and its last."""
    if not verdict.axles:
        return 0, 0
    heading = passage.heading
    ends_px = (passage.end_px, passage.moved_px) if passage.grounded_frames else (passage.end_px,)
    rear_px = min((end_px - verdict.axles[-1].place_px) * heading for end_px in ends_px)
    return (verdict.axles[0].place_px - passage.start_px) * heading, rear_px


def _overhangs(passage: Passage, verdict: Verdict) -> bool:
    """Whether the body reaches so far beyond its end axles that there must be another."""
    is_measured = not (passage.flags or passage.far_traffic)
    return is_measured and max(_overhangs_px(passage, verdict)) > MAX_OVERHANG * verdict.diameter_px


def _has_the_same_spacings(returning: Verdict, before: Verdict) -> bool:
    """As far as the odometer can tell, which drifts along a blank trailer."""
    now = zip(returning.spacings_px[::-1], returning.spacing_drifts_px[::-1], strict=True)
    then = zip(before.spacings_px, before.spacing_drifts_px, strict=True)
    return all(
        abs(now_px - then_px) <= 0.08 * then_px + 0.2 * returning.diameter_px + (now_drift_px + then_drift_px)
        for (now_px, now_drift_px), (then_px, then_drift_px) in zip(now, then, strict=True)
    )


def _has_the_same_wheels(returning: Verdict, before: Verdict) -> bool:
    """Many cars share a wheelbase, and fewer their wheels too."""
    pairs = zip(returning.axles[::-1], before.axles, strict=True)
    misfits = [unlikeness(now.face, then.face) for now, then in pairs if now.face and then.face]
    return sum(misfits) <= SAME_WHEEL * len(misfits)


class Recorder:
    def __init__(self, lane: Lane, scheme: Scheme) -> None:
        self._lane, self._scheme = lane, scheme
        # The axles of the last passage that ended, in pixels.
        self.verdict = Verdict()
        self._seq = 0
        self._darkness = Darkness(lane.picture.height_px)
        self._recent: list[_Reported] = []

    def record(self, passage: Passage) -> Event | None:
        verdict = self.verdict = passage.verdict()
        if len(verdict.axles) < 2 and not self._is_vehicle_sized(passage, verdict):
            return None
        direction = Direction.LEFT_TO_RIGHT if passage.heading > 0 else Direction.RIGHT_TO_LEFT
        if self._undoes_last(passage, verdict, direction):
            return Reversal(self._recent.pop().vehicle.seq, passage.end_s)

        flags = set(passage.flags)
        is_black = self._darkness.may_hide_a_wheel(verdict)
        if verdict.doubtful or len(verdict.axles) < 2 or is_black or _overhangs(passage, verdict):
            flags.add(Flag.WEAK_AXLE)
        if len(verdict.axles) >= 2 and Flag.INCOMPLETE not in flags and is_odd(verdict):
            flags.add(Flag.BOUNDARY)
        if self._lane.lane.direction not in (None, direction):
            flags.add(Flag.WRONG_WAY)
        vehicle_class, measures = UNKNOWN_CLASS, measures_of(passage, verdict, self._lane)
        if len(verdict.axles) >= 2:
            wheelbase = verdict.spacings_px[0] / verdict.diameter_px
            vehicle_class, guessed = self._scheme.classify(
                Facts(len(verdict.axles), verdict.ground_axles, wheelbase, measures)
            )
            if guessed:
                flags.add(Flag.CLASS_GUESS)
        self._seq += 1
        vehicle = Vehicle(
            seq=self._seq,
            start_s=passage.start_s,
            end_s=passage.end_s,
            direction=direction,
            axles=len(verdict.axles),
            raised_axles=len(verdict.raised_positions),
            vehicle_class=vehicle_class,
            flags=tuple(flag for flag in Flag if flag in flags),
            axle_times_s=tuple(axle.capture_s for axle in verdict.axles),
            raised_positions=verdict.raised_positions,
            measures=measures,
        )
        self._recent = [
            *self._recent[1 - REMEMBERED :],
            _Reported(vehicle, verdict, _overhangs_px(passage, verdict)[1]),
        ]
        return vehicle

    def _is_vehicle_sized(self, passage: Passage, verdict: Verdict) -> bool:
        # A loop has felt something that the camera could not follow at all, as in fog.
        if passage.announced and not passage.moving_frames and passage.end_s - passage.start_s > LEAST_PRESENCE_S:
            return True
        if verdict.axles:
            cut = (
                bool(passage.flags & {Flag.INCOMPLETE, Flag.FRAMES_LOST, Flag.DEGRADED})
                and verdict.axles[0].quality >= SURE
            )
            return cut or abs(passage.travel_px) > 2 * verdict.diameter_px
        # The rest of it may have passed while frames were lost.
        least_px = LEAST_LENGTH * self._lane.geometry.min_wheel_px * (0.25 if Flag.FRAMES_LOST in passage.flags else 1)
        long_enough = abs(passage.travel_px) > least_px
        # What follows so closely is the last vehicle's tail, all the more against a background not yet known.
        last = self._recent[-1].vehicle if self._recent else None
        is_tail = last and passage.start_s - last.end_s < (0.5 if Flag.INCOMPLETE in last.flags else 0.25)
        return (
            not is_tail
            and long_enough
            and passage.moving_frames >= 2
            and passage.grounded_frames > 0.4 * passage.moving_frames
        )

    def _undoes_last(self, passage: Passage, verdict: Verdict, direction: Direction) -> bool:
        """Whether this is the last vehicle again, tail first. One that comes nose first is another vehicle."""
        if not self._recent or not verdict.axles:
            return False
        last = self._recent[-1]
        if last.vehicle.direction == direction or len(last.verdict.axles) != len(verdict.axles):
            return False
        diameter = verdict.diameter_px
        return (
            passage.start_s - last.vehicle.end_s < REVERSAL_WITHIN_S
            and passage.top_speed_px_s < REVERSING_SPEED * diameter
            and abs(last.verdict.diameter_px - diameter) < 0.1 * diameter
            and abs(last.verdict.ground_row_px - verdict.ground_row_px) < 0.1 * diameter
            and _overhangs_px(passage, verdict)[0] > min(last.rear_overhang_px, 3 * diameter) - 1.2 * diameter
            and (passage.start_s - last.vehicle.end_s > SAME_LIGHT_S or _has_the_same_wheels(verdict, last.verdict))
            and _has_the_same_spacings(verdict, last.verdict)
        )
