"""The half of `wheelset evaluate` that holds the counter against clips with truth files."""

import json
from collections.abc import Sequence
from pathlib import Path

import click
import cv2

from calibration.evaluation.clip_report import ClipResult, clip_report, confusion_table, outcomes_table
from calibration.evaluation.passages import audit
from calibration.evaluation.truth_file import MAX_BYTES, truths_from_bytes
from calibration.evaluation.vehicles import Outcome, Pairing, pair, tally
from core.pipeline import Pipeline
from lane_app.commands.lanes import model_for, settings_for, surveyed
from lane_app.commands.printing import print_tables
from lane_app.files import read_bytes, write_atomically
from lane_app.replay import frames_of, warn_of_damage
from lane_app.video import Clip

FRAME_HEIGHT_PX = 160


def _pictures(clip: Clip, pairings: Sequence[Pairing], side_views: dict[int, bytes]) -> dict[int, bytes]:
    wrong = {index: each for index, each in enumerate(pairings) if each.outcome != Outcome.RIGHT}
    pictures = {index: side_views[each.vehicle.seq] for index, each in wrong.items() if each.vehicle}
    missed_s = {
        index: (each.truth["start_s"] + each.truth["end_s"]) / 2
        for index, each in wrong.items()
        if each.truth and not each.vehicle
    }
    for decoded in clip if missed_s else ():
        for index in [
            index for index, time_s in missed_s.items() if time_s <= decoded.capture_s and index not in pictures
        ]:
            zoom = FRAME_HEIGHT_PX / clip.size[1]
            small = cv2.resize(decoded.colour(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            pictures[index] = cv2.imencode(".jpg", small)[1].tobytes()
    return dict(sorted(pictures.items()))


def evaluate_clips(
    paths: Sequence[Path],
    lane_path: Path | None,
    scheme_name: str | None,
    model_path: Path | None,
    report: Path | None,
    as_json: bool,
) -> None:
    truth_paths = [path.with_suffix(".truth.json") for path in paths]
    truths = [truths_from_bytes(read_bytes(path, MAX_BYTES, "truth file"), str(path)) for path in truth_paths]
    results = []
    for path, truth in zip(paths, truths, strict=True):
        with Clip(path) as clip:
            lane, scheme = settings_for(clip, lane_path, scheme_name)
            model = model_for(lane, lane_path, model_path)
            pipeline = Pipeline(lane or surveyed(clip, model), model, scheme=scheme)
            counted = audit(pipeline, frames_of(clip, "Counting"), with_side_views=report is not None)
            warn_of_damage(clip)
            pairings = pair(truth, counted.events)
            results.append(
                ClipResult(str(path), pairings, _pictures(clip, pairings, counted.side_views) if report else {})
            )
    if as_json:
        for result in results:
            counts = tally(result.pairings)
            click.echo(
                json.dumps({"clip": result.name, **{outcome.name.lower(): counts[outcome] for outcome in Outcome}})
            )
    else:
        print_tables([outcomes_table({result.name: result.pairings for result in results}), confusion_table(results)])
    if report:
        write_atomically(report, clip_report(results))
