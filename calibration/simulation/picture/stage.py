"""The scene at one moment: scenery, shadows, and figures from far to near."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from calibration.simulation.camera import Camera
from calibration.simulation.picture.figure import Figure
from calibration.simulation.picture.scenery import scenery
from calibration.simulation.picture.shadow import Sun
from calibration.simulation.traffic.actor import Actor


class Stage:
    """Time only goes forwards. An actor has sprites only while it is present, which bounds the memory."""

    def __init__(
        self,
        rng: np.random.Generator,
        camera: Camera,
        lane_middle_m: float,
        parked: Sequence[Actor],
        moving: Sequence[Actor],
    ) -> None:
        self._camera, self._sun = camera, Sun.random(rng)
        self.empty = scenery(rng, camera, lane_middle_m)
        self.empty = self._scene = self._compose([(self._figure(actor), actor.nose_m(0), 0.0) for actor in parked])
        self._waiting = deque(sorted(moving, key=lambda actor: actor.motion.start_s))
        self._present: list[tuple[Actor, Figure]] = []
        self._placed: list[tuple[Figure, float, float]] = []

    def scene(self, time_s: float, exposure_s: float) -> np.ndarray:
        """The caller must not write to the picture: it is given again for as long as nothing moves."""
        while self._waiting and self._waiting[0].motion.start_s <= time_s:
            actor = self._waiting.popleft()
            self._present.append((actor, self._figure(actor)))
        self._present = [(actor, figure) for actor, figure in self._present if actor.present(time_s)]
        placed = [
            (figure, actor.nose_m(time_s), abs(actor.nose_m(time_s + exposure_s) - actor.nose_m(time_s)))
            for actor, figure in sorted(self._present, key=lambda pair: -pair[0].depth_m)
        ]
        if placed != self._placed:
            self._placed, self._scene = placed, self._compose(placed)
        return self._scene

    def _figure(self, actor: Actor) -> Figure:
        return Figure(actor.model, self._camera, actor.depth_m, actor.heading, self._sun)

    def _compose(self, placed: Sequence[tuple[Figure, float, float]]) -> np.ndarray:
        picture = self.empty.copy()
        for figure, nose_m, _ in placed:
            figure.shadow.draw(picture, nose_m)
        for figure, nose_m, blur_m in placed:
            figure.draw(picture, nose_m, blur_m)
        return picture
