"""Follows each wheel across the picture, by the step that was measured where it is."""

import math
import operator
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.counting.sighting import Sighting
from core.detection.merge import Wheel
from core.lane import Lane

MAX_TRACKS = 32
# Evidence is kept by place in the picture, so that a wheel which stands for minutes weighs no more than one that rolls.
PLACES = 16
# A score counts up to this many times the model's threshold.
SCORE_CAP = 12.0
PLAIN_SCORE = 5.0
# A wheel can be found once its centre is this far inside the picture, in diameters.
EDGE = 0.35
# A track must be this far past the line, in diameters, to have changed sides, so that jitter crosses nothing.
DEAD_BAND = 0.15


def follows(step_px: float, expected_px: float, wheel_px: float) -> bool:
    """Whether one vehicle could make this step: anything from a repeated frame to a dropped one."""
    low, high = sorted((0, 2.4 * expected_px))
    return low - 0.25 * wheel_px < step_px < high + 0.25 * wheel_px


@dataclass(eq=False)
class Track:
    x_px: float
    y_px: float
    diameter_px: float
    born: Wheel
    born_s: float
    speed_px_s: float | None = None
    last_seen_s: float = 0.0
    # Where it was last found, and 1 or −1 for the way that it was going then.
    seen_x_px: float = 0.0
    seen_heading: float = 0.0
    # This frame's step, if the wheel was found in this frame and the one before.
    seen_step_px: float | None = None
    hits: int = 0
    adrift: bool = False
    # When it was first missed although in plain view, unless it has been found since.
    lost_s: float | None = None
    # Whether it was first found beyond the counting line.
    late: bool = False
    # −1 left of the line, 1 right of it, 0 until the track has shown where it came from.
    side: int = 0
    # Looks that went by, on its way in from the edge, before the wheel was first found.
    looks_missed: float = 0.0
    # The brightness of its rings near the counting line.
    face: np.ndarray | None = None
    # By place: looks, then sums of score and of score times diameter, ground row and centre row.
    tally: dict[int, list[float]] = field(default_factory=dict)

    def add(self, place: int, score: float, shape_px: tuple[float, float, float] = (0, 0, 0)) -> None:
        """Notes a look at one place, with a score of 0 if the wheel was not found."""
        sums = self.tally.setdefault(place, [0.0] * 5)
        sums[:] = map(operator.add, sums, (1, score, *(score * value for value in shape_px)))
        self.forget_summaries()

    def forget_summaries(self) -> None:
        for name in ("quality", "shape_px"):
            vars(self).pop(name, None)

    @cached_property
    def quality(self) -> float:
        """The mean score over the better half of the places passed: wheels can be hidden or slanted for a while."""
        scores = sorted([sums[1] / sums[0] for sums in self.tally.values()], reverse=True)
        count = max(2, math.ceil((len(scores) + self.looks_missed) / 2))
        return sum(scores[:count]) / count

    @cached_property
    def shape_px(self) -> tuple[float, float, float]:
        """Diameter, ground row and centre row, the rows as at the counting line. Places near the middle count most."""
        total = diameter = ground = centre = 0.0
        for place, (looks, score, diameters, grounds, centres) in self.tally.items():
            weight = (PLACES / 2 + 1 - abs(place - (PLACES - 1) / 2)) ** 2 / looks
            total, diameter = total + weight * score, diameter + weight * diameters
            ground, centre = ground + weight * grounds, centre + weight * centres
        return diameter / total, ground / total, centre / total


