"""Where pictures come from: a camera's URL, a V4L2 device or a clip. Only FFmpeg ever sees the password."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote, urlsplit

from core.errors import InputError
from core.site import PASSWORD_MARK, Camera, without_password

CREDENTIAL = "camera-password"
MAX_PASSWORD_BYTES = 256
_FORMATS = {"rtsp": "rtsp", "rtsps": "rtsp", "http": "mpjpeg", "https": "mpjpeg"}


@dataclass(frozen=True)
class Source:
    """`name` is safe to show. `format` is FFmpeg's, or None for a clip. `size` is asked of a USB camera."""

    name: str
    format: str | None
    settings: Camera
    address: str = field(repr=False)
    size: tuple[int, int] | None = None

    @property
    def is_clip(self) -> bool:
        return self.format is None


def source_of(
    text: str | None, settings: Camera, lane_path: Path | None = None, size: tuple[int, int] | None = None
) -> Source:
    """`text` from the command line takes the place of the lane file's source."""
    folder = lane_path.parent if lane_path and not text else Path()
    text = (text or settings.source or "").strip()
    if not text:
        raise InputError(f"{lane_path}: no camera is named; set camera.source, or give --source")
    if "://" not in text:
        path = folder / text
        if str(path).startswith(("/dev/video", "/dev/v4l/")) or path.is_char_device():
            return Source(str(path), "v4l2", settings, str(path), size)
        return Source(str(path), None, settings, str(path))
    try:
        without_password(text)
    except ValueError as error:
        raise InputError(str(error)) from None
    try:
        url = urlsplit(text)
        host = url.netloc.rpartition("@")[2]
        known = url.scheme in _FORMATS and url.hostname and url.port != 0
    except ValueError:
        known = False
    if not known:
        raise InputError("a camera's URL reads rtsp://[USER@]HOST[:PORT]/PATH, or the same with rtsps, http or https")
    address = url.scheme + text[len(url.scheme) :]
    if url.username and PASSWORD_MARK not in text and (password := _password(settings, lane_path)):
        address = address.replace(f"@{host}", f":{quote(password, safe='')}@{host}", 1)
    elif PASSWORD_MARK in text:
        if not (password := _password(settings, lane_path)):
            raise InputError(f"the camera's URL has a {PASSWORD_MARK}, but no password file was found")
        address = address.replace(PASSWORD_MARK, quote(password, safe=""))
    # The path is left out, as some cameras take a token there.
    return Source(f"{url.scheme}://{host}", _FORMATS[url.scheme], settings, address)


def _password(settings: Camera, lane_path: Path | None) -> bytes:
    credentials = os.environ.get("CREDENTIALS_DIRECTORY")
    if settings.password_file:
        path = (lane_path.parent if lane_path else Path()) / settings.password_file
    else:
        # Under systemd the file beside the lane's is root's alone, and comes to us as a credential.
        usual = Path(credentials, CREDENTIAL) if credentials else lane_path and lane_path.with_suffix(".password")
        if not usual or not (path := usual).exists():
            return b""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_PASSWORD_BYTES + 1)
    except OSError as error:
        # The setting is not repeated: someone may have typed the password itself there.
        name = "camera.password_file" if settings.password_file else path
        raise InputError(f"{name}: cannot read the camera's password: {error.strerror}") from None
    password = data.removeprefix(b"\xef\xbb\xbf").strip(b"\r\n")
    if len(data) > MAX_PASSWORD_BYTES or b"\n" in password or b"\0" in password:
        raise InputError(f"{path}: must hold only the password, as one line of UTF-8 up to {MAX_PASSWORD_BYTES} bytes")
    return password
