"""The recipes with which `compare` sets the three methods against each other.

They share the features, the photos, the samples and the weak classifiers. Work is priced by count, since classic
training cannot know that the root's weak classifiers are cheap. Only the tree has a cap on its path that binds.
"""

from dataclasses import replace

from calibration.training.recipe import Limits, Prices, Recipe, Targets

_SHARED = Recipe(samples=16_000, limits=Limits(path=900), prices=Prices(work=0.005).by_count())
RECIPES = {
    "classic": replace(_SHARED, method="classic", targets=Targets(1e-4, 0.995, 0.5)),
    "cost": replace(_SHARED, method="cost"),
    "tree": replace(_SHARED, method="tree", limits=Limits(path=320)),
}
