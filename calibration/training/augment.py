"""What cameras and weather do to a picture. Wheels and background get the same, or the model would learn the damage."""

import cv2
import numpy as np

_GREYS = np.arange(256) / 255
# Drawing fresh noise would take longer than all the rest.
_NOISE = np.random.default_rng(0).standard_normal((640, 1024)).astype(np.float32)
_BLOB = np.outer(*[np.exp(-(np.linspace(-2.5, 2.5, 64) ** 2))] * 2)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return low * (high / low) ** rng.random()


def _relight(picture: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    gamma, gain, veil = log_uniform(rng, 0.65, 1.5), log_uniform(rng, 0.6, 1.5), 0.0
    luck, mean = rng.random(), cv2.mean(picture)[0]
    if luck < 0.15 and mean > 45:
        # Against the sun or at dusk: little light on the vehicle, and flare over all of it.
        gain, veil = log_uniform(rng, 0.15, 0.6), rng.uniform(0, 50) * rng.random()
    elif luck < 0.3:
        # Exposure set for the shade under a vehicle.
        gain = log_uniform(rng, 1.3, 2.8)
    elif luck < 0.4:
        veil = rng.uniform(0, 40)
    elif luck < 0.5:
        # Blacks crushed, so that little but the outline of a dark wheel is left.
        gamma, veil = 1.0, -gain * min(mean, 70) * rng.uniform(0.2, 0.8)
    return cv2.LUT(picture, np.clip(_GREYS**gamma * (255 * gain) + veil + 0.5, 0, 255).astype(np.uint8))


def _add_glare(picture: np.ndarray, wheel_px: float, rng: np.random.Generator) -> None:
    """Headlamp bloom, or the upright streak of a light on a wet road."""
    width = max(3, int(wheel_px * log_uniform(rng, 0.2, 1.5)))
    height = int(width * rng.choice((1, 1, 3)))
    x, y = rng.integers(picture.shape[1]), rng.integers(picture.shape[0])
    patch = picture[y : y + height, x : x + width]
    glow = cv2.resize(_BLOB, (width, height))[: patch.shape[0], : patch.shape[1]]
    patch[:] = np.minimum(patch + glow * rng.uniform(40, 300), 255)


def _add_line(picture: np.ndarray, wheel_px: float, rng: np.random.Generator) -> None:
    """A pole, a hose, a fence wire or a line that the recorder drew."""
    centre = rng.random(2) * picture.shape[::-1]
    angle = rng.choice((0, np.pi / 2, rng.uniform(0, np.pi)))
    reach = np.array([np.cos(angle), np.sin(angle)]) * wheel_px * rng.uniform(0.5, 3)
    ends = [tuple(int(value) for value in end) for end in (centre - reach, centre + reach)]
    cv2.line(
        picture, ends[0], ends[1], int(rng.integers(256)), int(rng.integers(1, 2 + int(wheel_px / 18))), cv2.LINE_AA
    )


def _add_text(picture: np.ndarray, wheel_px: float, rng: np.random.Generator) -> None:
    """Small print as recorders lay over the picture."""
    corner = (int(rng.integers(picture.shape[1]) - wheel_px), int(rng.integers(picture.shape[0])))
    text = "".join(rng.choice(list("0689OQCDGe:-/"), 6))
    cv2.putText(
        picture, text, corner, 0, wheel_px / 22 * rng.uniform(0.2, 0.5), int(rng.choice((0, 255, 255))), 1, cv2.LINE_AA
    )


def degrade(picture: np.ndarray, wheel_px: float, rng: np.random.Generator) -> np.ndarray:
    """A randomly worsened copy of a uint8 picture of at most 512 px a side, whose wheels measure about `wheel_px`."""
    height, width = picture.shape
    picture = _relight(picture, rng)
    luck = rng.random(7)
    places = max(1, round(height * width / (3 * wheel_px) ** 2))
    for chance, add in ((luck[0], _add_glare), (luck[1], _add_line), (2 * luck[6], _add_text)):
        for _ in range(places if chance < 0.08 else 0):
            add(picture, wheel_px, rng)
    if luck[2] < 0.2:
        picture = cv2.blur(picture, (2 * round(wheel_px * rng.uniform(0.02, 0.13)) + 1, 1))
    if luck[3] < 0.25:
        picture = cv2.GaussianBlur(picture, (0, 0), wheel_px * rng.uniform(0.012, 0.04))
    if luck[4] < 0.3:
        y, x = rng.integers(128), rng.integers(512)
        sigma = min(log_uniform(rng, 1, 8), 0.5 + cv2.mean(picture)[0] / 12)
        picture = cv2.addWeighted(picture, 1, _NOISE[y : y + height, x : x + width], sigma, 0, dtype=cv2.CV_8U)
    if luck[5] < 0.2:
        _, packed = cv2.imencode(".jpg", picture, (cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))))
        picture = np.asarray(cv2.imdecode(packed, cv2.IMREAD_GRAYSCALE))
    return picture


def random_warp(rng: np.random.Generator, scale: float, source_xy: np.ndarray, target_xy: np.ndarray) -> np.ndarray:
    """Takes `source_xy` to `target_xy`: mirrored half the time, and a little turned, sheared and narrowed."""
    turn, shear = rng.normal(0, 0.05), rng.normal(0, 0.03)
    narrowing = log_uniform(rng, 0.72, 0.95) if rng.random() < 0.15 else log_uniform(rng, 0.92, 1.08)
    mirror = 1 if rng.random() < 0.5 else -1
    linear = scale * np.array([[mirror * narrowing, shear - turn], [mirror * turn, 1.0]])
    return np.column_stack([linear, target_xy - linear @ source_xy])
