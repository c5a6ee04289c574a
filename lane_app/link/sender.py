"""Sends a replay's sentences one way, each at most once, without ever holding up the caller."""

import time
from collections import deque
from contextlib import suppress
from typing import Self

import structlog

from core.errors import InputError
from core.site import DEFAULT_BAUD, Link
from lane_app.link.line import POLL_S, REOPEN_EVERY_S, Line, stall_limit_s
from lane_app.worker import Worker

log = structlog.get_logger()

# Five days of a busy lane, in about 10 MB.
MAX_QUEUED = 100_000


class SerialSender(Worker):
    """`sent` counts what the line took whole. `lost` counts what it never will, and is final after `close`."""

    def __init__(
        self,
        port: str,
        baud: int = DEFAULT_BAUD,
        framing: str = "8N1",
        max_queued: int = MAX_QUEUED,
        stall_s: float | None = None,
    ) -> None:
        super().__init__("serial-sender")
        self.sent = self._offered = 0
        self._port, self._max_queued = port, max_queued
        self._settings = Link.model_construct(baud=baud, framing=framing)
        self._line: Line | None = Line(port, self._settings)
        self._stall_s = stall_limit_s(self._settings) if stall_s is None else stall_s
        # A sentence stays in the queue until it is counted.
        self._queue: deque[bytes] = deque()
        self._began_at_byte = 0
        self._overflowing = False
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(drain=error_type is not KeyboardInterrupt)

    @property
    def lost(self) -> int:
        return self._offered - self.sent - (0 if self._stopping.is_set() else len(self._queue))

    def send(self, sentence: bytes) -> None:
        self._offered += 1
        refused = len(self._queue) >= self._max_queued
        if not refused:
            self._queue.append(sentence)
        elif not self._overflowing:
            log.warning("the serial queue takes no more; new records are lost", port=self._port)
        self._overflowing = refused

    def close(self, drain: bool = True) -> None:
        """Waits for as long as the line makes progress, and counts what is left as lost."""
        try:
            if drain:
                self._drain()
        finally:
            self.stop()
        if self.lost:
            log.warning("records did not reach the serial line", port=self._port, lost=self.lost, sent=self.sent)

    def _drain(self) -> None:
        progress, deadline_s = None, 0.0
        while any(latest := (len(self._queue), line.in_driver_bytes if (line := self._line) else 0)):
            if progress != latest:
                progress, deadline_s = latest, time.monotonic() + self._stall_s
            elif time.monotonic() > deadline_s:
                return
            time.sleep(0.01)

    def _turn(self) -> None:
        if (line := self._line) is None:
            if not self._stopping.wait(REOPEN_EVERY_S):
                with suppress(InputError):  # Its loss has been logged once.
                    self._line = Line(self._port, self._settings)
                    log.warning("the serial line is back", port=self._port)
            return
        if self._queue and not line.is_busy:
            self._began_at_byte = line.written_bytes
            line.write(self._queue[0])
        was_busy = line.is_busy
        try:
            line.read(POLL_S)
        except InputError as error:
            log.warning(str(error))
            self._line = None
            if was_busy and line.written_bytes > self._began_at_byte:  # A repeat could bill twice.
                self._queue.popleft()
            return
        if was_busy and not line.is_busy:
            self.sent += 1
            self._queue.popleft()

    def _finish(self) -> None:
        if self._line:
            self._line.close()
