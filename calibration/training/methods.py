"""The three ways to choose each node's size and threshold: classic, by cost, and as a tree."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from calibration.training.boosting import Booster, sizes_up_to
from calibration.training.draft import Choice, Draft
from calibration.training.pricing import Pricing
from calibration.training.recipe import Limits, Prices, Targets
from core.detection.model import Route

# Makes the booster for a place and hands it to a chooser. None when too few samples reach the place.
Chooser = Callable[[Booster], Choice]
Workshop = Callable[[Draft, Route, Chooser], Choice | None]


def _meet_targets(targets: Targets, room: int, booster: Booster) -> Choice:
    for size in sizes_up_to(room, 1.05):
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


def train_by_cost(draft: Draft, workshop: Workshop, prices: Prices, limits: Limits, *, branches: bool) -> None:
    """Tries a node at each open leaf, keeps the one that lowers the cost most, and prunes at the end.

    A leaf's trial does not depend on other leaves, so it is made once; and not at all while another's gain
    exceeds the leaf's whole cost.
    """
    pricing = Pricing(prices, limits, branches)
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
            children = [(*route, True), (*route, False)][: 1 + branches]
            if (shortcut := choices[route].shortcut) and len(draft.nodes) + 1 < limits.nodes:
                draft.nodes[children[0]], choices[children[0]] = shortcut, Choice(shortcut, shortcut)
                children = [(*route, True, False)]
            elif not choices[route].second_opinion:
                children = children[:1]
            for child in children:
                below = draft.reach(child)
                if limits.room(child, below):
                    gains[child] = pricing.of_leaf(child, below) - prices.of_node(child, below, max(below.work // 2, 1))
        elif choice := workshop(draft, route, partial(pricing.choose, route, reach)):
            choices[route] = choice
            gains[route] = pricing.of_leaf(route, reach) - choice.expected_cost
    if draft.nodes:
        pricing.prune(draft, choices)
