"""What `calibrate scale` offers to measure: recent vehicles, and the empty lane with a grid."""

import math
from pathlib import Path

import click
import cv2
import numpy as np
from tabulate import tabulate

from calibration.geometry import specimens
from calibration.geometry.specimens import Specimen, Specimens
from core.errors import InputError
from core.events import Flag
from core.lane import Lane
from lane_app import stills
from lane_app.commands.lanes import model_for
from lane_app.files import check_writable, read_bytes, write_atomically
from lane_app.progress import counted
from lane_app.video.footage import open_footage, source_for

MOST_VEHICLES = 20


class Choices:
    """Its three files stand beside the lane file."""

    def __init__(self, lane: Lane, lane_path: Path) -> None:
        self._lane, self._lane_path = lane, lane_path
        self._list_path, self.sheet_path, self._grid_path = (
            lane_path.with_suffix(suffix) for suffix in (".vehicles.json", ".vehicles.jpg", ".grid.jpg")
        )

    def gather(self, clip_or_url: str | None, seconds: float, model_path: Path | None) -> tuple[Specimen, ...]:
        """The last vehicles that were counted without a doubt, numbered as by `replay`."""
        lane, model = self._lane, model_for(self._lane, self._lane_path, model_path)
        is_clip = source_for(clip_or_url, self._lane_path).is_clip
        for path in (self._list_path, self.sheet_path, self._grid_path):
            check_writable(path, [model_path])

        # Compiled before a camera is opened, which would drop frames meanwhile.
        from calibration.evaluation.passages import audit
        from calibration.evaluation.vehicles import standing_records
        from core.pipeline import Pipeline
        from core.view.empty_lane import EmptyLane
        from lane_app.replay import frame_of

        pipeline, empty_lane = Pipeline(lane, model), EmptyLane(lane.picture.width_px)
        with open_footage(clip_or_url, self._lane_path, math.inf if is_clip else seconds) as footage:
            frames = map(frame_of, counted(footage.frames, "Watching", "frame", footage.frame_count))
            result = audit(pipeline, empty_lane.watching(frames), with_side_views=True)
        vehicles = tuple(
            Specimen.of(each.seq, each.start_s, each.layout)
            for each in standing_records(result.events)
            if set(each.flags) <= {Flag.WRONG_WAY}
        )[-MOST_VEHICLES:]
        views = [(_caption(each), _decoded(result.side_views[each.number])) for each in vehicles]
        stills.write_picture(self.sheet_path, stills.sheet(views or [("No vehicle", np.zeros((1, 1, 3), np.uint8))]))
        stills.write_picture(self._grid_path, stills.with_grid(empty_lane.picture(), lane.picture.size))
        kept = Specimens(picture=lane.picture, geometry=lane.geometry, vehicles=vehicles)
        write_atomically(self._list_path, kept.model_dump_json().encode())
        return vehicles

    def recall(self, clip_or_url: str | None, model_path: Path | None, needed: bool) -> tuple[Specimen, ...]:
        """A clip is counted again. A camera's vehicles have gone, so those that were listed are used."""
        if clip_or_url and source_for(clip_or_url, self._lane_path).is_clip:
            return self.gather(clip_or_url, math.inf, model_path)
        if self._list_path.exists():
            data = read_bytes(self._list_path, specimens.MAX_BYTES, "list of vehicles")
            if (kept := specimens.specimens_from_bytes(data, str(self._list_path))).fits(self._lane):
                return kept.vehicles
        if needed:
            raise InputError(
                "no vehicles have been listed since the lane was calibrated; run this without a length first"
            )
        return ()

    def show(self, vehicles: tuple[Specimen, ...]) -> None:
        again = f"  wheelset calibrate scale --lane {self._lane_path}"
        if vehicles:
            rows = [(each.number, f"{each.start_s:.1f}", each.axles, _sketch(each)) for each in vehicles]
            click.echo(tabulate(rows, ("Vehicle", "At, s", "Axles", "From the front")))
            click.echo(f"\nIn {self.sheet_path}, find one whose wheelbase you know, best your own. Then run")
            click.echo(f"{again} --vehicle N --wheelbase METRES --camera-height METRES")
        else:
            click.echo(
                "FAIL  No vehicle was counted without a doubt. Watch for longer, or run 'wheelset calibrate check'."
            )
        click.echo(f"Or read two marks along the lane off {self._grid_path}, measure between them, and run")
        click.echo(f"{again} --points X,Y X,Y --distance METRES --camera-height METRES")
        if not vehicles:
            raise click.exceptions.Exit(1)


def _caption(vehicle: Specimen) -> str:
    return f"Vehicle {vehicle.number}: {vehicle.axles} axles, at {vehicle.start_s:.1f} s"


def _decoded(jpeg: bytes) -> np.ndarray:
    return np.asarray(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))


def _sketch(vehicle: Specimen) -> str:
    """Such as O---O-----OOO, with one character to a wheel's diameter."""
    return "O" + "".join("-" * round(each / vehicle.diameter_px - 1) + "O" for each in vehicle.spacings_px)
