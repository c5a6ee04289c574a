"""Decides which of the things that crossed the line are a vehicle's axles."""

import math
from collections.abc import Sequence

from core.counting.axles import FAINT, GROUP_PITCH, LEAST_PITCH, SURE, TAKEN, Axle, Verdict, ground_line
from core.counting.faces import relief, unlikeness
from core.detection.search import MAX_LIFT

# A vehicle's wheels are about equally plain to see, so each is held against the second best. As shares of that:
# the least that may be an axle in a tandem's place if it has just the right size and height, if it has not, and
# elsewhere; the least that is one, and that is beyond doubt.
MATCHING, IN_TANDEM, ALONE, LIKELY, BEYOND_DOUBT = 0.05, 0.08, 0.13, 0.15, 0.3
# Where even a vehicle's second best wheel is fainter than this, another may have shown nothing at all.
DIM = 2.5
# An axle on its own may stand this far off the vehicle's ground line, as a vehicle seldom drives quite straight.
GROUND_SLACK = 0.2
# A caravan's wheels against its car's, a tractor's rear wheels against its front ones.
SIZE_RANGE = (0.58, 1.5)
# The spacing of a tandem, in diameters.
TANDEM_PITCH = (0.85, 1.6)
# The room that a front wheel needs to steer, in diameters.
STEERING_ROOM = 1.35
# Faces under the first unlikeness are one make of wheel, unless they show nothing at all. Over the second they are not.
ALIKE, UNLIKE, LEAST_RELIEF = 0.2, 0.38, 0.2


def judge(candidates: Sequence[Axle], heading: int, far_ground_row_px: float, whole: bool = True) -> Verdict:
    """A vehicle that is not `whole` may show any number of axles."""
    in_lane = [axle for axle in candidates if axle.quality >= TAKEN and axle.ground_row_px >= far_ground_row_px]
    if not in_lane:
        return Verdict()
    qualities = sorted((axle.quality for axle in in_lane), reverse=True)
    plain = qualities[1] if len(qualities) > 1 else 0
    in_lane = [axle for axle in in_lane if axle.quality >= BEYOND_DOUBT * plain]
    ground_px, diameter_px = ground_line(in_lane)
    strong_from = 2 * BEYOND_DOUBT * plain

    # Neither cargo nor a spare rides in front, so a plain wheel there is on the road, if the vehicle drives askew.
    front = min(in_lane, key=lambda axle: heading * axle.place_px)
    is_askew = whole and front.quality > 0.8 * plain and front.diameter_px > 0.8 * diameter_px

    def lift(axle: Axle) -> float:
        height = (ground_px - axle.ground_row_px) / diameter_px
        return min(height, GROUND_SLACK) if is_askew and axle is front and height < 1.5 * GROUND_SLACK else height

    fitting: list[Axle] = []
    for axle in sorted(candidates, key=lambda axle: lift(axle) - min(axle.quality / max(LIKELY * plain, 1), 3)):
        fits = (
            SIZE_RANGE[0] < axle.diameter_px / diameter_px < SIZE_RANGE[1] and -MAX_LIFT < lift(axle) < MAX_LIFT + 0.1
        )
        if fits and axle.quality >= FAINT and all(axle.pitch_to(other) > LEAST_PITCH for other in fitting):
            fitting.append(axle)

    # A plain wheel that overlaps another is that one seen twice, or a sign that their places are wrong.
    crowded = any(
        axle not in fitting
        and abs(lift(axle)) < GROUND_SLACK
        and 0.55 < min(map(axle.pitch_to, fitting)) <= LEAST_PITCH
        for axle in in_lane
        if fitting and axle.quality >= strong_from
    )
    axles, doubtful = [], plain < DIM or crowded
    standing = [axle for axle in fitting if lift(axle) <= GROUND_SLACK and axle.quality >= max(TAKEN, LIKELY * plain)]
    strong = [axle for axle in standing if axle.quality >= strong_from]
    first = min(strong, key=lambda axle: heading * axle.place_px, default=None) if whole else None
    if first and any(heading * (first.place_px - axle.place_px) > STEERING_ROOM * diameter_px for axle in standing):
        first = None
    for axle in fitting:
        twins = [other for other in standing if other is not axle and axle.pitch_to(other) < GROUP_PITCH]
        quality = axle.quality * _likeness(axle, twins, lift(axle))
        if first and first in twins and quality < strong_from and _cannot_steer(axle, first, lift(axle)):
            quality *= 0.3
        quality *= _resemblance(axle, standing, lift(axle))
        in_tandem = any(TANDEM_PITCH[0] < axle.pitch_to(other) < TANDEM_PITCH[1] for other in twins)
        matches = in_tandem and abs(lift(axle)) < GROUND_SLACK / 2 and abs(axle.diameter_px / diameter_px - 1) < 0.07
        if quality >= max(FAINT, (MATCHING if matches else IN_TANDEM if in_tandem else ALONE) * plain):
            doubtful |= quality < max(SURE, BEYOND_DOUBT * plain)
            if quality >= max(TAKEN, LIKELY * (plain or qualities[0] * (not whole))):
                axles.append(axle)
    # No vehicle has a single axle, so a faint second one is likelier real than not.
    faint = [axle for axle in fitting if axle not in axles and lift(axle) <= GROUND_SLACK]
    if whole and len(axles) == 1 and faint:
        axles.append(faint[0])
        doubtful = True
    # Cargo rides between a vehicle's axles. Good wheels well beyond them belong to another vehicle.
    places = [axle.place_px for axle in axles] or [0.0]
    first_px, last_px = min(places) - 2.5 * diameter_px, max(places) + 2.5 * diameter_px
    strangers = [axle for axle in in_lane if axle.quality >= SURE and not first_px < axle.place_px < last_px]
    return Verdict(tuple(sorted(axles, key=lambda axle: heading * axle.place_px)), doubtful, len(strangers) >= 2)


