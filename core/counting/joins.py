"""Tells a passage that holds two vehicles by its axles, and finds where they part."""

from itertools import pairwise
from statistics import median

from core.counting.axles import SURE, Verdict
from core.counting.passage import Passage, Seam
from core.events import Flag

# The longest spacing on one vehicle, and the most axles on one, beyond which a passage is more likely two.
MAX_SPACING, MAX_AXLES = 13.5, 10
# In wheels. A motorcycle has more, and a caravan's tandem less.
SHORTEST_WHEELBASE = 1.8
LEAST_GAP_S = 0.25


def is_odd(verdict: Verdict) -> bool:
    """Whether no single whole vehicle has these axles."""
    spacings = [spacing_px / verdict.diameter_px for spacing_px in verdict.spacings_px]
    grounds = [max(axle.ground_row_px for axle in group) for group in verdict.groups]
    # Two vehicles seldom keep the same distance from the camera.
    jogs = [abs(median(grounds[:cut]) - median(grounds[cut:])) for cut in range(2, len(grounds) - 1)]
    too_many = len(verdict.axles) > MAX_AXLES or max(jogs, default=0) > 0.12 * verdict.diameter_px
    # Behind a long trailer's length comes a group. A lone axle with a wheelbase behind it steers another vehicle.
    steers = any(before > 6.5 and after > 3 for before, after in pairwise(spacings[1:]))
    return too_many or steers or verdict.has_strangers or not 1.6 < max(spacings) < MAX_SPACING


def begins_a_vehicle(verdict: Verdict) -> bool:
    """A trailer has one group of axles, and anything that drives has a wheelbase behind its first."""
    return len(verdict.axles) >= 2 and verdict.spacings_px[0] >= SHORTEST_WHEELBASE * verdict.diameter_px


def unseen_gap(passage: Passage) -> tuple[Seam | None, bool]:
    """Where lost frames or the next lane's traffic may have hidden a gap, and whether they must have, since these
    axles are no one vehicle's.
    """
    spells = [(first_s, last_s) for first_s, last_s in passage.blind_s if last_s - first_s > LEAST_GAP_S]
    is_closed = passage.announced or Flag.INCOMPLETE in passage.flags
    if not (spells or passage.far_traffic) or is_closed or len(passage.crossings) < 4:
        return None, False
    is_sure = len((verdict := passage.verdict()).axles) >= 2 and is_odd(verdict)
    if is_sure and passage.far_traffic:
        spells = [(passage.start_s, passage.end_s)]
    # By the crossings, since the axles of one vehicle may have been left out as not fitting the other's.
    plain = sorted((each for each in passage.crossings if each.track.quality >= SURE), key=lambda each: each.capture_s)
    choices = []
    for front, rear in pairwise(plain):
        if not any(first_s < rear.capture_s and last_s > front.capture_s for first_s, last_s in spells):
            continue
        middle = ((front.capture_s + rear.capture_s) / 2, (front.place_px + rear.place_px) / 2)
        seam = Seam(*middle, *middle, 0)
        before, behind = (part.verdict() for part in passage.split_at(seam))
        # What is behind may hold yet another gap.
        if begins_a_vehicle(before) and begins_a_vehicle(behind) and not is_odd(before):
            choices.append((not is_odd(behind), abs(rear.place_px - front.place_px), seam))
    return max(choices, key=lambda choice: choice[:2])[2] if choices else None, is_sure
