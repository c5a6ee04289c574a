"""The β cost of a model's parts, and the greedy choice of one node by it."""

import math
from dataclasses import dataclass

import numpy as np

from calibration.training.boosting import Booster, Curve, sizes_up_to
from calibration.training.draft import Choice, Draft, Reach
from calibration.training.recipe import Limits, Prices
from core.detection.model import Node, Route

# A greedy step must guess what later nodes will add to N when it passes on a share p of all windows. The rarer a
# false window, the dearer it is to refuse: in the cascades that we trained, about this many times the root of p.
WORK_AHEAD = 5.0
# A shortcut must take this share of the wheels that reach it, to be worth a node.
LEAST_SHORTCUT = 0.25


@dataclass(frozen=True)
class Pricing:
    """With `branches`, a "no" may lead to a second opinion, and the plainest wheels may be accepted early."""

    prices: Prices
    limits: Limits
    branches: bool

    def of_leaf(self, route: Route, reach: Reach) -> float:
        if route and route[-1]:
            return float(self.prices.of_accepting(reach.background))
        return float(self.prices.of_rejecting(reach.wheels)) if route else math.inf

    def _work_ahead(self, wheels: np.ndarray, background: np.ndarray, work: int) -> np.ndarray:
        room = self.limits.path - work
        ahead = np.minimum(WORK_AHEAD * np.sqrt(background), room * background)
        ahead = ahead + 2 * self.prices.node_overhead * background
        return self.prices.work * (ahead + self.prices.wheel_windows * wheels * room / 2)

    def _errors_ahead(self, wheels: np.ndarray, background: np.ndarray, route: Route, reach: Reach) -> np.ndarray:
        """Later nodes mend nearly all of an early node's errors, and few of a late one's."""
        unmended = 0.01 + 0.5 * max(reach.work / self.limits.path, len(route) / self.limits.depth) ** 2
        missed, false = self.prices.of_rejecting(wheels), self.prices.of_accepting(background)
        return np.asarray(unmended * missed * false / (missed + false + 1e-30))

    def _best_for(self, route: Route, reach: Reach, booster: Booster, curve: Curve) -> Choice:
        prices, limits, work = self.prices, self.limits, reach.work + curve.size
        yes = (reach.wheels * curve.detection_rates, reach.background * curve.pass_rates)
        no = (reach.wheels - yes[0], reach.background - yes[1])
        accept, reject = np.asarray(prices.of_accepting(yes[1])), np.asarray(prices.of_rejecting(no[0]))
        own = prices.of_node(route, reach, curve.size)
        closing = booster.node(curve, int(np.argmin(accept + reject)))
        choices = [Choice(closing, closing, own + np.min(accept + reject))]
        if not limits.room((*route, True), Reach(work=work)):
            return choices[0]
        work_ahead, errors = self._work_ahead(*yes, work), self._errors_ahead(*yes, route, reach)
        costs = own + work_ahead + errors + reject
        point = int(np.argmin(costs))
        choices.append(Choice(booster.node(curve, point), closing, costs[point]))
        if self.branches:
            # Later nodes inherit the score, so a cut by itself removes no error. It lets each side specialise,
            # which gains most where one sum can hardly tell the windows apart.
            gain = np.min(1 - curve.detection_rates + curve.pass_rates) ** 3
            apart = errors + self._errors_ahead(*no, route, reach)
            forked = own + work_ahead + self._work_ahead(*no, work) + apart[0] - gain * (apart[0] - apart)
            choices.append(Choice(booster.node(curve, int(np.argmin(forked))), closing, forked.min(), True))
            savings = work_ahead[point] - self._work_ahead(
                yes[0][point] - yes[0][point:], yes[1][point] - yes[1][point:], work
            )
            savings = np.where(yes[0][point:] >= LEAST_SHORTCUT * yes[0][point], savings - accept[point:], 0)
            if savings.max() > 0 and limits.room((*route, True, False), Reach(work=work + 1)):
                shortcut = _second_threshold(curve, point, point + int(np.argmax(savings)))
                choices.append(Choice(choices[1].node, closing, costs[point] - savings.max(), shortcut=shortcut))
        return min(choices, key=lambda choice: choice.expected_cost)

    def choose(self, route: Route, reach: Reach, booster: Booster) -> Choice:
        """Tries growing sizes, with every threshold, until three in a row have been dearer than the best."""
        room, best, dearer = self.limits.room(route, reach), None, 0
        least = self.prices.node_overhead if route else 1
        # Every level spends one of the few steps that the depth allows, so it must be worth its mining.
        for size in (size for size in sizes_up_to(room, 1.3) if size >= min(room, max(reach.work // 3, least))):
            choice = self._best_for(route, reach, booster, booster.grow_to(size))
            if best is None or choice.expected_cost < best.expected_cost:
                best, dearer = choice, 0
            elif (dearer := dearer + 1) == 3 + 2 * (size < 8):
                break
        assert best is not None
        return best

    def prune(self, draft: Draft, choices: dict[Route, Choice], route: Route = ()) -> float:
        """Removes each subtree that costs more than a leaf in its place would. Returns the cost of what stays."""
        reach = draft.reach(route)
        if route not in draft.nodes:
            return self.of_leaf(route, reach)
        children = [(*route, answer) for answer in (True, False)]
        own = self.prices.of_node(route, reach, draft.nodes[route].size)
        cost = own + sum(self.prune(draft, choices, child) for child in children)
        closed = Draft(draft.window, draft.scales_per_octave, {**draft.nodes, route: choices[route].closing})
        closed_cost = own + sum(self.of_leaf(child, closed.reach(child)) for child in children)
        if min(closed_cost, self.of_leaf(route, reach)) <= cost:
            draft.nodes = {other: node for other, node in draft.nodes.items() if other[: len(route)] != route}
            if closed_cost < self.of_leaf(route, reach):
                draft.nodes[route] = choices[route].closing
        return min(cost, closed_cost, self.of_leaf(route, reach))


def _second_threshold(curve: Curve, first: int, second: int) -> Node:
    """A node that adds nothing to the score, and only holds it against a higher threshold."""
    return Node(
        np.zeros((1, 1, 3), np.int32),
        np.zeros((1, 2), np.int32),
        int(curve.thresholds[second]),
        pass_rate=float(curve.pass_rates[second] / curve.pass_rates[first]),
        detection_rate=float(curve.detection_rates[second] / curve.detection_rates[first]),
    )
