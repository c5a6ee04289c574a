"""What a wheel's face says that its score does not: whether it is like its neighbours, and whether it is black."""

import math
from collections.abc import Sequence

# By ring from the hub outwards: the mean brightness, and the spread around it.
Face = Sequence[Sequence[float]]
# Grey levels added to the brightness, so that the last few above black do not count as contrast.
BLACK = 12.0
# The rings that lie within the rim, whatever shows around the tyre.
INNER_RINGS = 7


def unlikeness(one: Face, other: Face) -> float:
    """The mean ratio of the rings' brightness, as a logarithm. The wheels of a tandem have about 0.1."""
    ratios = [abs(math.log((a + BLACK) / (b + BLACK))) for a, b in zip(one[0], other[0], strict=True)]
    return sum(ratios) / len(ratios)


def relief(face: Face) -> float:
    """The spread of brightness as a share of its mean: about 0.4 in the sun, and 0.1 against it."""
    means, spreads = face[0][:INNER_RINGS], face[1][:INNER_RINGS]
    mean = sum(means) / INNER_RINGS
    variance = sum((ring - mean) ** 2 + spread**2 for ring, spread in zip(means, spreads, strict=True)) / INNER_RINGS
    return math.sqrt(variance) / (mean + BLACK)
