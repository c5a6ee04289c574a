"""Clips in real codings and containers, whole and damaged. Each frame shows its own number."""

import socket
import wave
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

from core.errors import InputError
from lane_app.video import Clip, VideoWriter

COUNT = 60
TEXTURE = np.random.default_rng(1).integers(60, 200, (64, 100), np.uint8)


def picture(number, size=(100, 64)):
    """Eight bars give the number; below them are black, white and a moving texture."""
    grey = np.roll(TEXTURE, number, 1)
    grey[:16, :96] = np.repeat(np.unpackbits(np.uint8(number)) * 255, 12)
    grey[16:32, :32], grey[16:32, 32:64] = 0, 255
    return cv2.resize(grey, size, interpolation=cv2.INTER_NEAREST)


def number_in(luma):
    return int(np.packbits(luma[8, 6:96:12] > 128)[0])


def encode(path, codec="libx264", pix_fmt="yuv420p", stamps_ms=None, size=(100, 64), layout=None, adjust=None):
    options = {"libx264": {"x264-params": "bframes=2:b-adapt=0:keyint=10:scenecut=0"}, "libvpx": {"b": "900k"}}
    with av.open(str(path), "w", container_options=layout or {}) as container:
        stream = container.add_stream(codec, 20, options.get(codec, {}))
        coder = stream.codec_context
        (coder.width, coder.height), coder.pix_fmt, coder.thread_count = size, pix_fmt, 1
        if stamps_ms:
            stream.codec_context.time_base = Fraction(1, 1000)
        if adjust:
            adjust(stream)
        for number in range(len(stamps_ms) if stamps_ms else COUNT):
            frame = av.VideoFrame.from_ndarray(cv2.cvtColor(picture(number, size), cv2.COLOR_GRAY2BGR), "bgr24")
            frame = frame.reformat(format=pix_fmt, dst_color_range="JPEG" if "j" in pix_fmt else None)
            frame.pts, frame.time_base = (
                (stamps_ms[number], Fraction(1, 1000)) if stamps_ms else (number, Fraction(1, 20))
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read(path):
    with Clip(path) as clip:
        return clip, list(clip)


@pytest.mark.parametrize(
    ("name", "codec", "pix_fmt", "limited"),
    [
        ("a.mp4", "libx264", "yuv420p", True),
        ("a.h264", "libx264", "yuv420p", True),
        ("a.ts", "libx264", "yuv420p", True),
        ("a.avi", "libx264", "yuv420p", True),
        ("a.flv", "libx264", "yuv420p", True),
        ("a.mkv", "libx264", "yuv420p10le", False),
        ("a.mov", "libx264", "yuvj420p", False),
        ("a.avi", "mjpeg", "yuvj422p", False),
        ("a.avi", "rawvideo", "bgr24", False),
        ("a.mkv", "ffv1", "gray", False),
        ("a.webm", "libvpx", "yuv420p", True),
    ],
)
def test_every_frame_in_order_and_on_time(tmp_path, name, codec, pix_fmt, limited):
    clip, frames = read(encode(tmp_path / name, codec, pix_fmt))
    assert (clip.size, clip.fps, clip.damage) == ((100, 64), pytest.approx(20), [])
    assert clip.frame_count is None or abs(clip.frame_count - COUNT) <= 2
    assert [number_in(decoded.frame().luma) for decoded in frames] == list(range(COUNT))
    assert [decoded.capture_s for decoded in frames] == pytest.approx(np.arange(COUNT) / 20, abs=1e-3)
    assert not any(decoded.damaged or decoded.smeared for decoded in frames)
    frame, colour = frames[0].frame(), frames[0].colour()
    assert frame.limited_range == limited
    assert frame.luma[24, [16, 48]].tolist() == pytest.approx([16, 235] if limited else [0, 255], abs=4)
    assert colour.shape == (64, 100, 3)
    assert colour[24, [16, 48], 1].tolist() == pytest.approx([0, 255], abs=5)


def test_luma_is_the_decoders_own_plane_and_a_clip_reads_twice(tmp_path):
    with Clip(encode(tmp_path / "a 12:30 %d.mp4")) as clip:
        first = next(iter(clip))
        assert len(list(clip)) == COUNT
    assert np.shares_memory(first.frame().luma, first.frame().luma)
    assert not first.frame().luma.flags.writeable


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_variable_rate_keeps_its_times(tmp_path, name):
    stamps_ms = np.cumsum(np.random.default_rng(2).choice([30, 40, 50, 120], 40)).tolist()
    clip, frames = read(encode(tmp_path / name, stamps_ms=stamps_ms))
    assert [1000 * decoded.capture_s + stamps_ms[0] for decoded in frames] == pytest.approx(stamps_ms, abs=1)
    assert 12 < clip.fps < 34
    assert clip.damage == []


def test_webm_without_a_duration(tmp_path):
    clip, frames = read(encode(tmp_path / "a.webm", "libvpx", layout={"live": "1"}))
    assert (len(frames), clip.frame_count, clip.damage) == (COUNT, None, [])


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_rotation(tmp_path, degrees, mirrored):
    path = encode(tmp_path / "a.mp4", stamps_ms=[0, 50], adjust=lambda s: s.set_display_rotation(degrees, mirrored))
    expected = np.rot90(picture(0), degrees // 90)[:, :: -1 if mirrored else 1]
    clip, frames = read(path)
    assert clip.size == expected.shape[::-1]
    for seen in (frames[0].frame().luma, frames[0].colour()[..., 1]):
        assert np.corrcoef(seen.ravel(), expected.ravel())[0, 1] > 0.95


def test_narrow_pixels_are_made_square(tmp_path):
    def halve(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)

    clip, frames = read(encode(tmp_path / "a.mp4", size=(50, 64), adjust=halve))
    assert (clip.size, number_in(frames[37].frame().luma)) == ((100, 64), 37)


@pytest.mark.parametrize("suffix", ["ts", "h264"])
def test_joined_recordings_of_two_sizes(tmp_path, suffix):
    parts = [encode(tmp_path / f"{size[0]}.{suffix}", size=size).read_bytes() for size in [(100, 64), (200, 128)]]
    (tmp_path / f"a.{suffix}").write_bytes(b"".join(parts))
    clip, frames = read(tmp_path / f"a.{suffix}")
    assert [number_in(decoded.frame().luma) for decoded in frames] == 2 * list(range(COUNT))
    assert frames[-1].colour().shape == (64, 100, 3)
    assert frames[-1].capture_s == pytest.approx((2 * COUNT - 1) / 20)
    assert any("200×128" in damage.reason and damage.at_s == pytest.approx(3) for damage in clip.damage)


DAMAGEABLE = [
    ("a.mp4", "libx264", "yuv420p", {"movflags": "+faststart"}),
    ("a.mkv", "libx264", "yuv420p", {"cluster_time_limit": "400"}),
    ("a.avi", "mjpeg", "yuvj420p", None),
    ("a.ts", "libx264", "yuv420p", None),
]


@pytest.mark.parametrize(("name", "codec", "pix_fmt", "layout"), DAMAGEABLE[:3])
def test_cut_off(tmp_path, name, codec, pix_fmt, layout):
    path = encode(tmp_path / name, codec, pix_fmt, layout=layout)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    clip, frames = read(path)
    assert 20 < len(frames) < 45
    assert "before its stated length" in clip.damage[-1].reason
    assert clip.damage[-1].at_s == pytest.approx(frames[-1].capture_s, abs=0.06)


@pytest.mark.parametrize(("name", "codec", "pix_fmt", "layout"), DAMAGEABLE)
def test_damaged_part_way(tmp_path, name, codec, pix_fmt, layout):
    path = encode(tmp_path / name, codec, pix_fmt, layout=layout)
    data = bytearray(path.read_bytes())
    start, length = len(data) * 45 // 100, len(data) // 10
    data[start : start + length] = bytes(length)
    path.write_bytes(data)
    clip, frames = read(path)
    assert number_in(frames[-1].frame().luma) == COUNT - 1
    assert frames[-1].capture_s == pytest.approx((COUNT - 1) / 20)
    assert 0.8 < clip.damage[0].at_s < 1.9
    assert any(decoded.damaged for decoded in frames)
    assert not any(decoded.smeared for decoded in frames[:15] + frames[-5:])


@pytest.mark.parametrize(("name", "codec", "pix_fmt", "layout"), DAMAGEABLE)
def test_random_damage_gives_frames_or_one_line(tmp_path, name, codec, pix_fmt, layout):
    path = encode(tmp_path / name, codec, pix_fmt, layout=layout)
    whole = np.fromfile(path, np.uint8)
    random = np.random.default_rng(3)
    for _ in range(15):
        data = whole[: random.integers(100, 2 * len(whole))].copy()
        data[random.integers(0, len(data), 30)] = random.integers(0, 256, 30)
        data.tofile(path)
        try:
            clip, frames = read(path)
        except InputError:
            continue
        assert frames[0].capture_s == 0
        assert all(earlier.capture_s < later.capture_s for earlier, later in pairwise(frames))
        assert all(decoded.frame().luma.shape[::-1] == clip.size for decoded in frames)


def test_refuses_what_is_no_video(tmp_path):
    (tmp_path / "empty.mp4").touch()
    for name in ("text.mp4", "text.txt", "text.h264"):
        (tmp_path / name).write_text("A page of notes.\n" * 500)
    cv2.imwrite(str(tmp_path / "still.png"), picture(0))
    (tmp_path / "jpeg.mp4").write_bytes(cv2.imencode(".jpg", picture(0))[1].tobytes())
    (tmp_path / "cut.mp4").write_bytes(encode(tmp_path / "whole.mp4").read_bytes()[:5000])
    with wave.open(str(tmp_path / "sound.wav"), "w") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    with av.open(str(tmp_path / "sound.wav")) as source, av.open(str(tmp_path / "sound.mp4"), "w") as target:
        stream = target.add_stream("aac", 8000)
        for frame in [*source.decode(audio=0), None]:
            target.mux(stream.encode(frame))
    for name, message in {
        "gone.mp4": "No such file",
        ".": "a folder",
        "empty.mp4": "is empty",
        "text.mp4": "not a video",
        "text.txt": "not a video",
        "text.h264": "not a video",
        "still.png": "still picture",
        "jpeg.mp4": "still picture",
        "cut.mp4": "cut off before the end of its index",
        "sound.wav": "not a video",
        "sound.mp4": "no video",
    }.items():
        with pytest.raises(InputError, match=message):
            Clip(tmp_path / name)


def test_opens_no_url_and_follows_no_playlist(tmp_path):
    encode(tmp_path / "a.ts")
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://user:secret@127.0.0.1:{server.getsockname()[1]}/a.ts"
        (tmp_path / "a.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{url}\n#EXT-X-ENDLIST\n")
        (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile a.ts\n")
        for path in (Path(url), tmp_path / "a.m3u8", tmp_path / "list.mp4"):
            with pytest.raises(InputError) as refusal:
                Clip(path)
            assert "secret" not in str(refusal.value)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("name", ["a.mp4", "a.MOV", "a.mkv", "a.ts"])
def test_written_clip_reads_back(tmp_path, name):
    times_s = [0, 0.04, 0.08, 0.2, 0.24, 0.28, 0.32]
    with VideoWriter(tmp_path / name, 25, (101, 65), crf=10) as writer:
        for number, capture_s in enumerate(times_s[:-1]):
            writer.write(picture(number, (101, 65)), capture_s)
        writer.write(np.full((65, 101, 3), (200, 100, 30), np.uint8), times_s[-1])
    clip, frames = read(tmp_path / name)
    assert (clip.size, clip.damage) == ((102, 66), [])
    assert [decoded.capture_s for decoded in frames] == pytest.approx(times_s)
    assert [number_in(decoded.frame().luma) for decoded in frames[:-1]] == list(range(6))
    assert frames[-1].colour()[30, 50].tolist() == pytest.approx([200, 100, 30], abs=4)


@pytest.mark.parametrize(
    ("name", "fps", "size", "message"),
    [
        ("a.gif", 25, (64, 64), "must end in"),
        ("gone/a.mp4", 25, (64, 64), "no folder"),
        ("a.mp4", 0, (64, 64), "frames a second"),
        ("a.mp4", 25, (0, 64), "0×64"),
    ],
)
def test_writer_refuses(tmp_path, name, fps, size, message):
    with pytest.raises(InputError, match=message):
        VideoWriter(tmp_path / name, fps, size)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="no /dev/full to stand in for a full disk")
def test_full_disk(tmp_path):
    (tmp_path / "a.mkv").symlink_to("/dev/full")
    with pytest.raises(InputError, match="No space left"), VideoWriter(tmp_path / "a.mkv", 25, (100, 64)) as writer:
        for number in range(COUNT):
            writer.write(picture(number), number / 25)


def test_real_clips_are_whole(shared_data):
    clip, frames = read(shared_data / "video" / "toll-mixed.mp4")
    assert (clip.size, clip.fps, clip.damage) == ((164, 124), pytest.approx(29.97, abs=0.01), [])
    assert len(frames) == clip.frame_count


def test_a_title_that_is_not_utf_8_does_no_harm(tmp_path):
    path = encode(tmp_path / "a.mkv", adjust=lambda stream: stream.metadata.update(title="lane"))
    path.write_bytes(path.read_bytes().replace(b"lane", "车道".encode("gbk")))
    assert len(read(path)[1]) == COUNT
