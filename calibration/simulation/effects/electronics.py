"""What a camera and its codec do to the pictures and to their timing."""

import math
from dataclasses import replace

import cv2
import numpy as np

from calibration.simulation.picture.layer import Layer
from calibration.simulation.plan import Plan, Setting, between
from calibration.simulation.traffic.shutter import Shutter

IDLE_FPS = 2
BLOCK_PX = 16
FULL_GAIN = 128


def exposure_steps(plan: Plan, rng: np.random.Generator, strength: float) -> None:
    plan.worsen(exposure_step=between(1.15, 1.6, strength), auto_exposure=between(0.5, 0.9, strength))


def stalls(shutter: Shutter, setting: Setting, rng: np.random.Generator, strength: float) -> Shutter:
    """The picture repeats while a vehicle is at the line, though never for the whole of its passage."""
    taken_s, stamps_s, stalls_s = shutter.taken_s.copy(), shutter.stamps_s, []
    for index, actor in enumerate(setting.lane):
        at_line = np.flatnonzero(
            np.abs(actor.motion.over(stamps_s) - actor.model.length_m / 2) < actor.model.length_m / 2
        )
        if len(at_line) > 1 and (index == 0 or rng.random() < between(0.4, 1, strength)):
            length = max(round(min(rng.uniform(0.5, 0.7) * shutter.fps, 0.8 * len(at_line))), 1)
            first = at_line[rng.integers(max(len(at_line) - length, 1))]
            last = min(first + length, len(stamps_s) - 1)
            taken_s[first : last + 1] = taken_s[first]
            stalls_s.append((float(stamps_s[first]), float(stamps_s[last])))
    return replace(shutter, taken_s=taken_s, stalls_s=tuple(stalls_s))


def smart_codec(shutter: Shutter, setting: Setting, rng: np.random.Generator, strength: float) -> Shutter:
    """It wakes up to two frames after something has come into view, and stays awake for a while after."""
    camera, stamps_s = setting.optics.lane_camera, shutter.stamps_s
    busy = np.any([actor.in_view(camera, stamps_s) for actor in setting.lane + setting.others], axis=0)
    late, lingering = round(2 * strength * min(shutter.fps / 25, 1)), math.ceil(rng.uniform(0.2, 0.8) * shutter.fps)
    kept = np.convolve(busy, np.r_[np.zeros(late), np.ones(lingering)])[: len(busy)] > 0
    kept |= np.diff(np.floor(stamps_s * IDLE_FPS), prepend=-1) > 0
    kept[-1] = True
    return replace(shutter, stamps_s=stamps_s[kept], taken_s=shutter.taken_s[kept], spared_s=tuple(stamps_s[~kept]))


class MainsBands(Layer):
    """Lamps pulse at twice the mains frequency while the rows are read one after another, so bands crawl over them."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._size = setting.optics.size
        self._phases = 2 * np.pi * rng.uniform(1.5, 4) * np.linspace(0, 1, self._size[1])[:, None]
        self._beat_hz, self._depth = rng.choice([-1, 1]) * 0.2 * 50 ** rng.random(), between(0.15, 0.7, strength)

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        light = 1 + self._depth * np.sin(self._phases + 2 * np.pi * self._beat_hz * time_s)
        gain = np.repeat((FULL_GAIN * np.sqrt(light)).astype(np.uint8), self._size[0], axis=1)
        return cv2.multiply(picture, gain, scale=1 / FULL_GAIN)


class SoftFocus(Layer):
    """A lens that has drifted, or that focuses infrared elsewhere than daylight."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._sigma_px = between(0.008, 0.022, strength) * setting.optics.size[0] / setting.plan.mounting.view_m

    def through_window(self, picture: np.ndarray, time_s: float) -> np.ndarray:
        side = 2 * math.ceil(2 * self._sigma_px) + 1
        return cv2.GaussianBlur(picture, (side, side), self._sigma_px)


class Denoiser(Layer):
    """Each picture is mixed with the last, up to a limit, so what moves drags a ghost and faint detail melts."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._memory, self._limit = between(0.35, 0.7, strength), round(between(6, 20, strength))

    def processed(self, picture: np.ndarray, previous: np.ndarray | None, time_s: float) -> np.ndarray:
        picture = cv2.GaussianBlur(picture, (3, 3), 0)
        if previous is None:
            return picture
        mixed = cv2.addWeighted(picture, 1 - self._memory, previous, self._memory, 0)
        limit = np.full_like(picture, self._limit)
        return cv2.min(cv2.max(mixed, cv2.subtract(picture, limit)), cv2.add(picture, limit))


class LowBitRate(Layer):
    """Coarse blocks, of which those that have changed little are not sent again until the next key frame."""

    def __init__(self, setting: Setting, rng: np.random.Generator, strength: float) -> None:
        self._quality, self._least_change = round(between(35, 10, strength)), between(3, 8, strength)
        self._key_s, self._frame_s = rng.uniform(1, 2), 1 / setting.plan.mounting.fps

    def processed(self, picture: np.ndarray, previous: np.ndarray | None, time_s: float) -> np.ndarray:
        coded = cv2.imdecode(
            cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, self._quality))[1], cv2.IMREAD_GRAYSCALE
        )
        assert coded is not None
        if previous is not None and time_s % self._key_s >= self._frame_s:
            rows, columns = (side // BLOCK_PX for side in picture.shape)
            whole = slice(rows * BLOCK_PX), slice(columns * BLOCK_PX)
            change = cv2.resize(
                cv2.absdiff(coded[whole], previous[whole]), (columns, rows), interpolation=cv2.INTER_AREA
            )
            stale = (change < self._least_change).astype(np.uint8).repeat(BLOCK_PX, axis=1).repeat(BLOCK_PX, axis=0)
            cv2.copyTo(previous[whole], stale, coded[whole])
        return coded
