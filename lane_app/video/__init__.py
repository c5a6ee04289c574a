"""Cameras, and video files in and out, on PyAV."""

from lane_app.video.clip import Clip, Damage
from lane_app.video.decoded import Decoded
from lane_app.video.writer import VideoWriter

__all__ = ["Clip", "Damage", "Decoded", "VideoWriter"]
