"""Runs a model over feature planes: the root on whole rows at once, later nodes on one window at a time.

Planes are uint8 (rows, planes, columns), passed flat. A window is named by the index of its first value.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from core.detection.model import REJECT, Model

# The columns of a table of windows. STATE is the next node, ACCEPT or REJECT.
START, SCORE, STATE, MARGIN = range(4)
WINDOW_FIELDS = 4
# The columns of the table of nodes.
FIRST_SPLIT, FIRST_LEAF, SIZE, DEPTH, THRESHOLD, YES, NO, BONUS = range(8)
# The root runs over this many windows at a time; rows of planes need that much slack.
BLOCK = 64
USUAL_DEPTH = 4

u64 = np.uint64


class Tables(NamedTuple):
    """A model as flat arrays, with cells turned into offsets for planes of one width."""

    nodes: np.ndarray
    splits: np.ndarray
    leaves: np.ndarray


def tables_for(model: Model, columns: int) -> Tables:
    rows, all_splits, all_leaves = [], [], []
    first_split = first_leaf = 0
    for node in model.nodes:
        rows.append((first_split, first_leaf, node.size, node.depth, node.threshold, node.yes, node.no, node.bonus))
        # Trees are taken in pairs, so an odd one gets a partner that adds nothing.
        all_splits.append(np.pad(node.splits.reshape(node.size, -1), ((0, node.size % 2), (0, 0))).ravel())
        all_leaves.append(np.pad(node.leaves, ((0, node.size % 2), (0, 0))).ravel())
        first_split += all_splits[-1].size
        first_leaf += all_leaves[-1].size
    splits = np.concatenate(all_splits).reshape(-1, 3).astype(np.int32)
    line, column = np.divmod(splits[:, :2], model.window.columns)
    splits[:, :2] = line * columns + column
    return Tables(np.array(rows, np.int32), splits.ravel(), np.concatenate(all_leaves).astype(np.int16))


@njit(inline="always")
def _exceeds(planes: np.ndarray, a: np.uint64, b: np.uint64, limit: np.int8) -> np.bool_:
    # Values stop at 127, so that their difference fits a byte and a vector holds as many as it can.
    return np.int8(planes[a] - planes[b]) > limit


@njit(inline="always")
def _split(splits: np.ndarray, at: np.uint64, start: np.uint64) -> tuple:
    return start + np.uint32(splits[at]), start + np.uint32(splits[at + u64(1)]), np.int8(splits[at + u64(2)])


@njit(inline="always")
def _answer(windows: np.ndarray, index: int, nodes: np.ndarray, node: int, score: int) -> None:
    margin = score - nodes[node, THRESHOLD]
    windows[index, SCORE] = score
    windows[index, STATE] = nodes[node, YES] if margin >= 0 else nodes[node, NO]
    windows[index, MARGIN] = margin + nodes[node, BONUS] if margin >= 0 else margin


@njit("i8(u1[::1], i8, i8, i8, i8, i4[:, ::1], i4[::1], i2[::1], i2[::1], i4[:, ::1], i8)", cache=True, nogil=True)
def run_root(
    planes: np.ndarray,
    first: int,
    row_step: int,
    rows: int,
    columns: int,
    nodes: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    sums: np.ndarray,
    windows: np.ndarray,
    count: int,
) -> int:
    """Scores `rows` × `columns` windows from `first`, and appends those not rejected to `windows[count:]`.

    `sums` is scratch for one row, rounded up to BLOCK. Returns the new count.
    """
    padded = (columns + BLOCK - 1) // BLOCK * BLOCK
    least = nodes[0, THRESHOLD] if nodes[0, NO] == REJECT else -(2**15)
    for row in range(rows):
        start = u64(first + row * row_step)
        sums[:padded] = 0
        for tree in range(nodes[0, SIZE]):
            a0, b0, limit0 = _split(splits, u64(9 * tree), start)
            a1, b1, limit1 = _split(splits, u64(9 * tree + 3), start)
            a2, b2, limit2 = _split(splits, u64(9 * tree + 6), start)
            v0, v1, v2, v3 = leaves[4 * tree], leaves[4 * tree + 1], leaves[4 * tree + 2], leaves[4 * tree + 3]
            for x in range(u64(padded)):
                left = v1 if _exceeds(planes, a1 + x, b1 + x, limit1) else v0
                right = v3 if _exceeds(planes, a2 + x, b2 + x, limit2) else v2
                sums[x] += right if _exceeds(planes, a0 + x, b0 + x, limit0) else left
        for block in range(0, columns, 16):
            best = np.int16(-(2**15))
            for x in range(u64(16)):
                best = max(best, sums[u64(block) + x])
            if best >= least:
                for column in range(block, min(block + 16, columns)):
                    if sums[column] >= least:
                        windows[count, START] = np.int64(start) + column
                        _answer(windows, count, nodes, 0, sums[column])
                        count += 1
    return count


@njit(inline="always")
def _descend(planes: np.ndarray, splits: np.ndarray, start: np.uint64, first: np.uint64, place: np.uint64) -> np.uint64:
    a, b, limit = _split(splits, first + u64(3) * place, start)
    return u64(2) * place + u64(1) + u64(_exceeds(planes, a, b, limit))


@njit(inline="always")
def _sum_trees(
    planes: np.ndarray,
    start: np.uint64,
    nodes: np.ndarray,
    node: int,
    splits: np.ndarray,
    leaves: np.ndarray,
    depth: int,
) -> int:
    total, forks = 0, u64((1 << depth) - 1)
    split, leaf = u64(nodes[node, FIRST_SPLIT]), u64(nodes[node, FIRST_LEAF]) - forks
    splits_step, leaves_step = u64(3) * forks, forks + u64(1)
    # Each level waits for the one above, so two trees descend side by side.
    for _ in range((nodes[node, SIZE] + 1) // 2):
        one = other = u64(0)
        for _ in range(depth):
            one = _descend(planes, splits, start, split, one)
            other = _descend(planes, splits, start, split + splits_step, other)
        total += leaves[leaf + one] + leaves[leaf + leaves_step + other]
        split += u64(2) * splits_step
        leaf += u64(2) * leaves_step
    return total


@njit(inline="always")
def walk(
    planes: np.ndarray,
    nodes: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    windows: np.ndarray,
    index: int,
    max_work: int,
    tally: np.ndarray,
) -> int:
    """Takes one window on towards ACCEPT or REJECT, in place, with at most `max_work` weak classifiers.

    Adds each node's "no" and "yes" answers to `tally` (nodes, 2). Returns the work.
    """
    work, start = 0, u64(windows[index, START])
    while windows[index, STATE] >= 0:
        node = windows[index, STATE]
        if work + nodes[node, SIZE] > max_work:
            break
        work += nodes[node, SIZE]
        # A constant depth lets the compiler unroll the descent.
        if nodes[node, DEPTH] == USUAL_DEPTH:
            total = _sum_trees(planes, start, nodes, node, splits, leaves, USUAL_DEPTH)
        else:
            total = _sum_trees(planes, start, nodes, node, splits, leaves, nodes[node, DEPTH])
        _answer(windows, index, nodes, node, windows[index, SCORE] + total)
        tally[node, 1 if windows[index, MARGIN] >= 0 else 0] += 1
    return work
