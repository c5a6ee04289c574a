"""Calibrates on some views, does each mishap to them, and prints what `calibrate check` got wrong.

python -m benchmarks.view_checks [CLIP...]
"""

import sys
import time
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from lane_app import compile_cache

compile_cache.prepare()

from benchmarks.mishaps import MISHAPS, Mishap, changed
from calibration.geometry.survey import survey
from calibration.simulation.clip import simulate
from core.frame import Frame, working_picture
from core.lane import Lane
from core.view.empty_lane import EmptyLane
from core.view.finding import Finding, Grade
from core.view.inspection import Inspection
from lane_app.settings import load_model
from lane_app.video import Clip

SIMULATED = {"far-lane": 51, "toll-booth": 52, "rough": 53, "shaking-pole": 54}
CHECKED_FRAMES = 150


def calibrated(frames: Iterable[Frame]) -> Lane:
    empty_lane = EmptyLane()
    lane = survey(empty_lane.watching(frames), load_model()).lane
    return lane.model_copy(update={"view": empty_lane.view()})


def inspected(lane: Lane, frames: Iterable[Frame]) -> list[Finding]:
    inspection = Inspection(lane, load_model(), time.thread_time)
    for frame in frames:
        inspection.add(frame)
    return inspection.findings()


def is_right(mishap: Mishap, findings: list[Finding]) -> bool:
    """The first check that fails must be the mishap's own, since the technician mends from the top."""
    first = next((each for each in findings if each.grade == Grade.FAIL), None)
    if first is None:
        return mishap.check is None
    return first.check == mishap.check and mishap.advice in f"{first.found} {first.advice}"


def _views(paths: list[str]) -> Iterator[tuple[str, list[Frame]]]:
    for name, seed in SIMULATED.items():
        yield name, list(simulate(name, seed, vehicles=3).frames())
    for path in map(Path, paths):
        with Clip(path) as clip:
            yield path.name, [Frame(working_picture(each.frame(), 1).copy(), each.capture_s) for each in clip]


def main() -> None:
    for name, frames in _views(sys.argv[1:]):
        lane, right = calibrated(frames), 0
        for label, mishap in MISHAPS.items():
            findings = inspected(lane, changed(islice(frames, CHECKED_FRAMES), mishap.change))
            if is_right(mishap, findings):
                right += 1
            else:
                print(f"  {label}:", [(each.check, each.found) for each in findings if each.grade == Grade.FAIL])
        print(f"{name}: {right} of {len(MISHAPS)} right")


if __name__ == "__main__":
    main()
