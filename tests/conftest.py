"""Fixtures for all tests: the real data, the real command, and a real terminal to stand in for a serial line."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from lane_app import compile_cache
from tests.pty_pair import PtyPair

compile_cache.prepare()

REPOSITORY = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def shared_data() -> Path:
    """Real photos and clips, which are not ours to put in the repository."""
    folder = Path(os.environ.get("WHEELSET_DATA") or REPOSITORY.parent / "shared" / "data")
    if not folder.is_dir():
        reason = f"no real photos and clips in {folder}; set WHEELSET_DATA to their folder"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return folder


@pytest.fixture(scope="session")
def wheelset():
    """Runs the command in a process of its own: wheelset("replay", clip, "--json"). Keywords go to subprocess.run."""

    def run(*arguments, env=None, **options) -> subprocess.CompletedProcess:
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, "timeout": 300} | options
        environment = os.environ | {"PYTHONPATH": str(REPOSITORY)} | (env or {})
        return subprocess.run([sys.executable, "-m", "lane_app", *map(str, arguments)], env=environment, **options)

    return run


@pytest.fixture
def pty_pair(tmp_path):
    pair = PtyPair(tmp_path / "ttyLANE")
    yield pair
    pair.unplug()
