"""`wheelset replay`: a recording through the lane's own pipeline."""

from contextlib import ExitStack
from pathlib import Path

import click

from core.errors import InputError
from lane_app.commands.options import PATH, Number, json_option, model_option
from lane_app.files import check_writable
from lane_app.link.port import DEFAULT_BAUD, MAX_BAUD, MIN_BAUD


@click.command("replay")
@click.argument("clip_path", metavar="CLIP", type=PATH)
@click.option(
    "--lane",
    "lane_path",
    type=PATH,
    metavar="FILE",
    help="The lane file. Without one, the geometry comes from the clip.",
)
@json_option
@click.option("--serial", "port", metavar="PORT", help="Send each vehicle to this serial port or pyserial URL.")
@click.option("--baud", type=click.IntRange(MIN_BAUD, MAX_BAUD), default=DEFAULT_BAUD, show_default=True)
@click.option(
    "--budget-ms",
    type=Number(0, 10_000, min_open=True),
    metavar="MS",
    help="Shed work to keep each frame within this time.",
)
@click.option("--annotate", "annotated_path", type=PATH, metavar="OUT", help="Write a video that shows what was found.")
@model_option
def command(
    clip_path: Path,
    lane_path: Path | None,
    as_json: bool,
    port: str | None,
    baud: int,
    budget_ms: float | None,
    annotated_path: Path | None,
    model_path: Path | None,
) -> None:
    """Count the vehicles and axles in a recording.

    A vehicle with no flag can be billed as it stands. Without --budget-ms, the result is the same on every machine.
    """
    import structlog

    from lane_app.settings import load_lane, load_model
    from lane_app.video import Clip

    with ExitStack() as stack:
        clip = stack.enter_context(Clip(clip_path))
        lane, model = load_lane(lane_path) if lane_path else None, load_model(model_path)
        if lane and clip.size != (expected := (lane.picture.width_px, lane.picture.height_px)):
            raise InputError(
                f"{lane_path}: picture.width_px and height_px are {expected[0]}×{expected[1]}, but {clip_path} is "
                f"{clip.size[0]}×{clip.size[1]}; run 'wheelset calibrate auto' for this camera"
            )
        if annotated_path:
            check_writable(annotated_path, [clip_path, lane_path, model_path])

        # Only now, so that bad input is refused before any kernel is compiled.
        from calibration.geometry.survey import survey
        from lane_app.link.sender import SerialSender
        from lane_app.replay import Outputs, frames_of, replay
        from lane_app.results import Results

        sender = stack.enter_context(SerialSender(port, baud)) if port else None
        if lane is None:
            found = survey(frames_of(clip, "Finding the lane"), model)
            lane = found.lane
            structlog.get_logger().info("found the lane", runs=found.runs, **lane.geometry.model_dump())
            if not found.runs:
                structlog.get_logger().warning("no wheels were seen to pass, so the lane's geometry is a guess")
        replay(clip, lane, model, Outputs(Results(as_json), sender, annotated_path), budget_ms)
    if sender and sender.lost:
        click.echo(
            f"wheelset: {port}: {sender.lost} of {sender.lost + sender.sent} records were not delivered", err=True
        )
        raise click.exceptions.Exit(1)
