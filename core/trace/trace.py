"""Keeps the counter's state at some moment and every sighting since, and plays them again."""

import zlib
from dataclasses import dataclass
from typing import Any

import msgpack

from core.counting.counter import Counter
from core.counting.sighting import Sighting
from core.errors import InputError
from core.events import Event
from core.trace.plain import Flattener, restored

VERSION = 1
MAGIC = b"wheelset trace\n"
# A longer passage's trace starts part of the way through, from the counter's state at that point.
MAX_BYTES = 8_000_000
# The state is taken this seldom in an empty lane, which also gives a trace some lead-in.
RENEWED_AFTER_FRAMES = 50


@dataclass(frozen=True)
class Trace:
    """Each part is MessagePack of `plain`'s lists. `finished` if the recording ended after the last sighting."""

    state: bytes
    sightings: list[bytes]
    finished: bool
    event: bytes

    def to_bytes(self, written_by: str, summary: dict[str, Any]) -> bytes:
        """`summary` is for readers that cannot replay it, such as later releases."""
        body = {"version": VERSION, "written_by": written_by, "summary": summary} | vars(self)
        return MAGIC + zlib.compress(msgpack.packb(body), 3)

    def replay(self) -> tuple[Event, list[Event]]:
        """What was counted then, and the events of the last step now."""
        counter, events = _loaded(self.state), []
        for sighting in self.sightings:
            events = counter.step(_loaded(sighting))
        return _loaded(self.event), counter.finish() if self.finished else events


def _loaded(data: bytes) -> Any:
    return restored(msgpack.unpackb(data))


def read_trace(data: bytes, name: str) -> tuple[Trace, str, dict[str, Any]]:
    """The trace, the release that wrote it, and its summary."""
    if not data.startswith(MAGIC):
        raise InputError(f"{name}: not a Wheelset trace")
    try:
        body = msgpack.unpackb(zlib.decompressobj().decompress(data[len(MAGIC) :], 2 * MAX_BYTES))
        if body["version"] != VERSION:
            raise InputError(f"{name}: version is {body['version']!r}; this Wheelset reads version {VERSION}")
        trace = Trace(body["state"], body["sightings"], body["finished"], body["event"])
        return trace, body["written_by"], body["summary"]
    except (zlib.error, ValueError, TypeError, KeyError) as error:
        raise InputError(f"{name}: the trace is damaged") from error


class Tracer:
    def __init__(self, counter: Counter) -> None:
        self._counter, self._flattener = counter, Flattener()
        self._renew()

    def _packed(self, value: object) -> bytes:
        return msgpack.packb(self._flattener.flatten(value))

    def _renew(self) -> None:
        self._state, self._sightings, self._bytes = self._packed(self._counter), list[bytes](), 0

    def add(self, sighting: Sighting, had_events: bool) -> None:
        """Call after the counter's step, and before `trace` for that step's events."""
        idle = self._counter.passage is None and self._counter.outlook.idle
        if not had_events and (self._bytes > MAX_BYTES or (idle and len(self._sightings) >= RENEWED_AFTER_FRAMES)):
            self._renew()
        else:
            self._sightings.append(self._packed(sighting))
            self._bytes += len(self._sightings[-1])

    def trace(self, event: Event, finished: bool = False) -> Trace:
        return Trace(self._state, self._sightings.copy(), finished, self._packed(event))
