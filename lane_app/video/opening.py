"""Opens a local video file, or says in one line why it is none."""

import stat
import struct
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.packet import Packet
from av.stream import Disposition
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from core.errors import InputError

MAX_PIXELS = 8192 * 4320
# Recorders write titles in any encoding. PyAV 18 must be told to bear that; 19 always does, and has no such option.
ANY_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if av.__version__.startswith("18.") else {}

# Containers that hold their own pictures. Left out are playlists, which make FFmpeg open other files and
# URLs, and the demuxers that would play a text file as video.
_FORMATS = (
    "mov,matroska,avi,mpegts,mpeg,flv,asf,ogg,mxf,nut,dhav,ivf,gif,"
    "h264,hevc,obu,m4v,mpegvideo,mjpeg,jpeg_pipe,yuv4mpegpipe"
)
_STILL_SUFFIXES = {".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".pgm", ".ppm", ".heic", ".avif"}
_MAX_BOXES = 1000


def open_video(path: Path) -> tuple[InputContainer, VideoStream]:
    _check_file(path)
    try:
        container = av.open(
            f"file:{path.absolute()}",  # Without the prefix, a colon in the name would start a URL.
            "r",
            container_options={"protocol_whitelist": "file", "format_whitelist": _FORMATS},
            **ANY_METADATA,
        )
    except av.FFmpegError as error:
        raise InputError(f"{path}: {_why_unreadable(path)}") from error
    streams = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if fault := _fault_of(streams, container, path):
        container.close()
        raise InputError(f"{path}: {fault}")
    limit_decoder(streams[0].codec_context)
    return container, streams[0]


def limit_decoder(decoder: VideoCodecContext) -> None:
    # More threads add a core's load and a frame's delay each, and hide what the H.264 decoder had to conceal.
    decoder.thread_count = 1
    decoder.options = {"max_pixels": str(MAX_PIXELS)}


def packet_of(data: bytes, like: Packet | None = None) -> Packet:
    """In FFmpeg's own memory, with the padding that decoders read into. It has the stamps and flags of `like`."""
    packet = Packet(len(data))
    packet.update(data)
    if like is not None:
        packet.pts, packet.dts = like.pts, like.dts
        packet.is_keyframe, packet.is_corrupt = like.is_keyframe, like.is_corrupt
    return packet


def still_picture_error(path: Path) -> InputError:
    return InputError(f"{path}: a still picture, not a video; 'wheelset detect' finds wheels in photos")


def _check_file(path: Path) -> None:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a device or a pipe"
            raise InputError(f"{path}: {kind}, not a video file")
        path.open("rb").close()
    except OSError as error:
        if path.parts[0].endswith(":"):
            # Only the scheme is repeated, since a camera's URL may hold its password.
            raise InputError(f"{path.parts[0]}//...: a URL, not a local video file; record a clip first") from None
        raise InputError(f"{path}: {error.strerror}") from error
    if status.st_size == 0:
        raise InputError(f"{path}: the file is empty")
    if path.suffix.lower() in _STILL_SUFFIXES:
        raise still_picture_error(path)


def _fault_of(streams: list[VideoStream], container: InputContainer, path: Path) -> str | None:
    if not streams:
        return "holds sound but no video" if container.streams.audio else _why_unreadable(path)
    decoder = streams[0].codec_context
    if decoder is None:
        return _why_unreadable(path, "its video is in a coding that cannot be decoded; convert it to H.264")
    if decoder.width * decoder.height > MAX_PIXELS:
        return f"frames of {decoder.width}×{decoder.height} are too large; the limit is 8192×4320"
    return None


def _why_unreadable(path: Path, otherwise: str = "not a video file, or one whose start is damaged") -> str:
    if _is_mp4_without_index(path):
        return (
            "this MP4 is cut off before the end of its index (the moov box), without which no frame can be read; "
            "copy or export it again"
        )
    return otherwise


def _is_mp4_without_index(path: Path) -> bool:
    file_bytes = path.stat().st_size
    offset = 0
    with path.open("rb") as file:
        for _ in range(_MAX_BOXES):
            file.seek(offset)
            box_bytes, kind, long_box_bytes = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
            if offset == 0 and kind != b"ftyp":
                return False
            offset += long_box_bytes if box_bytes == 1 else box_bytes
            if kind == b"moov":
                return offset > file_bytes
            if box_bytes == 0 or offset >= file_bytes:
                return True
    return False
