"""The recipes with which `compare` sets the three methods against each other.

They share the features, the photos, the samples and the weak classifiers. Only the tree has a tight cap on its path.
"""

from dataclasses import replace

from calibration.training.recipe import Limits, Prices, Recipe, Targets

SAMPLES = 16_000


def recipes(by_count: bool) -> dict[str, Recipe]:
    shared = Recipe(samples=SAMPLES, limits=Limits(path=900))
    # A tree decides many wheels early and for good, so its false detections are priced higher.
    prices = (Prices(work=0.005).by_count(),) * 2 if by_count else (Prices(), Prices(false=0.02, wheel_windows=0.002))
    return {
        "classic": replace(shared, method="classic", targets=Targets(1e-4, 0.995, 0.5)),
        "cost": replace(shared, method="cost", prices=prices[0]),
        "tree": replace(shared, method="tree", prices=prices[1], limits=Limits(path=320)),
    }
