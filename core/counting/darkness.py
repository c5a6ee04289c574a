"""Notices wheels so dark that a tandem can merge into one blob, or lose a wheel without a trace."""

from statistics import median

from core.counting.axles import Verdict
from core.counting.faces import relief

# Reliefs: of a wheel that is black, of one that is nearly so, and of one in deep shade.
BLACK, NEARLY_BLACK, DULL = 0.085, 0.12, 0.35
# If the darkest wheels of the last few vehicles have less relief than this, the camera looks into the sun.
BLACK_LANE, REMEMBERED = 0.16, 7
# Qualities: of a wheel that is plain however dark it is, and of a faint one.
PLAIN, FAINT = 11.0, 6.8
# In wheels. A motorcycle's wheels are faint in any light.
MOTORCYCLE_WHEELBASE = 3.2


class Darkness:
    def __init__(self, height_px: int) -> None:
        self._height_px = height_px
        self._darkest: list[float] = []

    def may_hide_a_wheel(self, verdict: Verdict) -> bool:
        """Takes each vehicle. The wheels that were found may be the few that catch some light, so the last vehicles'
        tell too.
        """
        reliefs = [relief(axle.face) for axle in verdict.axles if axle.face is not None]
        if not reliefs:
            return False
        self._darkest = [*self._darkest[1 - REMEMBERED :], min(reliefs)]
        against_sun = len(self._darkest) > 1 and median(self._darkest) < BLACK_LANE
        if against_sun and min(axle.quality for axle in verdict.axles) < PLAIN:
            return True
        if len(verdict.axles) > 2 and min(reliefs) < (NEARLY_BLACK if against_sun else BLACK):
            return True
        return median(reliefs) < DULL and self._is_faint(verdict)

    def _is_faint(self, verdict: Verdict) -> bool:
        # Wheels that nearly fill the picture are always faint.
        if verdict.diameter_px > 0.5 * self._height_px:
            return False
        qualities = sorted(axle.quality for axle in verdict.axles)
        is_long = max(verdict.spacings_px, default=0) > MOTORCYCLE_WHEELBASE * verdict.diameter_px
        all_faint = is_long and qualities[0] < FAINT / 2 and qualities[-1] < PLAIN
        return all_faint or (len(qualities) > 2 and qualities[1] < FAINT)
