"""The three ways to choose each node's size and threshold: classic, by cost, and as a tree."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from calibration.training.boosting import Booster, Curve
from calibration.training.draft import Draft, Reach
from calibration.training.recipe import WHEEL_WINDOWS, Limits, Prices, Targets
from core.detection.model import Node, Route

# A greedy step must guess what later nodes will add to N when it passes on a share p of all windows. The rarer a
# false window, the dearer it is to refuse: in the cascades that we trained, about this many times the root of p.
WORK_AHEAD = 5.0
# The share of a place's errors that is thought to depend on how mixed its windows are.
SPECIALISING = 0.05


@dataclass(frozen=True)
class Choice:
    """A node for one place; `closing` is the same node with the threshold that suits it if nothing comes to follow."""

    node: Node
    closing: Node
    expected_cost: float = 0.0


# Makes the booster for a place and hands it to a chooser. None when too few samples reach the place.
Chooser = Callable[[Booster], Choice]
Workshop = Callable[[Draft, Route, Chooser], Choice | None]


def _sizes(most: int, growth: float) -> Iterator[int]:
    size = 1
    while size < most:
        yield size
        size = math.ceil(size * growth)
    yield most


def _meet_targets(targets: Targets, room: int, booster: Booster) -> Choice:
    for size in _sizes(room, 1.05):
        curve = booster.grow_to(size)
        point = int(np.flatnonzero(curve.detection_rates >= targets.level_detection_rate)[-1])
        if curve.pass_rates[point] <= targets.level_false_alarm_rate:
            break
    node = booster.node(curve, point)
    return Choice(node, node)


def train_classic(draft: Draft, workshop: Workshop, targets: Targets, limits: Limits) -> None:
    """Adds levels until the validation photos show F, a limit is reached or the background runs out."""
    route: Route = ()
    while (reach := draft.reach(route)).background > targets.false_alarm_rate and (room := limits.room(route, reach)):
        if len(route) >= limits.nodes or not (choice := workshop(draft, route, partial(_meet_targets, targets, room))):
            return
        draft.nodes[route] = choice.node
        route += (True,)


@dataclass(frozen=True)
class _Pricing:
    """The β cost of a model's parts. With `branches`, a "no" may lead to a second opinion."""

    prices: Prices
    limits: Limits
    branches: bool

    def of_leaf(self, route: Route, reach: Reach) -> float:
        if route and route[-1]:
            return float(self.prices.of_accepting(reach.background))
        return float(self.prices.of_rejecting(reach.wheels)) if route else math.inf

    def _of_curve(self, route: Route, reach: Reach, curve: Curve) -> tuple[np.ndarray, np.ndarray]:
        """At each threshold, the cost if the model ends here, and the cost expected if it may go on."""
        prices, work = self.prices, reach.work + curve.size
        yes = (reach.wheels * curve.detection_rates, reach.background * curve.pass_rates)
        no = (reach.wheels - yes[0], reach.background - yes[1])
        accept, reject = prices.of_accepting(yes[1]), prices.of_rejecting(no[0])
        own = prices.of_node(route, reach, curve.size)
        ending = np.asarray(own + accept + reject)
        room = self.limits.room((*route, True), Reach(work=work))
        if not room:
            return ending, ending
        left = self.limits.path - work
        # Later nodes mend nearly all of an early node's errors, and few of a late one's.
        errors_left = 0.01 + 0.9 * max(reach.work / self.limits.path, len(route) / self.limits.depth) ** 2

        # The errors that the best threshold leaves on each side of every other. A later node inherits the score,
        # so a cut by itself removes none of them; it only lets each side's nodes specialise a little.
        best = int(np.argmin(ending))
        above = np.maximum(np.asarray(reject)[best] - reject, 0) + np.minimum(accept, np.asarray(accept)[best])
        below = (ending[best] - own) - above

        def going_on(wheels: np.ndarray, background: np.ndarray, errors: np.ndarray) -> np.ndarray:
            missed, false = prices.of_rejecting(wheels), prices.of_accepting(background)
            errors = (1 - SPECIALISING) * errors + SPECIALISING * missed * false / (missed + false + 1e-30)
            ahead = np.minimum(WORK_AHEAD * np.sqrt(background), left * background) + WHEEL_WINDOWS * wheels * left / 2
            return prices.work * ahead + errors_left * errors

        on_no = np.minimum(reject, going_on(*no, below)) if self.branches else reject
        return ending, own + np.minimum(accept, going_on(*yes, above)) + on_no

    def choose(self, route: Route, reach: Reach, booster: Booster) -> Choice:
        """Tries growing sizes, with every threshold, until three in a row have been dearer than the best."""
        room, best, dearer = self.limits.room(route, reach), None, 0
        # Every level spends one of the few steps that the depth allows, so it must be worth its mining.
        least = min(room, reach.work // 3)
        for size in (size for size in _sizes(room, 1.3) if size >= least):
            curve = booster.grow_to(size)
            ending, expected = self._of_curve(route, reach, curve)
            if best is None or expected.min() < best.expected_cost:
                nodes = (booster.node(curve, int(np.argmin(costs))) for costs in (expected, ending))
                best, dearer = Choice(next(nodes), next(nodes), float(expected.min())), 0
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


def train_by_cost(draft: Draft, workshop: Workshop, prices: Prices, limits: Limits, *, branches: bool) -> None:
    """Tries a node at each open leaf, keeps the one that lowers the cost most, and prunes at the end.

    A leaf's trial does not depend on other leaves, so it is made once; and not at all while another's gain
    exceeds the leaf's whole cost.
    """
    pricing = _Pricing(prices, limits, branches)
    choices: dict[Route, Choice] = {}
    gains: dict[Route, float] = {(): math.inf}
    while gains and len(draft.nodes) < limits.nodes:
        route = max(gains, key=lambda leaf: gains[leaf])
        gain, reach = gains.pop(route), draft.reach(route)
        # Under a thousandth of the wheels is within the validation's noise.
        if gain <= prices.miss / 1000:
            break
        if route in choices:
            draft.nodes[route] = choices[route].node
            for child in [(*route, True), (*route, False)][: 1 + branches]:
                below = draft.reach(child)
                if limits.room(child, below):
                    gains[child] = pricing.of_leaf(child, below) - prices.of_node(child, below, max(below.work // 2, 1))
        elif choice := workshop(draft, route, partial(pricing.choose, route, reach)):
            choices[route] = choice
            gains[route] = pricing.of_leaf(route, reach) - choice.expected_cost
    if draft.nodes:
        pricing.prune(draft, choices)
