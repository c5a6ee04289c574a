"""Refuses, without opening it, a port that could never work. One that is only missing may yet be plugged in."""

import stat
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from core.errors import InputError

# The schemes of device servers, with the options that pyserial knows for each.
NETWORK_OPTIONS = {"socket": ("logging",), "rfc2217": ("logging", "ign_set_control", "poll_modem", "timeout")}
# pyserial's other ways to name a device of this box.
_DEVICE_SCHEMES = ("hwgrep", "spy", "alt")
_FORMS = "write /dev/serial/by-id/NAME, socket://HOST:PORT for raw TCP, or rfc2217://HOST:PORT"


def scheme_of(name: str) -> str | None:
    scheme, mark, _ = name.partition("://")
    return scheme.lower() if mark else None


def check_port_name(name: str, rs485: bool = False) -> None:
    """The message does not repeat the name, which may hold a password."""
    scheme = scheme_of(name)
    if scheme is None:
        _check_device(name)
    elif scheme in NETWORK_OPTIONS:
        _check_address(name, scheme)
    elif scheme not in ("loop", *_DEVICE_SCHEMES):
        raise InputError(f"{scheme + '://'!r:.20} is no kind of serial port; {_FORMS}")
    if rs485 and scheme not in (None, *_DEVICE_SCHEMES):
        raise InputError(
            f"link.rs485 has no effect on a {scheme}:// port; set it to false, and choose RS-485 on the device server"
        )


def _check_device(name: str) -> None:
    with suppress(OSError):
        if not stat.S_ISCHR(mode := Path(name).stat().st_mode):
            raise InputError("a folder, not a serial port" if stat.S_ISDIR(mode) else "a file, not a serial port")
        return
    if not name.startswith(("/", "./", "../")):  # Such as COM3, ttyUSB0 or HOST:PORT.
        raise InputError(f"neither a device's path nor a URL; {_FORMS}")


def _check_address(name: str, scheme: str) -> None:
    try:
        parts = urlsplit(name)
        sound = parts.hostname and parts.port and "@" not in parts.netloc and " " not in name
    except ValueError:
        sound = False
    if not sound:
        raise InputError(f"the URL is malformed; write it as {scheme}://HOST:PORT")
    if not set(parse_qs(parts.query, keep_blank_values=True)) <= set(known := NETWORK_OPTIONS[scheme]):
        raise InputError(f"the URL has an unknown option; {scheme}:// takes only {', '.join(known)}")
