"""Prints events and the run's summary, as a table for people or as JSON lines."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any

import click

from core.events import Event, Reversal
from core.measures import Measures
from lane_app.frame_times import FrameTimes
from lane_app.video import Damage

_ROW = "{:>4}  {:>8}  {:>8}  {:<13}  {:>5}  {:>6}  {:<7}  {}"


def _measures_record(measures: Measures) -> dict[str, Any]:
    """Each known measure under its name, and its uncertainty under the same name in "uncertainty"."""
    known = {field.name: getattr(measures, field.name) for field in fields(measures)}
    record: dict[str, Any] = {}
    for name, measure in known.items():
        if isinstance(measure, tuple):
            record[name] = [round(each.value, 2) for each in measure]
            record.setdefault("uncertainty", {})[name] = [round(each.uncertainty, 2) for each in measure]
        elif measure and measure.at_least:
            record.setdefault("at_least", {})[name] = round(measure.span[0], 2)
        elif measure:
            record[name] = round(measure.value, 2)
            record.setdefault("uncertainty", {})[name] = round(measure.uncertainty, 2)
    return record


def event_record(event: Event) -> dict[str, Any]:
    if isinstance(event, Reversal):
        return {"event": "reversal", "seq": event.seq}
    return {
        "event": "vehicle",
        "seq": event.seq,
        "start_s": round(event.start_s, 3),
        "end_s": round(event.end_s, 3),
        "direction": event.direction,
        "axles": event.axles,
        "raised_axles": event.raised_axles,
        "class": event.vehicle_class,
        "flags": list(event.flags),
        "confidence": math.floor(1000 * event.confidence) / 1000,
        "raised_positions": list(event.raised_positions),
        "axle_times_s": [round(time_s, 3) for time_s in event.axle_times_s],
        **_measures_record(event.measures),
    }


class Results:
    def __init__(self, as_json: bool) -> None:
        self._as_json = as_json
        self._printed = self._vehicles = 0

    def show(self, event: Event) -> None:
        self._vehicles += -1 if isinstance(event, Reversal) else 1
        if self._as_json:
            click.echo(json.dumps(event_record(event)))
            return
        if not self._printed:
            click.echo(_ROW.format("No.", "From, s", "To, s", "Direction", "Axles", "Raised", "Class", "Flags"))
        self._printed += 1
        if isinstance(event, Reversal):
            click.echo(f"{event.seq:>4}  backed out at {event.capture_s:.2f} s; its record is cancelled")
        else:
            times = (f"{event.start_s:.2f}", f"{event.end_s:.2f}")
            counts = (event.axles, event.raised_axles, event.vehicle_class, ", ".join(event.flags))
            click.echo(_ROW.format(event.seq, *times, event.direction.replace("_", " "), *counts).rstrip())
            if spacings := event.measures.spacings_m:
                speed = f"; {3.6 * event.measures.speed_mps.value:.0f} km/h" if event.measures.speed_mps else ""
                click.echo(f"{'':8}spacings {', '.join(f'{each.value:.2f}' for each in spacings)} m{speed}")

    def summarise(self, times: FrameTimes, damage: Sequence[Damage]) -> None:
        frame_ms = times.summary_ms()
        if self._as_json:
            summary = {
                "event": "summary",
                "frames": times.frames,
                "vehicles": self._vehicles,
                "budget_ms": round(times.budget_ms, 3),
                "frame_ms": frame_ms,
                "over_budget": times.over_budget,
                "degraded": times.degraded,
                "damage": [
                    asdict(each) | {"at_s": round(each.at_s, 3), "until_s": round(each.until_s, 3)} for each in damage
                ],
            }
            click.echo(json.dumps(summary))
            return
        click.echo(f"{self._vehicles} vehicle{'' if self._vehicles == 1 else 's'} in {times.frames} frames.")
        click.echo(
            f"Frame time: mean {frame_ms['mean']:.2f} ms, p99 {frame_ms['p99']:.2f} ms, worst {frame_ms['max']:.2f} ms."
            f"\nBudget {times.budget_ms:.3g} ms: {times.over_budget} frames over it, work shed on {times.degraded}."
        )
