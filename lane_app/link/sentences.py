"""Records to NMEA-style sentences, and a stream of bytes back to sentences."""

import operator
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce

from core.errors import InputError
from core.events import Direction, Reversal, Vehicle

VEHICLE = "WSVEH"
REVERSAL = "WSREV"
MAX_SENTENCE_BYTES = 1024

_RESERVED = re.compile(rb"[$*,!\\^~]|[^ -~]")
_ESCAPE = re.compile(rb"\^([0-9A-Fa-f]{2})")
_SENTENCE = re.compile(rb"\$([A-Z][A-Z0-9]{4,}(?:,[ -)+-~]*)?)\*([0-9A-Fa-f]{2})\r?\n")


@dataclass(frozen=True, slots=True)
class Sentence:
    """A sentence whose checksum holds, with its fields unescaped."""

    name: str
    fields: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Garbled:
    """Bytes that are no sentence."""

    reason: str
    raw: bytes


def vehicle_sentence(lane: str, epoch: int, utc: datetime, vehicle: Vehicle, lane_direction: Direction) -> bytes:
    return encode(
        VEHICLE,
        lane,
        epoch,
        vehicle.seq,
        _utc_text(utc),
        vehicle.vehicle_class,
        vehicle.axles,
        vehicle.raised_axles,
        "F" if vehicle.direction == lane_direction else "R",
        "+".join(vehicle.flags),
    )


def reversal_sentence(lane: str, epoch: int, utc: datetime, reversal: Reversal) -> bytes:
    return encode(REVERSAL, lane, epoch, reversal.seq, _utc_text(utc))


def encode(name: str, *fields: str | int) -> bytes:
    escaped = [_RESERVED.sub(lambda byte: b"^%02X" % byte[0][0], str(field).encode()) for field in fields]
    body = b",".join([name.encode(), *escaped])
    sentence = b"$%s*%02X\r\n" % (body, _checksum(body))
    if len(sentence) > MAX_SENTENCE_BYTES:
        raise InputError(f"a serial sentence holds at most {MAX_SENTENCE_BYTES} bytes; shorten the lane or class name")
    return sentence


class SentenceParser:
    """Takes bytes in any pieces, and holds no more than one sentence's worth. Each `$` starts afresh."""

    def __init__(self) -> None:
        self._line = bytearray()

    def feed(self, data: bytes) -> list[Sentence | Garbled]:
        found: list[Sentence | Garbled] = []
        for byte in data:
            if byte == ord("$"):
                found += self.finish()
            self._line.append(byte)
            if byte == ord("\n") or len(self._line) == MAX_SENTENCE_BYTES:
                found += self.finish()
        return found

    def finish(self) -> list[Sentence | Garbled]:
        """What the bytes held so far amount to, given that no more belong to them."""
        line, self._line = bytes(self._line), bytearray()
        return [_parse(line)] if line.strip() else []


def _parse(line: bytes) -> Sentence | Garbled:
    match = _SENTENCE.fullmatch(line)
    if match is None:
        cut = line.startswith(b"$") and not line.endswith(b"\n")
        return Garbled("unfinished sentence" if cut else "not a sentence", line)
    body, stated = match[1], int(match[2], 16)
    if stated != _checksum(body):
        return Garbled(f"bad checksum: stated {stated:02X}, computed {_checksum(body):02X}", line)
    name, *fields = (
        _ESCAPE.sub(lambda escape: bytes([int(escape[1], 16)]), field).decode(errors="replace")
        for field in body.split(b",")
    )
    return Sentence(name, tuple(fields))


def _checksum(body: bytes) -> int:
    return reduce(operator.xor, body, 0)


def _utc_text(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
