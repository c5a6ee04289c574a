"""`wheelset calibrate scale`: metres from one known length."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from core.errors import InputError
from lane_app.commands.options import PATH, Number, model_option
from lane_app.files import check_writable, write_atomically

if TYPE_CHECKING:
    from core.counting.axles import Verdict

METRES = Number(0.2, 50)


def _points(_context: click.Context, _option: click.Parameter, texts: tuple[str, str] | None) -> object:
    try:
        return texts and tuple((float(x), float(y)) for x, y in (text.split(",") for text in texts))
    except ValueError:
        raise click.BadParameter("give two points as column,row, such as 120,330 520,331.") from None


def _axles_of(clip_path: Path, lane_path: Path, number: int, model_path: Path | None) -> "Verdict":
    from lane_app.commands.lanes import lane_for
    from lane_app.settings import load_model
    from lane_app.video import Clip

    with Clip(clip_path) as clip:
        lane, model = lane_for(clip, lane_path), load_model(model_path)

        from calibration.evaluation.passages import audit
        from core.events import Flag, Vehicle
        from core.pipeline import Pipeline
        from lane_app.replay import frames_of

        counted = audit(Pipeline(lane, model), frames_of(clip, "Counting"))
    vehicles = {event.seq: event for event in counted.events if isinstance(event, Vehicle)}
    if number not in vehicles:
        raise InputError(
            f"{clip_path} has {len(vehicles)} vehicles, and no number {number}; 'wheelset replay' lists them"
        )
    if flags := set(vehicles[number].flags) - {Flag.WRONG_WAY}:
        raise InputError(f"vehicle {number} is flagged {', '.join(sorted(flags))}; choose another")
    return counted.verdicts[number]


@click.command("scale")
@click.argument("clip_path", metavar="[CLIP]", required=False, type=PATH)
@click.option(
    "--lane", "lane_path", required=True, type=PATH, metavar="FILE", help="The lane file to add the scale to."
)
@click.option("--vehicle", type=click.IntRange(min=1), metavar="N", help="A vehicle's number in the clip's replay.")
@click.option("--wheelbase", type=METRES, metavar="M", help="From that vehicle's first axle to its second.")
@click.option("--points", nargs=2, callback=_points, metavar="X,Y X,Y", help="Two marks on the road, along the lane.")
@click.option("--distance", type=METRES, metavar="M", help="Between the two marks.")
@click.option("--camera-height", type=Number(0.2, 15), metavar="M", help="From the road up to the lens.")
@model_option
def command(
    clip_path: Path | None,
    lane_path: Path,
    vehicle: int | None,
    wheelbase: float | None,
    points: tuple[tuple[float, float], tuple[float, float]] | None,
    distance: float | None,
    camera_height: float | None,
    model_path: Path | None,
) -> None:
    """Give a lane its scale in metres.

    Either name a CLIP, a --vehicle in it and its --wheelbase, or two --points and their --distance.
    Measure the --camera-height too: it gives the scale for vehicles that drive nearer or further away.
    """
    from core.lane_file import with_sections
    from lane_app.settings import load_lane

    by_vehicle, by_points = (clip_path, vehicle, wheelbase), (points, distance)
    if not ((all(by_vehicle) and not any(by_points)) or (all(by_points) and not any(by_vehicle))):
        raise InputError("give either CLIP, --vehicle and --wheelbase, or --points and --distance")
    lane = load_lane(lane_path)
    check_writable(lane_path)
    camera_height = camera_height or (lane.scale.camera_height_m if lane.scale else None)

    from calibration.geometry.scale import scale_from_points, scale_from_wheelbase

    if clip_path and vehicle and wheelbase:
        verdict = _axles_of(clip_path, lane_path, vehicle, model_path)
        scale = scale_from_wheelbase(lane, verdict, wheelbase, camera_height)
        click.echo(f"That makes the wheels of vehicle {vehicle} {verdict.diameter_px / scale.px_per_m:.2f} m high.")
    else:
        assert points and distance
        scale = scale_from_points(lane, points, distance, camera_height)
    write_atomically(lane_path, with_sections(lane_path.read_bytes(), scale=scale))
    click.echo(f"{scale.px_per_m:g} px a metre where tyres touch row {scale.ground_row_px:g}. Wrote {lane_path}")
    if not camera_height:
        click.echo("Without --camera-height, vehicles on other rows get wide uncertainties.")
