"""`wheelset bench`: what a lane costs on this device."""

import json
import math
import os
import platform
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from lane_app.commands.options import PATH, json_option, lane_option, model_option

if TYPE_CHECKING:
    from core.frame import Frame
    from core.lane import Lane
    from lane_app.video import Clip

MAX_FRAMES = 1500
# The share of the cores that lanes may take. The rest is for the journal, the evidence and the system.
USABLE = 0.75


def cpu_name() -> str:
    lines = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.lower().startswith("model")]
    return max(lines, key=len).partition(": ")[2] if lines else platform.machine()


def write_reference(path: Path, size: tuple[int, int], frames: int, camera_width_px: int | None = None) -> None:
    """A queue of drawn trucks that is always in view, with sensor noise, in H.264 at 4 Mbit/s for 1280×720."""
    from dataclasses import replace

    import cv2

    from calibration.simulation.clip import simulate
    from calibration.simulation.scenarios import SCENARIOS
    from calibration.simulation.vehicles.fleet import TRUCKS
    from lane_app.progress import counted
    from lane_app.video import VideoWriter

    clip = simulate(replace(SCENARIOS["queue"], kinds=TRUCKS, heading=1), 7, vehicles=2 + frames // 150, size=size)
    size = (camera_width_px or size[0], size[1])
    with VideoWriter(path, clip.fps, size, bits_per_s=round(4e6 * size[0] * size[1] / (1280 * 720))) as writer:
        for frame in counted(islice(clip.frames(), 12, 12 + frames), "Drawing", "frame", frames):
            writer.write(cv2.resize(frame.luma, size), frame.capture_s)


def _measured(clip: "Clip", lane: "Lane", model: Any) -> dict[str, Any]:
    import numpy as np

    from core.pipeline import STAGES
    from lane_app.commands.bound import bound_of
    from lane_app.device_time import WORK, Stopwatch, least_budget_ms
    from lane_app.replay import frame_of

    def frames() -> "Iterator[Frame]":
        return map(frame_of, islice(clip, MAX_FRAMES))

    started_s = time.thread_time()
    count = sum(1 for _ in frames())
    decoding_ms = 1000 * (time.thread_time() - started_s) / count
    table = np.min([Stopwatch(lane, model).table(frames())[:, :WORK] for _ in range(2)], axis=0)[min(1, count - 1) :]
    bound, totals = bound_of(lane, model), table.sum(axis=1)
    cores, period_ms = len(os.sched_getaffinity(0)), 1000 / clip.fps
    columns = zip(STAGES, table.mean(axis=0), table.max(axis=0), bound.stages_ms, strict=True)
    return {
        "cpu": cpu_name(),
        "cores": cores,
        "frames": count,
        "stages_ms": {name: {"mean": mean, "max": most, "bound": limit} for name, mean, most, limit in columns},
        "frame_ms": {"mean": totals.mean(), "p99": np.quantile(totals, 0.99), "max": totals.max()},
        "dearest_ms": bound.worst_seen_ms,
        "bound_ms": bound.frame_ms,
        "max_work": lane.budget.max_work,
        "least_budget_ms": least_budget_ms(lane, model),
        "default_budget_ms": period_ms / 2,
        "decoding_ms": decoding_ms,
        "lanes": math.floor(USABLE * cores * period_ms / (decoding_ms + totals.mean())),
        "lanes_at_bound": math.floor(cores * period_ms / (decoding_ms + bound.frame_ms)),
    }


def _report(found: dict[str, Any]) -> Iterator[str]:
    from tabulate import tabulate

    rows = [(name.capitalize(), *times.values()) for name, times in found["stages_ms"].items()]
    rows += [("Whole frame", found["frame_ms"]["mean"], found["frame_ms"]["max"], found["bound_ms"])]
    yield tabulate(
        [*rows, ("Decoding, before it", found["decoding_ms"])], ("ms", "Mean", "Worst", "Bound"), floatfmt=".3f"
    )
    yield (
        "\n{cpu}, {cores} cores, {frames} frames.\n"
        "The bound holds for any picture, with the cap of {max_work:,} weak classifiers; "
        "the dearest one tried took {dearest_ms:.2f} ms.\n"
        "Budget: {bound_ms:.2f} ms is kept without shedding work; {least_budget_ms:g} ms is the least that counts.\n"
        "Lanes on this box, decoding included: {lanes} with such traffic, {lanes_at_bound} always at the bound."
    ).format_map(found)


@click.command("bench")
@click.argument("clip_path", metavar="[CLIP]", required=False, type=PATH)
@lane_option
@model_option
@json_option
def command(clip_path: Path | None, lane_path: Path | None, model_path: Path | None, as_json: bool) -> None:
    """Measure a lane's frame times on this device, and the budget that it can keep.

    CLIP is a recording of the lane. Without one, a drawn queue of trucks stands in, at the lane file's picture size
    or at 1280×720. Stop other work first. Exit status 1 means that the default budget cannot be promised.
    """
    from lane_app.commands.lanes import lane_for, model_for, surveyed
    from lane_app.settings import load_lane
    from lane_app.video import Clip

    lane = load_lane(lane_path) if lane_path else None
    model = model_for(lane, lane_path, model_path)
    with ExitStack() as stack:
        if clip_path is None:
            clip_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "queue.mp4")
            size, camera_width_px = (lane.picture.size, lane.picture.camera_width_px) if lane else ((1280, 720), None)
            write_reference(clip_path, size, 250, camera_width_px)
        clip = stack.enter_context(Clip(clip_path))
        found = _measured(clip, lane_for(clip, lane_path) if lane_path else surveyed(clip, model), model)
    kept = found["bound_ms"] <= found["default_budget_ms"] and found["lanes"] > 0
    if as_json:
        click.echo(json.dumps(json.loads(json.dumps(found), parse_float=lambda text: round(float(text), 3))))
    else:
        click.echo("\n".join(_report(found)))
        click.echo(
            f"PASS  The default budget of {found['default_budget_ms']:.3g} ms is kept."
            if kept
            else "FAIL  This device is too slow. Lower the camera's resolution, or run 'wheelset calibrate auto' here."
        )
    if not kept:
        raise click.exceptions.Exit(1)
