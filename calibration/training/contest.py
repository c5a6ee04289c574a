"""The recipes with which `compare` sets the three methods against each other.

They share the features, the photos, the samples and the weak classifiers. Each method's own settings were tuned on
validation photos, with the same number of tries.
"""

from dataclasses import replace

from calibration.training.recipe import Limits, Recipe

_SHARED = Recipe(samples=16_000, limits=Limits(path=500))
RECIPES = {
    "classic": replace(_SHARED, method="classic"),
    "cost": replace(_SHARED, method="cost"),
    "tree": replace(_SHARED, method="tree"),
}
