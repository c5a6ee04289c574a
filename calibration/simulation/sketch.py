"""Flat drawings in metres, kept as shapes so that any camera can render them sharply."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

Points = Sequence[tuple[float, float]] | np.ndarray
# One grey level, or several that blend from the top of a shape to its bottom.
Paint = float | tuple[float, ...]


@dataclass(frozen=True)
class Shape:
    """A filled polygon. With `text`, that text is fitted into the polygon's box instead."""

    points: np.ndarray
    paint: Paint
    text: str = ""


def box_points(x0: float, y0: float, x1: float, y1: float) -> np.ndarray:
    return np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)], float)


def arc_points(x: float, y: float, radius: float, start_deg: float = 0, end_deg: float = 360) -> np.ndarray:
    angles = np.radians(np.linspace(start_deg, end_deg, 25))
    return np.column_stack([x + radius * np.cos(angles), y + radius * np.sin(angles)])


def rounded(points: Points, radius: float) -> np.ndarray:
    """The polygon with each corner replaced by a curve that starts `radius` before it."""
    corners = np.asarray(points, float)
    ends = []
    for step in (1, -1):
        edge = np.roll(corners, step, axis=0) - corners
        length = np.maximum(np.linalg.norm(edge, axis=1, keepdims=True), 1e-9)
        ends.append(corners + edge * np.minimum(radius / length, 0.5))
    curve = [(1 - t) ** 2 * ends[0] + 2 * t * (1 - t) * corners + t**2 * ends[1] for t in np.linspace(0, 1, 5)]
    return np.stack(curve, axis=1).reshape(-1, 2)


def shaded(grey: float, *factors: float) -> tuple[float, ...]:
    return tuple(min(255.0, grey * factor) for factor in factors)


@dataclass
class Sketch:
    """Later shapes cover earlier ones."""

    shapes: list[Shape] = field(default_factory=list)

    def polygon(self, points: Points, paint: Paint, radius: float = 0.0) -> None:
        self.shapes.append(Shape(rounded(points, radius) if radius else np.asarray(points, float), paint))

    def box(self, x0: float, y0: float, x1: float, y1: float, paint: Paint, radius: float = 0.0) -> None:
        self.polygon(box_points(x0, y0, x1, y1), paint, radius)

    def disc(self, x: float, y: float, radius: float, paint: Paint) -> None:
        self.polygon(arc_points(x, y, radius), paint)

    def line(self, points: Points, width: float, paint: Paint) -> None:
        path = np.asarray(points, float)
        along = np.gradient(path, axis=0)
        across = along[:, ::-1] * (1, -1) / np.linalg.norm(along, axis=1, keepdims=True) * width / 2
        self.polygon(np.concatenate([path + across, (path - across)[::-1]]), paint)

    def text(self, words: str, x0: float, y0: float, x1: float, y1: float, grey: float) -> None:
        self.shapes.append(Shape(box_points(x0, y0, x1, y1), grey, words))

    def include(self, other: "Sketch", dx: float, dy: float) -> None:
        self.shapes += [replace(shape, points=np.add(shape.points, (dx, dy))) for shape in other.shapes]
