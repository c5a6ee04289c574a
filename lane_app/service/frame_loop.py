"""What the service does with each frame: checks that it can be believed, counts it, and keeps time."""

import time
from collections import deque
from dataclasses import replace

import cv2

from core.alarms import Alarm
from core.events import Flag
from core.frame import Frame
from core.view.watch import ViewWatch
from core.watch.load import LoadWatch
from core.watch.picture import PictureWatch
from core.watch.presence import PresenceWatch
from lane_app.frame_times import FrameTimes
from lane_app.service.dispatch import Dispatch
from lane_app.service.evidence import Evidence
from lane_app.service.run import Run
from lane_app.service.setup import Setup
from lane_app.video.capture import Shot

# Another size of the same shape is taken for the same view, and is scaled to fit.
SAME_SHAPE = 0.02
RECENT_FRAMES = 250


class FrameLoop:
    def __init__(self, setup: Setup, dispatch: Dispatch, evidence: Evidence, budget_ms: float | None = None) -> None:
        """The budget is half the frame period unless it is given."""
        self._dispatch, self._alarms, self._evidence, self._budget_ms = dispatch, dispatch.alarms, evidence, budget_ms
        self.run: Run | None = None
        self.shot: Shot | None = None
        # For the lookout: the last frame if it can be believed, and whether a vehicle's wheels explain it.
        self.latest: tuple[Frame, bool] | None = None
        self.times, self._load = FrameTimes(budget_ms or 0), LoadWatch()
        self.recent_ms: deque[float] = deque(maxlen=RECENT_FRAMES)
        self.idle_s = 0.0
        self.setup = setup
        self._watch_anew()

    def configure(self, setup: Setup) -> None:
        before, self.setup = self.setup, setup
        if not setup.counts_like(before) or setup.source != before.source:
            self.interrupt()
            self._watch_anew()

    def _watch_anew(self) -> None:
        lane = self.setup.lane
        self._picture = PictureWatch(lane)
        self._presence = PresenceWatch(lane) if lane.presence.source != "none" else None
        self._alarms.set(Alarm.PRESENCE_STUCK, None)

    def interrupt(self) -> None:
        """The frames have stopped. A vehicle in view is recorded as incomplete."""
        run, self.run = self.run, None
        if run:
            run.finish()

    def take(self, shot: Shot, dropped: int = 0) -> None:
        last, self.shot = self.shot, shot
        unbroken = last and last.session == shot.session and last.frame.luma.shape == shot.frame.luma.shape
        if not unbroken:
            self.interrupt()
        elapsed_s = shot.frame.capture_s - last.frame.capture_s if last and unbroken and self.run else 1 / shot.fps
        started_s = time.perf_counter()
        if (frame := self._fitted(shot.frame)) is None:
            return
        if self.run is None:
            self.run = self._begin(shot.fps)
            started_s = time.perf_counter()
        self._count(self.run, frame, shot, elapsed_s)
        frame_ms, shed = 1000 * (time.perf_counter() - started_s), self.run.pipeline.shedding is not None
        self.times.add(frame_ms, shed)
        self.recent_ms.append(frame_ms)
        self._load.note(elapsed_s, frame_ms > self.times.budget_ms or not self._was_examined(self.run), dropped)
        self._alarms.set(Alarm.BUDGET_OVERRUN, self._load.fault)
        self.idle_s = self.idle_s + elapsed_s if self.run.is_idle else 0.0

    @staticmethod
    def _was_examined(run: Run) -> bool:
        """The cap trims busy frames as a matter of course; only a search that may have missed a wheel counts."""
        return run.pipeline.sighting is None or run.pipeline.sighting.examined

    def _begin(self, fps: float) -> Run:
        self.times.budget_ms = self._budget_ms or 500 / fps
        if self._presence:
            self._presence.restart(self.setup.lane)
        return Run(self.setup, self.times.budget_ms / 1000, self._dispatch.store, self._evidence)

    def _fitted(self, frame: Frame) -> Frame | None:
        picture, (height_px, width_px) = self.setup.lane.picture, frame.luma.shape
        if (width_px, height_px) == (size := picture.camera_size):
            self._alarms.set(Alarm.FRAME_SIZE_CHANGED, None)
            return frame
        # A recorder that leaves its narrow mode still shows the same view.
        same_shape = any(
            abs(width_px / height_px * size[1] / each - 1) < SAME_SHAPE for each in (size[0], picture.width_px)
        )
        self._alarms.set(
            Alarm.FRAME_SIZE_CHANGED,
            f"the picture is {width_px}×{height_px} px, the lane file is for {size[0]}×{size[1]}; "
            + ("vehicles are counted on a scaled picture, and flagged" if same_shape else "nothing is counted"),
        )
        if not same_shape:
            return None
        return replace(frame, luma=cv2.resize(frame.luma, size))

    def _count(self, run: Run, frame: Frame, shot: Shot, elapsed_s: float) -> None:
        has_wheels = run.pipeline.counter.has_wheels
        self._picture.look(frame, elapsed_s, shot.decoded.is_key, has_wheels)
        faults = self._picture.faults
        self.latest = None if faults or frame.damaged or frame is not shot.frame else (frame, has_wheels)
        for alarm in PictureWatch.ALARMS:
            self._alarms.set(alarm, faults.get(alarm))
        if faults or frame is not shot.frame or not self._alarms.standing.keys().isdisjoint(ViewWatch.ALARMS):
            run.doubts.add(Flag.FRAMES_LOST if Alarm.PICTURE_FROZEN in faults else Flag.DEGRADED)
        watch = self._presence
        run.step(
            frame, shot.arrival_s, watch.trusted(self._dispatch.link.presence.at(shot.arrival_s)) if watch else None
        )
        # A frame whose search was put off leaves the last sighting standing.
        if watch and run.pipeline.counted and run.pipeline.sighting:
            watch.compare(run.pipeline.sighting, blind=bool(faults))
            self._alarms.set(Alarm.PRESENCE_STUCK, watch.fault)
