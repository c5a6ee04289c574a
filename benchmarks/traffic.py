"""The fixed plan of simulated traffic on which the counter is accepted, and how one of its clips is counted."""

import tempfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from calibration.datasets.photo import Photo
from calibration.evaluation.passages import audit
from calibration.evaluation.vehicles import Outcome, Pairing, pair
from calibration.geometry.scale import scale_from_wheelbase
from calibration.geometry.survey import survey
from calibration.simulation.camera import MOUNTINGS
from calibration.simulation.clip import Simulation, simulate
from calibration.simulation.scenarios import SCENARIOS
from core.detection.model import Model
from core.events import Direction
from core.frame import Frame
from core.lane import Identity, Lane
from core.pipeline import Pipeline
from lane_app.replay import frame_of
from lane_app.video import Clip, VideoWriter

DRAWN, SUNLIT, BACKLIT = "drawn", "sunlit photos", "backlit photos"
# Scenarios about the vehicles' own shapes, which photos cannot play.
ONLY_DRAWN = ("spare-wheels", "cargo-cars", "plain-trailers", "raised-axles", "heights", "too-fast")
MEASURED = ("heights", "free-flow", "queue")
VEHICLES_A_CLIP = 17
# The counter was tuned on the rounds before this one. Once its errors have guided a change, move on to the next.
ACCEPTANCE_ROUND = 12
# Clips of each scenario, by the vehicles' source. The first of those named goes through H.264.
CLIPS = {DRAWN: 2, SUNLIT: 3}
ENCODED = ("free-flow", "toll-booth", "dusk", "far-lane", "queue", "rough")


@dataclass(frozen=True)
class Trial:
    scenario: str
    source: str
    seed: int
    vehicles: int = VEHICLES_A_CLIP
    encoded: bool = False

    @property
    def is_extra(self) -> bool:
        """Held only to no unflagged error."""
        return self.source == BACKLIT or self.scenario == "too-fast"


def plan(round_number: int = ACCEPTANCE_ROUND) -> Iterator[Trial]:
    """Each round has its own seeds."""
    kinds = [(name, source) for source in CLIPS for name in SCENARIOS if source == DRAWN or name not in ONLY_DRAWN]
    for name, source in [*kinds, ("free-flow", BACKLIT), ("queue", BACKLIT)]:
        clips, vehicles = CLIPS.get(source, 2), VEHICLES_A_CLIP
        if name == "rough":
            clips, vehicles = 8 * clips, 1
        for number in range(clips if name != "demo" else 0):
            seed = zlib.crc32(f"{round_number} {name} {source} {number}".encode()) % 10**6
            yield Trial(name, source, seed, vehicles, name in ENCODED and number == 0)


def _frames(clip: Simulation, path: Path | None) -> Iterator[Frame]:
    if path is None:
        yield from clip.frames()
        return
    if not path.exists():
        with VideoWriter(path, clip.fps, clip.size, crf=23) as writer:
            for frame in clip.frames():
                writer.write(frame.luma, frame.capture_s)
    with Clip(path) as video:
        yield from map(frame_of, video)


def counted(trial: Trial, model: Model, photos: Sequence[Photo] = (), lane: Lane | None = None) -> list[Pairing]:
    """The lane is found from the clip itself, as by `replay`. Only its direction is given."""
    clip = simulate(trial.scenario, trial.seed, trial.vehicles, photos=photos)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "clip.mp4") if trial.encoded else None
        lane = (lane or survey(_frames(clip, path), model).lane).model_copy(
            update={"lane": Identity(direction=Direction(clip.truth["lane_direction"]))}
        )
        result = audit(Pipeline(lane, model), _frames(clip, path))
        pairings = pair(clip.truth["vehicles"], result.events)
        if trial.scenario not in MEASURED or trial.source != DRAWN:
            return pairings
        # As a technician would: the wheelbase of the first vehicle that is longer than a motorcycle.
        known = next(each for each in pairings if each.outcome == Outcome.RIGHT and each.truth["spacings_m"][0] > 2)
        height_m = MOUNTINGS[SCENARIOS[trial.scenario].mounting].height_m
        scale = scale_from_wheelbase(lane, result.verdicts[known.vehicle.seq], known.truth["spacings_m"][0], height_m)
        events = audit(Pipeline(lane.model_copy(update={"scale": scale}), model), _frames(clip, path)).events
        return pair(clip.truth["vehicles"], events)
