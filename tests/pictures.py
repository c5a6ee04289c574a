"""Drawn pictures and labelled folders for tests that need no real data."""

import json

import cv2
import numpy as np

from calibration.simulation.wheels import wheel_picture


def wheels_on_road(diameters, seed=0):
    """One picture with a plain wheel of each diameter on one row, and their (x, y, diameter)."""
    rng, side = np.random.default_rng(seed), 3 * max(diameters)
    grey, wheels = np.full((side, side * len(diameters)), 150, np.uint8), []
    for index, diameter in enumerate(diameters):
        x, y = index * side + side // 2, side // 2
        tile = np.full((400, 400), 150, np.uint8)
        cv2.ellipse(tile, (200, 200), (118, 118), 0, 180, 360, 15, -1)
        cv2.rectangle(tile, (0, 200), (400, 296), 70, -1)
        cv2.ellipse(tile, (200, 298), (170, 12), 0, 0, 360, 30, -1)
        for radius, shade in ((100, 35), (92, 55), (60, 20), (56, 200), (24, 90)):
            cv2.circle(tile, (200, 200), radius, shade, -1)
        for angle in np.arange(8) * np.pi / 4 + rng.random():
            cv2.circle(tile, (int(200 + 42 * np.cos(angle)), int(200 + 42 * np.sin(angle))), 6, 30, -1)
        small = cv2.resize(tile, (2 * diameter,) * 2, interpolation=cv2.INTER_AREA)
        margin = side // 2 - diameter
        grey[:, index * side : (index + 1) * side] = np.pad(small, (margin, side - 2 * diameter - margin), "edge")
        wheels.append((x, y, diameter))
    return grey, wheels


def labelled_folder(folder, photos, seed=0, flat=False):
    """A COCO folder whose photos each hold two wheels among random shapes, or, if `flat`, nothing else."""
    rng, images, boxes = np.random.default_rng(seed), [], []
    folder.mkdir(parents=True)
    for number in range(photos):
        grey = np.full((120, 360), 128, np.uint8)
        for _ in range(0 if flat else 40):
            corners = rng.integers(0, (360, 120), (2, 2))
            cv2.line(grey, corners[0].tolist(), corners[1].tolist(), int(rng.integers(256)), int(rng.integers(1, 12)))
        for left in (20, 220):
            diameter = int(rng.integers(30, 40))
            near = slice(diameter - 6, 2 * diameter + 6)
            grey[34 : 46 + diameter, left + 24 : left + 36 + diameter] = wheel_picture(rng, diameter)[near, near]
            boxes.append(
                {"id": len(boxes), "image_id": number, "category_id": 1, "bbox": [left + 30, 40, diameter, diameter]}
            )
        cv2.imwrite(str(folder / f"{number:03}.png"), grey)
        images.append({"id": number, "file_name": f"{number:03}.png", "width": 360, "height": 120})
    labels = {"categories": [{"id": 1, "name": "wheel"}], "images": images, "annotations": boxes}
    (folder / "annotations.json").write_text(json.dumps(labels))
    return folder
