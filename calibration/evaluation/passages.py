"""Counts frames as a lane would, and keeps what an audit needs of each vehicle."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2

from core.counting.axles import Verdict
from core.events import Event, Vehicle
from core.frame import Frame, working_picture
from core.pipeline import Pipeline
from core.scene.side_view import SideView


@dataclass
class Audit:
    """`verdicts` and `side_views` (JPEG) are by the vehicle's number."""

    events: list[Event] = field(default_factory=list)
    verdicts: dict[int, Verdict] = field(default_factory=dict)
    side_views: dict[int, bytes] = field(default_factory=dict)


def audit(pipeline: Pipeline, frames: Iterable[Frame], with_side_views: bool = False) -> Audit:
    result, counter = Audit(), pipeline.counter
    view, viewed = SideView(pipeline.lane) if with_side_views else None, None

    def keep(events: list[Event]) -> None:
        result.events += events
        for vehicle in (event for event in events if isinstance(event, Vehicle)):
            result.verdicts[vehicle.seq] = counter.recorder.verdict
            if view:
                result.side_views[vehicle.seq] = cv2.imencode(".jpg", view.marked(counter.recorder.verdict))[
                    1
                ].tobytes()

    for frame in frames:
        keep(pipeline.step(frame))
        if view and counter.passage:
            if counter.passage is not viewed:
                view.clear()
                viewed = counter.passage
            view.add(
                working_picture(frame, pipeline.lane.picture.shrink),
                counter.odometer.reading_px,
                counter.odometer.step_px,
            )
    keep(pipeline.finish())
    return result
