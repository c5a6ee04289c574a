"""Loads models and lane files from disk."""

from pathlib import Path

from core import settings_text
from core.detection import model_file
from core.detection.model import Model
from core.lane import Lane
from core.lane_file import lane_from_bytes
from lane_app.files import read_bytes

SHIPPED_MODEL = Path(__file__).with_name("models") / "wheels.model"


def load_model(path: Path | None = None) -> Model:
    path = path or SHIPPED_MODEL
    return model_file.model_from_bytes(read_bytes(path, model_file.MAX_BYTES, "model"), str(path))


def load_lane(path: Path) -> Lane:
    return lane_from_bytes(read_bytes(path, settings_text.MAX_BYTES, "lane file"), str(path))
