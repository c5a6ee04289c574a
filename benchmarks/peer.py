"""OpenCV's cascade classifier, in a process of its own."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from core.detection.search import Search

REPEATS = 5
# The number of neighbours at which each of the peer's cascades makes the fewest errors.
NEIGHBOURS = {"lbp": 2, "haar": 6}


class Peer:
    def __init__(self, process: subprocess.Popen, folder: str) -> None:
        self._process, self._path = process, f"{folder}/grey.npy"

    def find(self, grey: np.ndarray, search: Search, repeats: int = REPEATS) -> tuple[list, float]:
        """The wheels, and the median of its seconds."""
        np.save(self._path, grey)
        # The peer takes one band of rows for all sizes.
        bands = [search.centre_rows_px(size, len(grey)) for size in (search.min_wheel_px, search.max_wheel_px)]
        rows = min(band[0] for band in bands), max(band[1] for band in bands)
        request = {"grey": self._path, "rows": rows, "sizes": (search.min_wheel_px, search.max_wheel_px)}
        print(json.dumps(request | {"repeats": repeats}), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        return answer["wheels"], median(answer["times_s"])


@contextmanager
def started_peer(python: str, cascades: Path, kind: str) -> Iterator[Peer]:
    worker = [python, Path(__file__).with_name("peer_worker.py"), cascades / f"{kind}.xml", str(NEIGHBOURS[kind])]
    with (
        TemporaryDirectory() as folder,
        subprocess.Popen(worker, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        yield Peer(process, folder)
