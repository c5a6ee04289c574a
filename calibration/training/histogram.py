"""The compiled loops of boosting. Samples are stored by feature, uint8 (values, samples), so that each loop streams."""

import numpy as np
from numba import njit

BINS = 128


@njit(
    "void(u1[:, ::1], u2[::1], f4[::1], i8[:, ::1], f8, f8[::1], i4[:, ::1])",
    cache=True,
    nogil=True,
    error_model="numpy",
)
def best_splits(
    columns: np.ndarray,
    slots: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    damping: float,
    gains: np.ndarray,
    splits: np.ndarray,
) -> None:
    """For each fork of one tree level, tries every pair (a, b) and limit on value[a] − value[b].

    A sample's slot is 2 × its fork, plus 1 for a wheel. Writes `gains` and `splits` (forks, 3) where it does better.
    """
    histogram = np.empty(len(gains) * 2 * BINS, np.float32)
    places = np.empty(len(slots), np.uint16)
    for pair in pairs:
        a, b = columns[pair[0]], columns[pair[1]]
        for i in range(len(slots)):
            places[i] = slots[i] * BINS + (np.uint8(a[i] - b[i] + 128) >> 1)
        histogram[:] = 0
        for i in range(len(slots)):
            histogram[places[i]] += weights[i]
        for fork in range(len(gains)):
            background, wheels = histogram[2 * fork * BINS :], histogram[(2 * fork + 1) * BINS :]
            total = surplus = left_total = left_surplus = 0.0
            for k in range(BINS):
                total += wheels[k] + background[k]
                surplus += wheels[k] - background[k]
            for k in range(BINS - 1):
                if wheels[k] + background[k] == 0:
                    continue
                left_total += wheels[k] + background[k]
                left_surplus += wheels[k] - background[k]
                gain = left_surplus**2 / (left_total + damping)
                gain += (surplus - left_surplus) ** 2 / (max(total - left_total, 0.0) + damping)
                if gain > gains[fork]:
                    gains[fork] = gain
                    splits[fork] = (pair[0], pair[1], 2 * k - 127)


@njit("void(u1[:, ::1], i4[:, ::1], u2[::1])", cache=True, nogil=True)
def descend(columns: np.ndarray, splits: np.ndarray, forks: np.ndarray) -> None:
    """Moves every sample one level down a tree: `forks` index `splits`, the level's own, and are overwritten."""
    for i in range(len(forks)):
        fork = forks[i]
        difference = np.int32(columns[np.uint32(splits[fork, 0]), i]) - np.int32(columns[np.uint32(splits[fork, 1]), i])
        forks[i] = 2 * fork + (difference > splits[fork, 2])


@njit("u1[:, ::1](u1[:, ::1], u4[::1])", cache=True, nogil=True)
def take_samples(columns: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """`columns[:, chosen]`, several times as fast as numpy and without holding the interpreter."""
    out = np.empty((len(columns), len(chosen)), np.uint8)
    for value in range(len(columns)):
        source, row = columns[value], out[value]
        for i in range(len(chosen)):
            row[i] = source[chosen[i]]
    return out