def _cannot_steer(axle: Axle, first: Axle, lift: float) -> bool:
    """Beside the first axle there can only be a second steered one, which is as large and has room to turn."""
    is_lesser = lift > GROUND_SLACK / 2 and axle.diameter_px < 0.9 * first.diameter_px
    return is_lesser or axle.pitch_to(first) < STEERING_ROOM


def _resemblance(axle: Axle, standing: Sequence[Axle], lift: float) -> float:
    """A factor on a wheel's quality. A vehicle's wheels look alike, and a tank's end or a far wheel like none."""
    others = [other.face for other in standing if other is not axle and other.face is not None]
    if axle.face is None or not others:
        return 1
    least = min(unlikeness(axle.face, other) for other in others)
    if (
        least < (ALIKE if lift < GROUND_SLACK / 2 else ALIKE / 2)
        and axle.quality >= SURE
        and relief(axle.face) > LEAST_RELIEF
    ):
        return 2
    return 0.35 if least > UNLIKE and lift > GROUND_SLACK / 2 else 1


def _likeness(axle: Axle, twins: Sequence[Axle], lift: float) -> float:
    """From 0 to 1, how well something so high fits the axles beside it. A spare or a tank's end seldom does."""
    if not twins:
        return float(lift <= GROUND_SLACK)
    unlike = min(abs(math.log(other.diameter_px / axle.diameter_px)) for other in twins)
    # The body hides the top of a raised wheel, which makes it seem smaller; its centre is true.
    rise = max((other.centre_row_px - axle.centre_row_px) / other.diameter_px for other in twins)
    is_smallest = all(axle.diameter_px < other.diameter_px for other in twins)
    misfit = max(rise - 0.23, 0) / 0.03 + (lift > GROUND_SLACK / 2 or is_smallest) * max(unlike - 0.18, 0) / 0.08
    return math.exp(-(misfit**2) / 2)
