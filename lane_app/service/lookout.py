"""Raises camera_moved and blurred. It looks at a few frames a second, in a thread of its own."""

import structlog

from core.lane import Lane
from core.view.reference import reference_of
from core.view.snapshot import Snapshot
from core.view.watch import LOOK_EVERY_S, ViewWatch
from lane_app.service.alarms import Alarms
from lane_app.service.frame_loop import FrameLoop
from lane_app.worker import Worker

log = structlog.get_logger()


class Lookout(Worker):
    def __init__(self, loop: FrameLoop, alarms: Alarms) -> None:
        super().__init__("lookout")
        self._loop, self._alarms = loop, alarms
        self._settings: object = None
        self._watch: ViewWatch | None = None
        self._looked_at: object = None

    def _turn(self) -> None:
        self._stopping.wait(LOOK_EVERY_S)
        lane, latest = self._loop.setup.lane, self._loop.latest
        self._follow(lane)
        if self._watch and latest and latest is not self._looked_at:
            self._looked_at, (frame, wheels_in_view) = latest, latest
            if frame.luma.shape == lane.picture.camera_size[::-1]:
                self._watch.look(Snapshot(frame, lane.picture.width_px), wheels_in_view)
        for alarm in ViewWatch.ALARMS:
            self._alarms.set(alarm, self._watch.faults.get(alarm) if self._watch else None)

    def _follow(self, lane: Lane) -> None:
        """A change to any other setting must not clear an alarm that stands."""
        settings = (lane.view, lane.picture, lane.geometry, lane.alarms.max_shift, lane.alarms.max_blur)
        if settings == self._settings:
            return
        self._settings, reference = settings, reference_of(lane)
        self._watch = ViewWatch(lane, reference) if reference else None
        if reference is None:
            log.info("a moved or blurred camera will go unnoticed; 'wheelset calibrate check' says why")
