"""`make arm64`: counts a clip on this machine and on an emulated ARM64, and compares the records."""

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from core.errors import InputError
from tools.bundle import wheels_for
from tools.programs import one_line_errors, output_of, pip

PYTHON = "3.13"
_C_LIBRARY = Path("/usr/aarch64-linux-gnu")
# A Raspberry Pi 4's processor, which lacks the newer vector instructions.
_EMULATOR = ("qemu-aarch64-static", "-cpu", "cortex-a72", "-L", _C_LIBRARY)
_COUNTS = ("event", "seq", "direction", "axles", "raised_axles", "class")

Record = dict[str, Any]


def emulated_python(folder: Path) -> list[object]:
    """Fills `folder` with an ARM64 Python and the pinned libraries, and gives the command that starts it."""
    if not (shutil.which(_EMULATOR[0]) and _C_LIBRARY.is_dir() and shutil.which("micromamba")):
        raise InputError("this needs micromamba, and the Debian packages qemu-user-static and libc6-arm64-cross")
    python, libraries = folder / "python" / "bin" / "python", folder / "libraries"
    if not python.exists():
        where = ("--platform", "linux-aarch64", "--channel", "conda-forge", "--prefix", folder / "python")
        output_of("fetch an ARM64 Python", "micromamba", "create", "--yes", "--no-pyc", *where, f"python={PYTHON}")
    shutil.rmtree(libraries, ignore_errors=True)
    # pip would hold the libraries' needs against the Python that it runs on.
    options = ("--no-compile", "--ignore-requires-python", "--target", libraries)
    pip("fetch the ARM64 libraries", "install", *options, *wheels_for("aarch64", PYTHON))
    return [*_EMULATOR, "-E", f"PYTHONPATH={libraries}", "-E", f"NUMBA_CACHE_DIR={folder / 'kernels'}", python]


def records_of(python: list[object], clip: str) -> list[Record]:
    lines = output_of("count the clip", *python, "-m", "lane_app", "replay", clip, "--json").splitlines()
    return [record for record in map(json.loads, lines) if record["event"] != "summary"]


def compare(here: list[Record], there: list[Record]) -> tuple[bool, str]:
    """Whether the counts are the same, and a sentence that says how the records differ."""
    if [[each.get(key) for key in _COUNTS] for each in here] != [[each.get(key) for key in _COUNTS] for each in there]:
        return False, "The counts differ."
    pairs = [(ours, theirs) for ours, theirs in zip(here, there, strict=True) if ours["event"] == "vehicle"]
    if not pairs:
        return False, "The clip has no vehicle to compare."
    apart_s = max(abs(a - b) for ours, theirs in pairs for a, b in zip(_times_s(ours), _times_s(theirs), strict=False))
    flagged = sum(ours["flags"] != theirs["flags"] for ours, theirs in pairs)
    return True, f"The counts agree. Times differ by at most {apart_s:.3f} s, and flags on {flagged} of {len(pairs)}."


def _times_s(record: Record) -> list[float]:
    return [record["start_s"], record["end_s"], *record["axle_times_s"]]


def main(clip: str, folder: str) -> None:
    emulated = emulated_python(Path(folder).absolute())
    here = records_of([sys.executable], clip)
    print("Here:  axles", *(each.get("axles", "reversal") for each in here), flush=True)
    print("Counting on ARM64. The first run compiles under emulation, which takes minutes.", file=sys.stderr)
    there = records_of(emulated, clip)
    print("ARM64: axles", *(each.get("axles", "reversal") for each in there))
    same, sentence = compare(here, there)
    print(sentence)
    sys.exit(0 if same else 1)


if __name__ == "__main__":
    with one_line_errors("arm64"):
        main(*sys.argv[1:])
