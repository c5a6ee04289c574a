"""Times the detector beside OpenCV's cascade classifier on the test split, and counts the errors of both.

Both get the same decoded grey photo, rows and sizes, are warm, use one thread and end with merged boxes.
They take turns on each photo.
"""

import json
import subprocess
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from statistics import median

import click
from tabulate import tabulate

from lane_app import compile_cache

REPEATS = 5
# The number of neighbours at which each of the peer's cascades makes the fewest errors.
NEIGHBOURS = {"lbp": 2, "haar": 6}
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command()
@click.argument("data", type=FOLDER)
@click.argument("peers", type=FOLDER)
@click.option("--peer-python", required=True, help="A Python that has opencv-python-headless<5.")
@click.option("--peer", type=click.Choice(list(NEIGHBOURS)), default="lbp", show_default=True)
@click.option("--model", "model_path", type=click.Path(path_type=Path))
def main(data: Path, peers: Path, peer_python: str, peer: str, model_path: Path | None) -> None:
    """DATA holds the public photos, PEERS holds lbp.xml and haar.xml."""
    compile_cache.prepare()
    import numpy as np

    from calibration.datasets.photo import read_grey
    from calibration.datasets.public import load_public
    from calibration.evaluation.matching import errors_at, match, set_searches
    from calibration.evaluation.photo_scanner import PhotoScanner
    from lane_app.settings import load_model

    public, scanner = load_public(data), PhotoScanner(load_model(model_path))
    searches, results = set_searches(public.training + public.test), defaultdict(list)
    worker = [peer_python, Path(__file__).with_name("peer_worker.py"), peers / f"{peer}.xml", str(NEIGHBOURS[peer])]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(worker, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process,
    ):
        assert process.stdin and process.stdout
        for photo in public.test:
            grey, search = read_grey(photo.path), searches[photo.set_name]
            np.save(grey_path := f"{folder}/grey.npy", grey)
            sizes = (search.min_wheel_px, search.max_wheel_px)
            request = {"grey": grey_path, "rows": search.rows_px, "sizes": sizes, "repeats": REPEATS}
            print(json.dumps(request), file=process.stdin, flush=True)
            answer, times_s = json.loads(process.stdout.readline()), []
            for _ in range(REPEATS):
                started_s = time.perf_counter()
                wheels = scanner.find(grey, search)
                times_s.append(time.perf_counter() - started_s)
            errors = [
                int(np.sum(errors_at([match(photo, found)], np.zeros(1)))) for found in (wheels, answer["wheels"])
            ]
            for name in (photo.set_name, "all"):
                results[name].append((len(photo.wheels), *errors, median(times_s), median(answer["times_s"])))

    rows = []
    for name in sorted(results, key=lambda name: (name == "all", name)):
        table = np.array(results[name])
        ours_ms, peer_ms = 1000 * np.median(table[:, 3:], axis=0)
        rows.append((name, *table[:, :3].sum(axis=0).astype(int), ours_ms, peer_ms, f"{peer_ms / ours_ms:.1f}×"))
    click.echo(
        tabulate(rows, ("Set", "Wheels", "Errors", "Peer's", "Median ms", "Peer's", "Faster by"), floatfmt=".2f")
    )
    names = [line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name")]
    click.echo(names[0].partition(": ")[2] if names else "")


if __name__ == "__main__":
    main()
