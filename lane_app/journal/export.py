"""Writes records as CSV or JSON lines."""

import csv
import json
from collections.abc import Iterable
from typing import IO

from lane_app.record import Record

CSV_COLUMNS = (
    *("lane", "epoch", "seq", "start_utc", "end_utc", "class", "axles", "raised_axles", "direction", "flags"),
    *("cancelled_utc", "speed_mps", "length_m", "height_m", "spacings_m"),
)


def _cell(value: object) -> object:
    text = " ".join(map(str, value)) if isinstance(value, list) else value
    # A spreadsheet would run it as a formula.
    return f"'{text}" if isinstance(text, str) and text.lstrip().startswith(("=", "+", "-", "@")) else text


def write_csv(records: Iterable[Record], file: IO[str]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(CSV_COLUMNS)
    for record in records:
        fields = record.as_json()
        writer.writerow([_cell(fields.get(column)) for column in CSV_COLUMNS])


def write_json_lines(records: Iterable[Record], file: IO[str]) -> None:
    file.writelines(f"{json.dumps(record.as_json())}\n" for record in records)