class Tracker:
    def __init__(self, lane: Lane) -> None:
        self._geometry, self._width_px = lane.geometry, lane.picture.width_px
        self.tracks: list[Track] = []

    def expected(self, elapsed_s: float) -> list[Wheel]:
        return [
            Wheel(track.x_px + (track.speed_px_s or 0) * elapsed_s, track.y_px, track.diameter_px, 0)
            for track in self.tracks
            if track.hits > 1
        ]

    def update(self, sighting: Sighting, elapsed_s: float, lane_speed_px_s: float) -> None:
        guesses = {track: self._guesses(track, sighting, elapsed_s, lane_speed_px_s) for track in self.tracks}
        found, new = self._pair(guesses, sighting.wheels)
        last_frame_s = sighting.capture_s - 1.001 * elapsed_s
        self._pair_lone(found, new, last_frame_s)
        for track, steps in guesses.items():
            wheel = found.get(track)
            step_px = wheel.x - track.x_px if wheel else steps[0][0]
            followed = wheel is not None and track.last_seen_s >= last_frame_s
            track.seen_step_px = step_px if followed else None
            # A wheel seen once, and then neither found again nor carried by a measured step, could be anywhere.
            blind = math.isnan(sighting.at(sighting.steps_px, track.x_px)) and self._has_changed(track, sighting)
            track.adrift = blind and not wheel and track.speed_px_s is None
            if wheel or track.speed_px_s is not None:
                speed = step_px / elapsed_s if followed or not wheel else steps[0][0] / elapsed_s
                track.speed_px_s = speed if track.speed_px_s is None else (track.speed_px_s + speed) / 2
            track.x_px += step_px
            if wheel or step_px:
                self._note(track, wheel, sighting)
        self.tracks = [track for track in self.tracks if self._alive(track, sighting)]
        for wheel in new:
            if not any(
                abs(track.x_px - wheel.x) < 0.4 * wheel.diameter and self._alike(track, wheel, 2) for track in found
            ):
                self.tracks.append(Track(wheel.x, wheel.y, wheel.diameter, wheel, sighting.capture_s))
                self._note(self.tracks[-1], wheel, sighting)
        if len(self.tracks) > MAX_TRACKS:
            self.tracks = sorted(self.tracks, key=lambda track: -track.quality)[:MAX_TRACKS]

    def _guesses(
        self, track: Track, sighting: Sighting, elapsed_s: float, lane_speed_px_s: float
    ) -> list[tuple[float, float]]:
        """Possible steps, the likeliest first, each with how far off it may be."""
        diameter, own = track.diameter_px, None if track.speed_px_s is None else track.speed_px_s * elapsed_s
        ahead_px = track.x_px + (own or 0)
        measured = float(sighting.at(sighting.steps_px, ahead_px))
        lane_px = lane_speed_px_s * elapsed_s
        # A tandem that moves by its own pitch looks as if it stood.
        by_pitch = abs(lane_px) > 0.9 * diameter and sighting.any_between(sighting.changed, 0, self._width_px)
        if not self._has_changed(track, sighting):
            return [(step_px, 0.35 * diameter) for step_px in ((lane_px, 0.0) if by_pitch else (0.0,))]
        # And it looks the same after two steps as after one. Only its ends tell which.
        unexpected = by_pitch and abs(measured - lane_px) > 0.5 * diameter
        if unexpected and self._votes(lane_px, sighting) > self._votes(measured, sighting):
            measured = lane_px
        if own is None:
            if math.isnan(measured):
                return [(lane_px, 0.55 * diameter)]
            steps = [measured, lane_px]
        elif math.isnan(measured):
            # Recorders drop frames, and halves of frames when they convert a rate.
            return [(own, 0.4 * diameter + 0.1 * abs(own)), (1.3 * own, 0.3 * diameter + 0.8 * abs(own))]
        else:
            near = abs(measured - own) < 0.3 * abs(own)
            if follows(measured, own, diameter) or track.hits < 3:
                steps = [own if near else measured, own]
            else:  # Only a slow wheel can have stopped or turned back. A fast one would be taken for its neighbour.
                steps = [own, measured] if abs(own) < 0.5 * diameter else [own]
        # Close to the lens a wheel outruns the body behind it, so the allowance grows with the step.
        return [(step, min(0.3 * diameter + 0.25 * abs(step), 0.55 * diameter + 0.08 * abs(step))) for step in steps]

    def _votes(self, step_px: float, sighting: Sighting) -> int:
        """The tracks that this step would take onto a wheel, less those that it would take to where there is none."""
        votes = 0
        for track in self.tracks:
            x_px, (first_px, last_px) = track.x_px + step_px, sighting.room_px(EDGE * track.diameter_px)
            if track.lost_s is None and first_px < x_px < last_px:
                near = (wheel for wheel in sighting.wheels if abs(wheel.x - x_px) < 0.3 * track.diameter_px)
                votes += 1 if any(self._alike(track, wheel) for wheel in near) else -1
        return votes

    def _has_changed(self, track: Track, sighting: Sighting) -> bool:
        reach_px = track.diameter_px / 2
        return sighting.any_between(sighting.changed, track.x_px - reach_px, track.x_px + reach_px)

    def _alike(self, track: Track, wheel: Wheel, slack: float = 1) -> bool:
        rise_px = wheel.y - track.y_px - self._geometry.ground_slope * (wheel.x - track.x_px)
        ratio = abs(math.log(wheel.diameter / track.diameter_px))
        return (
            ratio < 0.33 * slack
            and abs(rise_px) < (0.22 * track.diameter_px + 0.05 * abs(wheel.x - track.x_px)) * slack
        )

    def _pair(
        self, guesses: dict[Track, list[tuple[float, float]]], wheels: Sequence[Wheel]
    ) -> tuple[dict[Track, Wheel], list[Wheel]]:
        """First guesses before second ones, and proven tracks before new ones; then the nearest."""
        offers = sorted(
            (rank + (track.hits < 3) / 2 + abs(wheel.x - track.x_px - step) / reach / 2, number, index)
            for number, (track, steps) in enumerate(guesses.items())
            for index, wheel in enumerate(wheels)
            for rank, (step, reach) in enumerate(steps)
            if -reach < wheel.x - track.x_px - step < reach and self._alike(track, wheel)
        )
        tracks, left = list(guesses), dict(enumerate(wheels))
        found: dict[Track, Wheel] = {}
        for _, number, index in offers:
            if tracks[number] not in found and index in left:
                found[tracks[number]] = left.pop(index)
        return found, list(left.values())

    def _pair_lone(self, found: dict[Track, Wheel], new: list[Wheel], since_s: float) -> None:
        """Before a bus in the next lane, the measured step is the bus's. A plain wheel that has only just come and
        is not where that would take it is then the one like it nearby.
        """
        for track in self.tracks:
            if track.hits == 1 and track not in found and track.born_s >= since_s and track.born.score > PLAIN_SCORE:
                near = [wheel for wheel in new if abs(wheel.x - track.x_px) < 1.5 * track.diameter_px]
                near = [wheel for wheel in near if wheel.score > PLAIN_SCORE and self._alike(track, wheel, 0.6)]
                if len(near) == 1:
                    found[track] = near[0]
                    new.remove(near[0])

    def _note(self, track: Track, wheel: Wheel | None, sighting: Sighting) -> None:
        place = min(max(int(track.x_px / self._width_px * PLACES), 0), PLACES - 1)
        if wheel:
            share = 0.5 if track.hits else 1
            track.y_px += share * (wheel.y - track.y_px)
            track.diameter_px += share * (wheel.diameter - track.diameter_px)
            track.hits, track.last_seen_s, track.lost_s = track.hits + 1, sighting.capture_s, None
            if sighting.faces and (face := sighting.faces.get(wheel)) is not None:
                track.face = face if track.face is None else 0.7 * track.face + 0.3 * face
            track.seen_x_px, track.seen_heading = wheel.x, math.copysign(track.hits > 1, track.speed_px_s or 0)
            score, centre = min(wheel.score, SCORE_CAP), self._geometry.ground_at_line_px(wheel.x, wheel.y)
            track.add(place, score, (wheel.diameter, centre + wheel.diameter / 2, centre))
            return
        first_px, last_px = sighting.room_px(EDGE * track.diameter_px)
        if sighting.examined and first_px <= track.x_px <= last_px:
            track.add(place, 0)
            track.lost_s = track.lost_s or sighting.capture_s

    def _alive(self, track: Track, sighting: Sighting) -> bool:
        if not -track.diameter_px < track.x_px < self._width_px + track.diameter_px:
            # One more frame, in which the counter sees on which side it left.
            return track.side == -math.copysign(1, track.x_px)
        # A wheel that has left the picture is not brought back by the next lane's traffic.
        if track.adrift or (track.x_px - track.seen_x_px) * track.seen_heading < -1.5 * track.diameter_px:
            return False
        born = track.born
        if track.side == 0 and any(
            math.dist(wheel[:2], born[:2]) < 0.2 * born.diameter for wheel in sighting.standing_wheels
        ):
            return False
        unseen_s, row_px = sighting.capture_s - track.last_seen_s, track.y_px + track.diameter_px / 2
        # A far wheel that a vehicle has hidden would ride along on it, and take over that vehicle's raised wheels.
        if (
            track.lost_s
            and unseen_s > 0.2
            and self._geometry.ground_at_line_px(track.x_px, row_px) < self._geometry.far_ground_row_px
        ):
            return False
        # Where the background shows, there is no wheel, however long it has been expected there.
        return unseen_s < 0.5 or sighting.at(sighting.cover, track.x_px) > 1
