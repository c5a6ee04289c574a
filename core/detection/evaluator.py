"""Runs a model over feature planes: the root on whole rows at once, later nodes on one window at a time.

Planes are uint8 (rows, planes, columns), passed flat. A window is named by the index of its first value.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from core.detection.model import ACCEPT, REJECT, Model

# The columns of a table of windows. STATE is the next node, ACCEPT or REJECT.
START, SCORE, STATE, MARGIN = range(4)
WINDOW_FIELDS = 4
# The columns of the table of nodes.
FIRST_SPLIT, FIRST_LEAF, SIZE, DEPTH, THRESHOLD, YES, NO, BONUS = range(8)
# The root runs over this many windows at a time; rows of planes need that much slack.
BLOCK = 64

u64 = np.uint64


class Tables(NamedTuple):
    """A model as flat arrays, with cells turned into offsets for planes of one width."""

    nodes: np.ndarray
    splits: np.ndarray
    leaves: np.ndarray


def tables_for(model: Model, columns: int) -> Tables:
    rows, first_split, first_leaf = [], 0, 0
    for node in model.nodes:
        rows.append((first_split, first_leaf, node.size, node.depth, node.threshold, node.yes, node.no, node.bonus))
        first_split += node.splits.size
        first_leaf += node.leaves.size
    splits = np.concatenate([node.splits.reshape(-1, 3) for node in model.nodes]).astype(np.int32)
    line, column = np.divmod(splits[:, :2], model.window.columns)
    splits[:, :2] = line * columns + column
    leaves = np.concatenate([node.leaves.ravel() for node in model.nodes]).astype(np.int16)
    return Tables(np.array(rows, np.int32), splits.ravel(), leaves)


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
def _sum_trees(
    planes: np.ndarray, start: np.uint64, node: np.ndarray, splits: np.ndarray, leaves: np.ndarray, depth: int
) -> int:
    total, forks = 0, u64((1 << depth) - 1)
    first_split, first_leaf = u64(node[FIRST_SPLIT]), u64(node[FIRST_LEAF])
    for _ in range(node[SIZE]):
        place = u64(0)
        for _ in range(depth):
            a, b, limit = _split(splits, first_split + u64(3) * place, start)
            place = u64(2) * place + u64(1) + u64(_exceeds(planes, a, b, limit))
        total += leaves[first_leaf + place - forks]
        first_split += u64(3) * forks
        first_leaf += forks + u64(1)
    return total


@njit("UniTuple(i8, 2)(u1[::1], i4[:, ::1], i4[::1], i2[::1], i4[:, ::1], i8, i8, i8[:, ::1])", cache=True, nogil=True)
def run_nodes(
    planes: np.ndarray,
    nodes: np.ndarray,
    splits: np.ndarray,
    leaves: np.ndarray,
    windows: np.ndarray,
    first: int,
    max_work: int,
    tally: np.ndarray,
) -> tuple[int, int]:
    """Takes `windows[first:]` in order to ACCEPT or REJECT, in place, with at most `max_work` weak classifiers.

    Adds each node's "no" and "yes" answers to `tally` (nodes, 2). Returns the first unfinished window and the work.
    """
    work = 0
    for index in range(first, len(windows)):
        start = u64(windows[index, START])
        while windows[index, STATE] >= 0:
            state = windows[index, STATE]
            node = nodes[state]
            if work + node[SIZE] > max_work:
                return index, work
            work += node[SIZE]
            # A constant depth lets the compiler unroll the descent and overlap neighbouring trees.
            if node[DEPTH] == 3:
                total = _sum_trees(planes, start, node, splits, leaves, 3)
            elif node[DEPTH] == 4:
                total = _sum_trees(planes, start, node, splits, leaves, 4)
            else:
                total = _sum_trees(planes, start, node, splits, leaves, node[DEPTH])
            _answer(windows, index, nodes, state, windows[index, SCORE] + total)
            tally[state, 1 if windows[index, MARGIN] >= 0 else 0] += 1
    return len(windows), work


def classify(model: Model, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Runs the whole model on single windows, uint8 (count, values). Returns their table and the nodes' tally."""
    windows = np.zeros((len(values), WINDOW_FIELDS), np.int32)
    tally = np.zeros((len(model.nodes), 2), np.int64)
    tables = tables_for(model, model.window.columns)
    batch = 2**30 // model.window.values
    for first in range(0, len(values), batch):
        part = windows[first : first + batch]
        part[:, START] = np.arange(len(part)) * model.window.values
        run_nodes(np.ascontiguousarray(values[first : first + batch]).ravel(), *tables, part, 0, 2**62, tally)
    return windows, tally


def accepted(windows: np.ndarray) -> np.ndarray:
    return windows[:, STATE] == ACCEPT
