"""The live picture and its sharpness, made in the viewer's own thread from a copy of the frame loop's state."""

import copy
import threading
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from core.pipeline import Pipeline
from core.trace.plain import Flattener, restored
from lane_app.annotate import WIDTH_RANGE_PX, Annotator
from lane_app.service.frame_loop import FrameLoop
from lane_app.video.capture import Shot

FRESH_WITHIN_S = 0.5


def sharpness(grey: np.ndarray) -> float:
    """Fine edges against coarse ones in the middle of the picture, 0 to 100. Light and contrast leave it alone."""
    rows, columns = (slice(max(side // 4, side // 2 - 320), min(side * 3 // 4, side // 2 + 320)) for side in grey.shape)
    # A little blur first, or noise would count as focus.
    fine = cv2.GaussianBlur(grey[rows, columns].astype(np.float32), (0, 0), 0.8)
    coarse = cv2.GaussianBlur(fine, (0, 0), 2.5)
    fine_edges, coarse_edges = (
        float(np.percentile(cv2.magnitude(cv2.Scharr(each, -1, 1, 0), cv2.Scharr(each, -1, 0, 1)), 99))
        for each in (fine, coarse)
    )
    return 100 * (1 - coarse_edges / fine_edges) if fine_edges > coarse_edges + 16 else 0.0


@dataclass(frozen=True)
class _Moment:
    shot: Shot
    pipeline: Pipeline | None
    flat: Any


class LivePicture:
    """The frame loop pays only while someone watches, and however many do, at most once for each `least_gap_s`."""

    def __init__(self, loop: FrameLoop, least_gap_s: float = 0.15) -> None:
        self._loop, self._least_gap_s = loop, least_gap_s
        self._wanted, self._offered = False, threading.Event()
        self._moment: _Moment | None = None
        self._drawing = threading.Lock()
        self._drawn: tuple[bytes, float] | None = None

    def offer(self) -> None:
        """From the frame loop, between two frames."""
        shot, run, last = self._loop.shot, self._loop.run, self._moment
        if self._wanted and shot and not (last and shot.arrival_s - last.shot.arrival_s < self._least_gap_s):
            pipeline = copy.copy(run.pipeline) if run else None
            flat = Flattener().flatten((pipeline.counter, pipeline.sighting)) if pipeline else None
            self._moment, self._wanted = _Moment(shot, pipeline, flat), False
            self._offered.set()

    def latest(self) -> tuple[bytes, float] | None:
        """A JPEG and its sharpness, or None while no frames come."""
        if not self._drawing.acquire(blocking=False):  # Another viewer is fetching one; share it.
            with self._drawing:
                return self._drawn
        try:
            self._offered.clear()
            self._wanted = True
            self._drawn = _draw(self._moment) if self._offered.wait(FRESH_WITHIN_S + 0.5) and self._moment else None
            return self._drawn
        finally:
            self._drawing.release()


def _draw(moment: _Moment) -> tuple[bytes, float]:
    picture = moment.shot.decoded.colour()
    if pipeline := moment.pipeline:
        pipeline.counter, pipeline.sighting = restored(moment.flat)
        picture = Annotator(pipeline.lane).draw(picture, pipeline, ())
    elif (zoom := WIDTH_RANGE_PX[1] / picture.shape[1]) < 1:
        picture = cv2.resize(picture, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    return cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, 75))[1].tobytes(), sharpness(moment.shot.frame.luma)
