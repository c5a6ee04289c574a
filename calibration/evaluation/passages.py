"""Counts frames as a lane would, and keeps what an audit needs of each vehicle."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2

from core.events import Event, Vehicle
from core.frame import Frame, working_picture
from core.pipeline import Pipeline
from core.scene.side_view import SideView


@dataclass
class Audit:
    """`side_views` (JPEG) are by the vehicle's number."""

    events: list[Event] = field(default_factory=list)
    side_views: dict[int, bytes] = field(default_factory=dict)


def audit(pipeline: Pipeline, frames: Iterable[Frame], with_side_views: bool = False) -> Audit:
    result, counter = Audit(), pipeline.counter
    view = SideView(pipeline.lane) if with_side_views else None

    def keep(events: list[Event]) -> None:
        result.events += events
        for vehicle in events if view else ():
            if view and isinstance(vehicle, Vehicle):
                result.side_views[vehicle.seq] = cv2.imencode(".jpg", view.marked(vehicle.layout))[1].tobytes()

    for frame in frames:
        was_idle, events = counter.is_idle, pipeline.step(frame)
        if view and not (was_idle and counter.is_idle):
            if was_idle:
                view.clear()
            view.add(working_picture(frame, pipeline.lane.picture.shrink), counter.motion.reading_px)
        keep(events)
    keep(pipeline.finish())
    return result
