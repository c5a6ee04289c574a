"""Reads the technician's list of vehicles: a CSV file with a column headed "axles", one row a vehicle, in order."""

import csv
import io
import re

from core.errors import InputError

MAX_BYTES = 2**20
# With fewer, chance decides which of two models is better.
LEAST_VEHICLES, MAX_VEHICLES = 10, 1000
LEAST_AXLES, MOST_AXLES = 2, 19
_HEADING = re.compile(r"\W*((no\W*|number\W*)(of\W*)?)?axles?([\W_]*count)?\W*", re.IGNORECASE)
_WHOLE_NUMBER = re.compile(r"'?(\d{1,9})([.,]0*)?")
_EXAMPLE = 'head a column "axles", and give each vehicle a row below it'


def _rows(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    """Those that are not empty, each with its line number."""
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(line, row) for line, row in rows if any(row) and not row[0].startswith("# ")]


def _table(text: str, name: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The headings and the rows below them. Whatever stands above is a title."""
    tables = []
    for delimiter in ",;\t|":
        rows = _rows(text, delimiter)
        headed = [at for at, (_, row) in enumerate(rows) if any(map(_HEADING.fullmatch, row))]
        # A title may read "Axles" too, so the headings are the last such row before any number.
        numbered = [at for at, (_, row) in enumerate(rows) if any(map(_WHOLE_NUMBER.fullmatch, row))]
        if headed:
            end = next((at for at in numbered if at > headed[0]), len(rows))
            at = max(at for at in headed if at < end)
            tables.append((rows[at][1], rows[at + 1 :]))
    if not tables:
        raise InputError(f"{name}: no column of axle counts was found; {_EXAMPLE}")
    return max(tables, key=lambda table: len(table[0]))


def listed_axles(data: bytes, name: str) -> list[int]:
    """Other columns are the technician's own, so their text may be in any encoding."""
    if b"\0" in data:
        raise InputError(f'{name}: not a CSV file in UTF-8; in a spreadsheet, save it as "CSV UTF-8"')
    try:
        headings, rows = _table(data.decode("utf-8-sig", "replace"), name)
    except csv.Error as error:
        raise InputError(f"{name}: not a CSV file: {error}") from error
    column, *others = (at for at, heading in enumerate(headings) if _HEADING.fullmatch(heading))
    if others:
        raise InputError(f'{name}: two columns are headed "axles"; remove one')
    counts = []
    for line, row in rows:
        if row == headings:
            continue
        if any(row[len(headings) :]) and column > 0:
            raise InputError(
                f"{name}, line {line}: more cells than headings; put text with a separator in it in quotes"
            )
        cell = row[column] if column < len(row) else ""
        if not cell:
            raise InputError(f"{name}, line {line}: no axle count; fill it in, or delete the row if it is no vehicle")
        if not (number := _WHOLE_NUMBER.fullmatch(cell)) or not LEAST_AXLES <= int(number[1]) <= MOST_AXLES:
            raise InputError(
                f"{name}, line {line}: axles is {cell[:20]!r}; give {LEAST_AXLES} to {MOST_AXLES}, raised ones "
                "included, or delete the row if it is no vehicle"
            )
        counts.append(int(number[1]))
    if not LEAST_VEHICLES <= len(counts) <= MAX_VEHICLES:
        raise InputError(f"{name}: it lists {len(counts)} vehicles; a trial takes {LEAST_VEHICLES} to {MAX_VEHICLES}")
    return counts
