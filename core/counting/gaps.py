"""Decides whether a free counting line is the gap behind a vehicle, or a part of it that does not show."""

from core.counting.axles import SURE
from core.counting.odometer import Odometer
from core.counting.passage import Passage, Seam
from core.counting.sighting import Sighting
from core.counting.span import Span
from core.lane import Geometry

# Above this speed, in wheels a second, vehicles keep FOLLOWING_S apart; a briefer gap is a drawbar.
QUEUE_SPEED, FOLLOWING_S = 9.0, 0.2
# The same two while the next lane's traffic is in view, against which a drawbar does not show.
IN_FAR_TRAFFIC = (4.5, 0.3)
# A presence signal may end this many wheels before the camera sees the tail, which has little metal and a shadow.
EARLY_RELEASE = 2.5


class Gaps:
    def __init__(self, geometry: Geometry, span: Span, odometer: Odometer) -> None:
        self._geometry, self._span, self._odometer = geometry, span, odometer

    def wheel_px(self, passage: Passage | None) -> float:
        sure = [crossing.track for crossing in passage.crossings[-4:]] if passage else []
        return max((track.diameter_px for track in sure if track.hits > 2), default=self._geometry.min_wheel_px)

    def extends_seam(self, passage: Passage, sighting: Sighting) -> bool:
        """Whether only a shadow between two bodies covers the line. If so, that is noted in the passage."""
        if self._span.far_lane.is_busy or not self._span.in_shadow_between(sighting, self.wheel_px(passage)):
            return False
        if len(passage.verdict().axles) < 2:
            return False
        if passage.seam and passage.split_at(passage.seam)[1].verdict().axles:
            passage.seam = None  # That one was a drawbar.
        now = (sighting.capture_s, self._odometer.reading_px)
        seam = passage.seam = passage.seam or Seam(*now, *now, abs(self._odometer.speed_px_s))
        seam.last_s, seam.last_px = now
        return True

    def is_due(self, passage: Passage, capture_s: float) -> bool:
        """Whether the line will have been free for long enough, if it still is in this frame."""
        queue_speed, following_s = IN_FAR_TRAFFIC if self._span.far_lane.is_busy else (QUEUE_SPEED, FOLLOWING_S)
        queueing = abs(self._odometer.speed_px_s) < queue_speed * self.wheel_px(passage)
        return passage.free_frames > 0 and (queueing or capture_s - passage.end_s >= following_s)

    def is_sure(self, passage: Passage, sighting: Sighting) -> bool:
        """Takes each frame in which the line is free."""
        is_due = self.is_due(passage, sighting.capture_s)
        passage.free_frames += 1
        return is_due and not self._is_too_soon(passage, sighting)

    def goes_on(self, passage: Passage, sighting: Sighting) -> bool:
        """Whether the camera plainly sees much more of this vehicle yet to come, as where a loop loses a trailer."""
        line_px = self._geometry.line_column_px
        end_px = self._span.left_px if passage.heading > 0 else self._span.right_px
        is_own = not self._span.far_lane.is_busy and bool(sighting.at(sighting.grounded, line_px))
        return is_own and abs(end_px - line_px) > EARLY_RELEASE * self.wheel_px(passage)

    def _is_too_soon(self, passage: Passage, sighting: Sighting) -> bool:
        """No vehicle ends just behind its only axle, nor within a wheelbase of it while its shadow lasts. That is a
        part of it which looks like the background.
        """
        # Judging takes time, and the record that follows needs it all.
        is_long = sum(crossing.track.quality >= SURE for crossing in passage.crossings) > 3
        if is_long or passage.flags or sighting.capture_s - passage.end_s > 2:
            return False
        if len(axles := passage.verdict().axles) != 1:
            return False
        behind = (self._odometer.reading_px - axles[0].place_px) * passage.heading / axles[0].diameter_px
        shaded = sighting.shaded is not None and sighting.at(sighting.shaded, self._geometry.line_column_px)
        return 0 < behind < (6 if shaded else 2)
