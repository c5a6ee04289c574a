"""Opens a serial port or pyserial URL for our use alone, and closes it whatever its state."""

import errno
import fcntl
import os
import termios
from contextlib import suppress

import serial

from core.errors import InputError

DEFAULT_BAUD = 9600
MIN_BAUD = 50
MAX_BAUD = 4_000_000
POLL_S = 0.1

# termios.error is no OSError, and pyserial lets it through.
PORT_ERRORS = (OSError, termios.error)

_BUSY = "the port is in use by another program"
_CAUSES = {
    errno.ENOENT: "no such port; ls /dev/serial/by-id lists the USB adapters",
    errno.EACCES: "permission denied; add this user to the port's group, usually dialout",
    errno.EBUSY: _BUSY,
    errno.EAGAIN: _BUSY,
    errno.ENOTTY: "not a serial port",
    errno.EISDIR: "a folder, not a serial port",
}


def open_port(name: str, baud: int) -> serial.Serial:
    """8N1 without flow control. A read waits at most POLL_S."""
    if not MIN_BAUD <= baud <= MAX_BAUD:
        raise InputError(f"{name}: the baud rate must be from {MIN_BAUD} to {MAX_BAUD}, not {baud}")
    try:
        port = serial.serial_for_url(name, baud, timeout=POLL_S, exclusive=True)
    except Exception as error:  # A mistyped URL raises anything from KeyError to TypeError.
        raise InputError(f"{name}: cannot open the serial line: {cause_of(error)}") from error
    _set_exclusive(port, termios.TIOCEXCL)  # pyserial's own lock binds only programs that ask for it.
    return port


def close_port(port: serial.Serial) -> None:
    _set_exclusive(port, termios.TIOCNXCL)  # On a pty the setting would outlive us.
    with suppress(*PORT_ERRORS):
        port.close()


def cause_of(error: BaseException) -> str:
    # pyserial wraps the system's error in words that repeat the port's name.
    for candidate in (error, error.__context__):
        if isinstance(candidate, PORT_ERRORS) and candidate.args and isinstance(code := candidate.args[0], int):
            return _CAUSES.get(code) or (os.strerror(code) if code > 0 else str(candidate.args[-1]))
    if isinstance(error.__context__, KeyError | TypeError):
        return "the URL is malformed; write it as socket://HOST:PORT or rfc2217://HOST:PORT"
    return str(error)


def _set_exclusive(port: serial.Serial, request: int) -> None:
    if isinstance(port, serial.Serial):  # A real terminal, not a network URL.
        with suppress(*PORT_ERRORS):
            fcntl.ioctl(port.fileno(), request)
