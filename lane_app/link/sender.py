"""Sends sentences one way, each at most once, without ever holding up the caller."""

import os
import select
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Self

import serial
import structlog

from core.errors import InputError
from lane_app.link.port import DEFAULT_BAUD, POLL_S, PORT_ERRORS, cause_of, close_port, open_port

log = structlog.get_logger()

# Five days of a busy lane, in about 10 MB.
MAX_QUEUED = 100_000
REOPEN_EVERY_S = 0.25

# A terminal takes new bytes only once its buffer has nearly emptied, so a healthy line is silent for that long.
_DRIVER_BUFFER_BITS = 4096 * 10
_STALL_MARGIN_S = 2.0


class SerialSender:
    """`sent` counts what the line took whole. `lost` counts what it never will, and is final after `close`."""

    def __init__(
        self, port: str, baud: int = DEFAULT_BAUD, max_queued: int = MAX_QUEUED, stall_s: float | None = None
    ) -> None:
        self.sent = 0
        self.lost = 0
        self._name, self._baud, self._max_queued = port, baud, max_queued
        self._port: serial.Serial | None = open_port(port, baud)
        self._stall_s = _STALL_MARGIN_S + _DRIVER_BUFFER_BITS / baud if stall_s is None else stall_s
        # Guards the queue and the counts. A sentence stays in the queue until it is counted.
        self._changed = threading.Condition()
        self._queue: deque[bytes] = deque()
        self._overflowing = False
        self._stopped = threading.Event()
        self._written_bytes = 0
        self._thread = threading.Thread(target=self._run, name="serial-sender", daemon=True)
        self._thread.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self.close(drain=error_type is not KeyboardInterrupt)

    def send(self, sentence: bytes) -> None:
        with self._changed:
            refused = len(self._queue) >= self._max_queued or self._stopped.is_set()
            if refused:
                self.lost += 1
            else:
                self._queue.append(sentence)
                self._changed.notify_all()
        if refused and not self._overflowing:
            log.warning("the serial queue takes no more; new records are lost", port=self._name)
        self._overflowing = refused

    def close(self, drain: bool = True) -> None:
        """Waits for as long as the line makes progress, and counts what is left as lost."""
        if self._stopped.is_set():
            return
        try:
            if drain:
                self._drain()
        finally:
            with self._changed:
                self._stopped.set()
                self._changed.notify_all()
            self._thread.join(5 * POLL_S)  # It may be stuck inside a URL handler.
            with self._changed:
                self.lost += len(self._queue)
                self._queue.clear()
            self._disconnect()
        if self.lost:
            log.warning("records did not reach the serial line", port=self._name, lost=self.lost, sent=self.sent)

    def _drain(self) -> None:
        progress, deadline_s = None, 0.0
        while self._queue or self._unsent_bytes():
            if progress != (latest := (self._written_bytes, self._unsent_bytes())):
                progress, deadline_s = latest, time.monotonic() + self._stall_s
            elif time.monotonic() > deadline_s:
                return
            time.sleep(0.01)

    def _unsent_bytes(self) -> int:
        """What the driver still holds. flush() would wait for it without a limit."""
        port = self._port
        with suppress(*PORT_ERRORS, TypeError):  # TypeError: the other thread has just closed it.
            return port.out_waiting if isinstance(port, serial.Serial) else 0
        return 0

    def _run(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._stopped.is_set(), REOPEN_EVERY_S)
                if self._stopped.is_set():
                    return
                sentence = self._queue[0] if self._queue else None
            if (port := self._port) is None:
                self._reopen()
                continue
            before = self._written_bytes
            try:
                self._discard_input(port)
                if sentence is not None and self._write(port, sentence):
                    self._count(sent=True)
            except PORT_ERRORS as error:
                if self._stopped.is_set():
                    return
                log.warning("the serial line is down", port=self._name, cause=cause_of(error))
                # At once: while the old device is held open, a replugged adapter gets another name.
                self._disconnect()
                if self._written_bytes != before:  # Part of it may have arrived, and a repeat could bill twice.
                    self._count(sent=False)

    def _descriptor(self, port: serial.Serial) -> int | None:
        """pyserial's write() spins on a full buffer and hides how much it wrote, so we write directly where we can."""
        return port.fileno() if "://" not in self._name or self._name.startswith("socket://") else None

    def _discard_input(self, port: serial.Serial) -> None:
        """Drops an RS-485 echo or a controller's chatter, and notices a hang-up before a record is spent on it."""
        descriptor = self._descriptor(port)
        if descriptor is None:
            if port.in_waiting:
                port.read(port.in_waiting)
        elif select.select([descriptor], [], [], 0)[0]:
            with suppress(BlockingIOError):
                if not os.read(descriptor, 65536):
                    raise ConnectionError("the other end has hung up")

    def _write(self, port: serial.Serial, rest: bytes) -> bool:
        descriptor = self._descriptor(port)
        if descriptor is None:
            self._written_bytes += len(rest)
            port.write(rest)
            return True
        while rest and not self._stopped.is_set():
            if select.select([], [descriptor], [], POLL_S)[1]:
                try:
                    count = os.write(descriptor, rest)
                except BlockingIOError:
                    self._stopped.wait(POLL_S)
                else:
                    self._written_bytes += count
                    rest = rest[count:]
        return not rest

    def _count(self, sent: bool) -> None:
        with self._changed:
            if self._queue:  # Unless close() has given up on it.
                self._queue.popleft()
                self.sent += sent
                self.lost += not sent

    def _disconnect(self) -> None:
        unsent_bytes = self._unsent_bytes()
        with self._changed:
            port, self._port = self._port, None
        if port is not None:
            if unsent_bytes:  # Or the kernel waits 30 s for them in close().
                log.warning("bytes were left in the serial driver", port=self._name, count=unsent_bytes)
                with suppress(*PORT_ERRORS):
                    port.reset_output_buffer()
            close_port(port)

    def _reopen(self) -> None:
        if self._stopped.wait(REOPEN_EVERY_S):
            return
        with suppress(InputError):  # Its loss has been logged once.
            self._port = open_port(self._name, self._baud)
            log.warning("the serial line is back", port=self._name)
        if self._stopped.is_set():
            self._disconnect()
