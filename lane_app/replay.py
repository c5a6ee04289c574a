"""Plays a clip through the pipeline, and hands its events to the terminal, the serial line and an annotated video."""

import gc
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import structlog

from core.classes.scheme import AXLE_COUNT, Scheme
from core.detection.model import Model
from core.events import Direction, Event, Reversal
from core.frame import Frame
from core.lane import Lane
from core.pipeline import Deadline, Pipeline
from lane_app.annotate import Annotator
from lane_app.frame_times import FrameTimes
from lane_app.link.sender import SerialSender
from lane_app.link.sentences import reversal_sentence, vehicle_sentence
from lane_app.progress import counted
from lane_app.results import Results
from lane_app.video import Clip, Decoded, VideoWriter

log = structlog.get_logger()


@dataclass(frozen=True)
class Outputs:
    results: Results
    sender: SerialSender | None = None
    annotated_path: Path | None = None


def frame_of(decoded: Decoded) -> Frame:
    return replace(decoded.frame(), damaged=True) if decoded.smeared else decoded.frame()


def frames_of(clip: Clip, task: str) -> Iterator[Frame]:
    return map(frame_of, counted(clip, task, "frame", clip.frame_count))


def warn_of_damage(clip: Clip) -> None:
    for damage in clip.damage:
        log.warning(f"{clip.path} is damaged from {damage.at_s:.2f} s to {damage.until_s:.2f} s: {damage.reason}")


def _sentence(event: Event, lane: Lane, started: datetime) -> bytes:
    """A clip has no wall time of its own, so it is taken to begin when the replay does."""
    name, epoch = lane.lane.name, int(started.timestamp() * 1000)
    if isinstance(event, Reversal):
        return reversal_sentence(name, epoch, started + timedelta(seconds=event.capture_s), event)
    forward = lane.lane.direction or Direction.LEFT_TO_RIGHT
    return vehicle_sentence(name, epoch, started + timedelta(seconds=event.end_s), event, forward)


def replay(
    clip: Clip, lane: Lane, model: Model, outputs: Outputs, budget_ms: float | None = None, scheme: Scheme = AXLE_COUNT
) -> None:
    """Only a `budget_ms` makes the clock shed work; without one, frames are held against half their period."""
    pipeline = Pipeline(lane, model, Deadline(budget_ms / 1000, time.perf_counter) if budget_ms else None, scheme)
    times, started = FrameTimes(budget_ms or 500 / clip.fps), datetime.now(UTC)

    gc.freeze()  # Or each full collection walks all of numba, in the middle of some frame.

    def publish(events: list[Event]) -> None:
        for event in events:
            if outputs.sender:
                outputs.sender.send(_sentence(event, lane, started))
            outputs.results.show(event)

    with ExitStack() as stack:
        annotator, path = Annotator(lane), outputs.annotated_path
        writer = stack.enter_context(VideoWriter(path, clip.fps, annotator.size)) if path else None
        for decoded in counted(clip, "Counting", "frame", clip.frame_count):
            started_s = time.perf_counter()
            events = pipeline.step(frame_of(decoded))
            times.add(1000 * (time.perf_counter() - started_s), pipeline.shedding is not None)
            publish(events)
            if writer and (seen := pipeline.seen()):
                writer.write(annotator.draw(decoded.colour(), seen, events), decoded.capture_s)
        publish(pipeline.finish())
    warn_of_damage(clip)
    outputs.results.summarise(times, clip.damage)
