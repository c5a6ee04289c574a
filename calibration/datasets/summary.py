"""Words what was read of a set and what was not, so that no label is lost in silence."""

from collections import Counter
from collections.abc import Mapping, Sequence

from calibration.datasets.photo import Photo

_MAX_REASONS_SHOWN = 8


def _of(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"


def summary(photos: Sequence[Photo], left_out: Mapping[str, int]) -> str:
    """`left_out` counts the boxes by why they are not wheels."""
    text = f"read {_of(sum(len(photo.wheels) for photo in photos), 'wheel')} in {_of(len(photos), 'photo')}"
    if empty := sum(not len(photo.wheels) for photo in photos):
        text += f" ({empty:,} without a wheel)"
    if stretched := [photo.size for photo in photos if photo.size]:
        shapes = ", ".join(f"{width}×{height}" for (width, height), _ in Counter(stretched).most_common(3))
        text += f"; undid the stretch of {_of(len(stretched), 'photo')} (now {shapes})"
    reasons = [f"{count:,} {reason}" for reason, count in Counter(left_out).most_common()]
    if len(reasons) > _MAX_REASONS_SHOWN:
        reasons[_MAX_REASONS_SHOWN:] = ["and others"]
    boxes = sum(left_out.values())
    return f"{text}; left out {_of(boxes, 'box')}: {', '.join(reasons)}" if boxes else f"{text}; left out no box"
