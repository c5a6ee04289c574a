"""When each frame of a clip was taken, and what its time stamp says."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Shutter:
    """One entry a frame. `taken_s` differs from `stamps_s` when a recorder hides dropped and repeated frames."""

    fps: float
    stamps_s: np.ndarray
    taken_s: np.ndarray
    # The times, (from, to), in which one picture was repeated.
    stalls_s: tuple[tuple[float, float], ...] = ()
    # Frames that a codec left out because the lane was empty, by their stamps. They excuse no flag.
    spared_s: tuple[float, ...] = ()


def shutter(rng: np.random.Generator, duration_s: float, fps: float, losses_per_s: float, uneven: bool) -> Shutter:
    stamps_s = np.arange(int(duration_s * fps) + 1) / fps
    kept = np.ones(len(stamps_s), bool)
    for start_s in rng.uniform(0, duration_s, rng.poisson(losses_per_s * duration_s)):
        # Mostly a frame or three, now and then most of a second.
        length_s = rng.uniform(0.2, 0.8) if rng.random() < 0.15 else rng.integers(1, 4) / fps
        kept &= (stamps_s < start_s) | (stamps_s >= start_s + length_s)
    kept[[0, -1]] = True
    stamps_s = taken_s = stamps_s[kept]
    if uneven:
        # A recorder that takes the newest frame of a camera running a fifth faster, and now and then is late.
        taken_s = np.floor(stamps_s * fps * 1.2 + 1e-6) / (fps * 1.2)
        late = np.flatnonzero(rng.random(len(taken_s) - 1) < 0.05)
        taken_s[late + 1] = taken_s[late]
    return Shutter(fps, stamps_s, taken_s)
