"""Moves a model's leaves as little as it takes to get a site's windows right.

Splits and thresholds stay, so the model's size and its worst-case time do too. Every window sets a bound on its own
score at each node, and one that keeps its bound does not pull. So a site that the model already suits changes little,
and a leaf that no window reaches does not change at all.
"""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from calibration.training.weak import leaf_of
from core.detection.model import ACCEPT, REJECT, SCORE_ONE, Model, Node

# All in log odds. A site's wheels should clear each threshold by the first, rising to the second at the last node.
WHEEL_MARGINS = (1.0, 4.0)
# Known wheels may fall to this many times that margin, or stay where they are if that is lower.
KNOWN_MARGINS = 2.0
# Other windows may rise to this far under a threshold. The empty lane is pressed further down, node by node.
CLEARANCE, EMPTY_CLEARANCE = 1.0, 4.0
# Windows that failed an earlier node by less than this still count, as their neighbours will pass.
NEAR_MISS = 1.0
# A window further from its bound than this pulls no harder, in case its label is wrong.
MAX_PULL = 2.0
# What it costs to move a leaf, against the mean squared shortfall of one kind of window.
STIFFNESS = 0.02
SWEEPS = 8
# A kind of window weighs the same however many there are, unless they are fewer than this.
LEAST_COUNT = 500


def spine(model: Model) -> list[int]:
    """The nodes on the longest way to being accepted. In a cascade, all of them."""
    ways: dict[int, list[int] | None] = {ACCEPT: [], REJECT: None}
    for index, node in reversed(list(enumerate(model.nodes))):
        onward = [way for way in (ways[node.yes], ways[node.no]) if way is not None]
        ways[index] = [index, *max(onward, key=len)] if onward else None
    return ways[0] or []


def leaves_reached(model: Model, values: np.ndarray) -> np.ndarray:
    """uint8 (trees on the spine, windows), for windows as uint8 (count, values)."""
    trees = [splits for index in spine(model) for splits in model.nodes[index].splits]
    if not len(values):
        return np.zeros((len(trees), 0), np.uint8)
    columns = cv2.transpose(values)
    return np.array([leaf_of(columns, splits) for splits in trees], np.uint8)


@dataclass(frozen=True)
class Windows:
    """Each as `leaves_reached` gives them."""

    # The site's wheels, and drawn ones that stand for all that the model knew before.
    wheels: np.ndarray
    known: np.ndarray
    # The empty lane, and the rest of the vehicles, among which there may be wheels.
    empty: np.ndarray
    bodies: np.ndarray


def _sums(leaves: np.ndarray, reached: np.ndarray) -> np.ndarray:
    return sum((tree[at] for tree, at in zip(leaves, reached, strict=True)), np.zeros(reached.shape[1]))


def _changes(node: Node, reached: np.ndarray, short: np.ndarray, signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Newton steps, tree by tree. `short` is how far each window is from its bound; `signs` is 1 if that lies above."""
    changes, count = np.zeros(node.leaves.shape), node.leaves.shape[1]
    for _ in range(SWEEPS):
        for change, at in zip(changes, reached, strict=True):
            pulling = np.flatnonzero(short > -0.3)
            pull = signs[pulling] * weights[pulling] * short[pulling].clip(0, MAX_PULL)
            slope = np.bincount(at[pulling], pull, count) - STIFFNESS * change
            # Short steps spread a change over all trees, where the first would otherwise take it alone.
            step = slope / (np.bincount(at[pulling], weights[pulling], count) + STIFFNESS) * min(0.5, 8 / node.size)
            change += step
            short -= signs * step[at]
    return changes


def refit(model: Model, windows: Windows) -> Model:
    parts = (windows.wheels, windows.known, windows.empty, windows.bodies)
    reached = np.concatenate(parts, axis=1)
    kinds = np.repeat(np.arange(len(parts)), [part.shape[1] for part in parts])
    signs, alive = np.where(kinds < 2, 1.0, -1.0), np.ones(len(kinds), bool)
    before, now = np.zeros((2, len(kinds)))
    nodes, way, first = list(model.nodes), spine(model), 0
    total = sum(nodes[index].size for index in way)
    for index, onward in zip(way, [*way[1:], ACCEPT], strict=True):
        node, at = nodes[index], reached[first : first + nodes[index].size]
        first += node.size
        gained = _sums(node.leaves / SCORE_ONE, at)
        before, now = before + gained, now + gained
        if node.yes != onward:  # A shortcut for plain wheels, which the others go past.
            continue
        threshold, depth = node.threshold / SCORE_ONE, first / total
        margin, low = np.interp(depth, (0, 1), WHEEL_MARGINS), threshold - CLEARANCE
        bounds = np.choose(
            kinds,
            (
                threshold + margin,
                np.minimum(before, threshold + KNOWN_MARGINS * margin),
                (1 - depth) * np.maximum(before, low) + depth * (threshold - EMPTY_CLEARANCE),
                np.maximum(before, low),
            ),
        )
        weights = 1 / np.maximum(np.bincount(kinds[alive], minlength=len(parts)), LEAST_COUNT)[kinds]
        problem = (at[:, alive].astype(np.intp), (signs * (bounds - now))[alive], signs[alive], weights[alive])
        changes = np.rint(SCORE_ONE * _changes(node, *problem)).astype(np.int32)
        nodes[index] = replace(node, leaves=node.leaves + changes)
        now += _sums(changes / SCORE_ONE, at)
        alive &= (signs > 0) | (now > threshold - NEAR_MISS)
    return replace(model, nodes=tuple(nodes))
