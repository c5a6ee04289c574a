"""`wheelset calibrate`: what a technician does on site."""

from pathlib import Path

import click

from core.errors import InputError
from lane_app.commands import calibrate_record, calibrate_rollback, calibrate_scale, calibrate_serial
from lane_app.commands.options import PATH, model_option
from lane_app.files import check_writable, write_atomically

# Fewer runs of wheels than this seldom show the lane's whole width and all its wheel sizes.
FEW_RUNS = 5


@click.group("calibrate")
def command() -> None:
    """Set up a lane."""


command.add_command(calibrate_scale.command)
command.add_command(calibrate_serial.command)
command.add_command(calibrate_record.command)
command.add_command(calibrate_rollback.command)


@command.command("auto")
@click.argument("clip_path", metavar="CLIP", type=PATH)
@click.option("--out", required=True, type=PATH, metavar="FILE", help="The lane file to write or bring up to date.")
@model_option
def auto(clip_path: Path, out: Path, model_path: Path | None) -> None:
    """Write a lane file from the traffic in a recording.

    If FILE exists, its picture and geometry are renewed. Its counting line, other settings and comments stay.
    """
    from core.lane_file import lane_from_bytes, lane_to_bytes, with_sections
    from lane_app.settings import load_lane, load_model
    from lane_app.video import Clip

    with Clip(clip_path) as clip:
        model = load_model(model_path)
        check_writable(out, [clip_path, model_path])
        old = load_lane(out) if out.is_file() and out.stat().st_size else None

        same_size = old and clip.size == (old.picture.width_px, old.picture.height_px)
        if old and old.scale and not same_size:
            raise InputError(f"{out}: its scale is for another picture size; remove [scale], or write a new file")

        from calibration.geometry.survey import survey
        from core.view.empty_lane import EmptyLane
        from lane_app.replay import frames_of

        empty_lane = EmptyLane()
        found = survey(
            empty_lane.watching(frames_of(clip, "Finding the lane")),
            model,
            old.geometry.line_column_px if old and same_size else None,
        )
    if not found.runs:
        raise InputError(
            f"{clip_path}: no wheels were seen to pass; record traffic from the side, with whole wheels in view"
        )
    data = (
        with_sections(out.read_bytes(), picture=found.lane.picture, geometry=found.lane.geometry)
        if old
        else lane_to_bytes(found.lane)
    )
    data = with_sections(data, view=empty_lane.view())
    lane = lane_from_bytes(data, str(out))
    write_atomically(out, data)
    geometry, picture = lane.geometry, lane.picture
    click.echo(f"Wheels of {geometry.min_wheel_px:.0f} to {geometry.max_wheel_px:.0f} px")
    click.echo(f"Tyres touch the road in rows {geometry.far_ground_row_px:.0f} to {geometry.near_ground_row_px:.0f}")
    click.echo(f"Working resolution {picture.width_px // picture.shrink}×{picture.height_px // picture.shrink}")
    click.echo(f"Direction: {(lane.lane.direction or 'both ways').replace('_', ' ')}")
    if lane.scale:
        click.echo("The scale was kept. If the camera has moved, run 'wheelset calibrate scale' again.")
    if found.runs < FEW_RUNS:
        click.echo("Little traffic passed. Calibrate again on a recording with both cars and trucks before billing.")
    click.echo(f"Wrote {out}")
