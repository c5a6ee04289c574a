"""One connection to a live camera, as timed frames."""

import errno
import time
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Self

import av
import structlog
from av.packet import Packet
from av.video.frame import VideoFrame

from core.errors import InputError
from lane_app.video.clip import ASSUMED_FPS
from lane_app.video.decoded import Decoded, View
from lane_app.video.opening import ANY_METADATA, limit_decoder
from lane_app.video.source import Source
from lane_app.video.timing import LiveClock, frame_rate

log = structlog.get_logger()

# Cameras with a "smart" coding leave up to this long between key frames.
KEY_FRAME_WITHIN_S = 20.0
# A read that takes this long has waited for the camera, so nothing is left in the network's buffers.
WAITED_S = 0.002
MAX_BEHIND_S = 1.0
# Logging in and setting a stream up take several requests.
HANDSHAKE_S = 3.0
# A stray stamp or a clock that is set does no harm.
RESTAMPED_TO_WARN = 10
_FRAMES_FOR_RATE = 5

_CAUSES = {
    errno.ECONNREFUSED: "the connection was refused; check the address and port",
    errno.EHOSTUNREACH: "the host cannot be reached; check its power, cable and address",
    errno.ENOENT: "no such device; ls /dev/v4l/by-id lists the USB cameras",
    errno.EACCES: "permission denied; add this user to the group video",
    errno.EBUSY: "the camera is in use by another program, perhaps the service",
    errno.ENOTTY: "not a camera",
}


class CameraError(InputError):
    """`refused` if the camera turned the password down."""

    def __init__(self, source: Source, cause: str, refused: bool = False) -> None:
        super().__init__(f"{source.name}: {cause}")
        self.refused = refused


def _explained(source: Source, error: av.FFmpegError) -> CameraError:
    """Never uses the error's own text, which holds the URL and so the password."""
    if isinstance(error, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
        return CameraError(source, "the camera refuses the user name or password", refused=True)
    if isinstance(error, av.HTTPNotFoundError):
        return CameraError(source, "the camera has no stream at this path")
    if isinstance(error, av.ExitError | av.TimeoutError):
        return CameraError(source, "the camera does not answer")
    if isinstance(error, av.InvalidDataError) and source.format == "mpjpeg":
        return CameraError(source, "this is no MJPEG stream, or it has broken off")
    if isinstance(error, av.InvalidDataError) and source.format == "rtsp":  # Also how FFmpeg reports silence.
        return CameraError(source, "the camera does not answer, or not in RTSP")
    return CameraError(source, _CAUSES.get(error.errno or 0) or (error.strerror or "it has failed").lower())


def _options(source: Source) -> dict[str, str]:
    settings = source.settings
    # Probing would hold back up to five seconds of video.
    options = {"probesize": "32", "analyzeduration": "1", "fpsprobesize": "0"}
    if source.format == "v4l2":
        wishes = {
            "video_size": source.size and "{}x{}".format(*source.size),
            "framerate": settings.fps,
            "input_format": settings.pixel_format,
        }
        return options | {key: str(value) for key, value in wishes.items() if value}
    options["protocol_whitelist"] = "rtsp,rtsps,rtp,udp,tcp,tls,http,https"
    options["http_proxy"] = ""  # Or one from the environment would get to see the password.
    if source.format == "rtsp":
        options |= {"rtsp_transport": settings.transport, "allowed_media_types": "video"}
    return options


@dataclass(frozen=True, slots=True)
class _Arrived:
    picture: VideoFrame
    stamp_s: float | None
    arrival_s: float
    damaged: bool


class Connection:
    """Every failure, the stream's end included, is a CameraError.

    `skipped` counts frames left undecoded, and `restamped` those whose time stamps could not be believed.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.fps, self.skipped, self.restamped = ASSUMED_FPS, 0, 0
        timeout_s = source.settings.timeout_s
        try:
            self._container = av.open(
                source.address,
                "r",
                source.format,
                container_options=_options(source),
                timeout=(timeout_s + HANDSHAKE_S, timeout_s),
                **ANY_METADATA,
            )
        except av.FFmpegError as error:
            raise _explained(source, error) from None
        videos = [stream for stream in self._container.streams.video if stream.codec_context]
        if not videos:
            self._container.close()
            raise CameraError(source, "it sends no video that can be decoded; set it to H.264 or MJPEG")
        self.stream = videos[0]
        limit_decoder(self.stream)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def packets(self) -> Iterator[Packet]:
        try:
            yield from (packet for packet in self._container.demux(self.stream) if packet.size)
        except av.FFmpegError as error:
            raise _explained(self._source, error) from None
        raise CameraError(self._source, "the stream has ended")

    def stamp_s(self, ticks: int | None) -> float | None:
        # MJPEG over HTTP has no stamps; FFmpeg makes some up at 25 a second.
        if ticks is None or self._source.format == "mpjpeg":
            return None
        return float(ticks * (self.stream.time_base or 0))

    def __iter__(self) -> Iterator[Decoded]:
        """`fps` is known once the first frame has come."""
        arrivals = self._arrivals()
        first = list(islice(arrivals, _FRAMES_FOR_RATE))
        stamps_s = [each.stamp_s for each in first if each.stamp_s is not None]
        by_arrival = (len(first) - 2) / max(first[-1].arrival_s - first[1].arrival_s, 1e-6)
        self.fps = frame_rate([], stamps_s) or (by_arrival if 1 <= by_arrival <= 65 else ASSUMED_FPS)
        clock, smeared, size = LiveClock(self.fps), False, None
        for each in chain((first.pop(0) for _ in range(len(first))), arrivals):
            picture = each.picture
            if size != (picture.width, picture.height):
                size, view = (picture.width, picture.height), View.of(picture, self.stream.sample_aspect_ratio)
            smeared = each.damaged or (smeared and not picture.key_frame)
            capture_s = clock.advance(each.stamp_s, each.arrival_s)
            self.restamped += clock.restamped
            if clock.restamped and self.restamped == RESTAMPED_TO_WARN:
                log.warning(
                    "the camera's time stamps are wrong, so frames are timed by arrival", source=self._source.name
                )
            yield Decoded(capture_s, each.damaged, smeared, picture, view)

    def _arrivals(self) -> Iterator[_Arrived]:
        """If decoding is slower than the camera, skips to the newest key frame instead of falling behind."""
        asked_s = pictured_s = caught_up_s = time.monotonic()
        damaged = skipping = False
        for packet in self.packets():
            arrival_s = time.monotonic()
            if arrival_s - asked_s > WAITED_S:
                caught_up_s = arrival_s
            skipping = arrival_s - caught_up_s > MAX_BEHIND_S or (skipping and not packet.is_keyframe)
            self.skipped += skipping
            try:
                pictures = [] if skipping else self.stream.codec_context.decode(packet)
            except av.FFmpegError:
                pictures, damaged = [], True
            for picture in pictures:
                damaged |= picture.is_corrupt or packet.is_corrupt
                yield _Arrived(picture, self.stamp_s(picture.pts), arrival_s, damaged)
                damaged, pictured_s = False, arrival_s
            if arrival_s - pictured_s > KEY_FRAME_WITHIN_S:
                raise CameraError(self._source, "data arrives, but no picture can be decoded from it")
            asked_s = time.monotonic()
