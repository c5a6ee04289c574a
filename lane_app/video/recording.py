"""Saves a camera's stream to a file, with each frame's own time."""

import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from itertools import chain, dropwhile
from pathlib import Path

import av
from av.packet import Packet

from core.errors import InputError
from lane_app.video.connection import KEY_FRAME_WITHIN_S, Connection
from lane_app.video.timing import LiveClock
from lane_app.video.writer import VideoWriter

# A recording must not take the journal's room.
RESERVE_BYTES = 500_000_000
_TICK = Fraction(1, 1000)
_COPIED = ("h264", "hevc", "mjpeg", "mpeg4")


@dataclass
class Recording:
    """`cut` is why it ended early. The file can be played all the same."""

    frames: int = 0
    seconds: float = 0.0
    longest_gap_s: float = 0.0
    cut: str | None = None


def record(connection: Connection, path: Path, seconds: float, on_frame: Callable[[float], None]) -> Recording:
    """Matroska, which still plays when it is cut off. Coded video is copied as it is; a raw picture is coded."""
    recording, checked_s = Recording(), 0.0
    copying = connection.stream.codec_context.name in _COPIED
    try:
        with (_copied if copying else _coded)(connection, path) as times_s:
            for time_s in times_s:
                recording.longest_gap_s = max(recording.longest_gap_s, time_s - recording.seconds)
                recording.frames, recording.seconds = recording.frames + 1, time_s
                on_frame(time_s)
                if time_s >= seconds:
                    break
                if time_s - checked_s > 1:
                    checked_s = time_s
                    if shutil.disk_usage(path.parent).free < RESERVE_BYTES:
                        raise InputError(f"less than {RESERVE_BYTES // 10**6} MB of the disk is free")
    except av.FFmpegError as error:
        raise InputError(f"{path}: cannot write the video: {error.strerror}") from None
    except (InputError, KeyboardInterrupt) as error:
        if not recording.frames:
            raise
        recording.cut = str(error) or None  # Ctrl-C is one way to say that it is enough.
    return recording


def _from_key_frame(connection: Connection) -> Iterator[Packet]:
    until_s = time.monotonic() + KEY_FRAME_WITHIN_S
    return dropwhile(lambda packet: not packet.is_keyframe and time.monotonic() < until_s, connection.packets())


@contextmanager
def _copied(connection: Connection, path: Path) -> Iterator[Iterator[float]]:
    def copy() -> Iterator[float]:
        clock, ticks, stream = LiveClock(connection.fps), -1, None
        for packet in _from_key_frame(connection):
            if stream is None:
                stream = container.add_stream_from_template(connection.stream)
                for picture in connection.stream.codec_context.decode(packet)[
                    :1
                ]:  # The stream's header need not state a size.
                    stream.codec_context.width, stream.codec_context.height = picture.width, picture.height
            # Frames may be coded out of order, so the clock follows the order of decoding.
            stamp_s, shown_s = connection.stamp_s(packet.dts), connection.stamp_s(packet.pts)
            time_s = clock.advance(stamp_s, time.monotonic())
            delay_s = max(0, shown_s - stamp_s) if shown_s is not None and stamp_s is not None else 0
            packet.dts = ticks = max(ticks + 1, round(time_s / _TICK))
            packet.pts, packet.duration = ticks + round(delay_s / _TICK), 0
            packet.stream, packet.time_base = stream, _TICK
            container.mux(packet)
            yield time_s

    with av.open(f"file:{path.absolute()}", "w", "matroska") as container:
        yield copy()


@contextmanager
def _coded(connection: Connection, path: Path) -> Iterator[Iterator[float]]:
    def code() -> Iterator[float]:
        for decoded in chain([first], frames):
            writer.write(decoded.colour(), decoded.capture_s)
            yield decoded.capture_s

    first = next(frames := iter(connection))
    with VideoWriter(path, connection.fps, first.size, crf=16) as writer:
        yield code()
