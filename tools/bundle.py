"""`make bundle`: one archive with Wheelset, its libraries and its installer, for a box that has no network."""

import hashlib
import shutil
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Sequence
from pathlib import Path

from packaging.requirements import Requirement

from core.errors import InputError
from tools.programs import one_line_errors, pip

REPOSITORY = Path(__file__).resolve().parent.parent
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]
PYTHONS = [line.rpartition(" ")[2] for line in PROJECT["classifiers"] if "Python :: 3." in line]
MACHINES = {"x86-64": "x86_64", "arm64": "aarch64"}
# The wheels run on glibc 2.28 and later, as in Debian 10 and RHEL 8.
GLIBC_MINOR = 28
_COPIED = ("systemd", "docs", "README.md", "CHANGELOG.md", "constraints.txt")


def pins(machine: str, python: str) -> list[str]:
    """pip would choose between the constraints by the Python that it runs on, not by the one that it fetches for."""
    box = {"python_version": python, "python_full_version": f"{python}.0", "platform_machine": machine}
    box |= {"sys_platform": "linux", "platform_system": "Linux", "os_name": "posix"}
    lines = (REPOSITORY / "constraints.txt").read_text().splitlines()
    wanted = [Requirement(line) for line in lines if not line.startswith("#")]
    return [f"{each.name}{each.specifier}" for each in wanted if not each.marker or each.marker.evaluate(box)]


def wheels_for(machine: str, python: str) -> list[str]:
    """The arguments with which `pip download` or `pip install --target` takes that box's libraries."""
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(GLIBC_MINOR, 4, -1))]
    platforms = [f"--platform={tag}_{machine}" for tag in tags]
    return ["--no-deps", "--only-binary=:all:", f"--python-version={python}", *platforms, *pins(machine, python)]


def build(processor: str, pythons: Sequence[str], out: Path) -> Path:
    if processor not in MACHINES:
        raise InputError(f"ARCH is {' or '.join(MACHINES)}, not {processor}")
    if unknown := [python for python in pythons if python not in PYTHONS]:
        raise InputError(f"PYTHONS are among {', '.join(PYTHONS)}, and {unknown[0]} is not")
    machine, name = MACHINES[processor], f"wheelset-{PROJECT['version']}-{processor}"
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        folder = Path(scratch, name)
        pip("build Wheelset", "wheel", "--no-deps", "--wheel-dir", folder / "wheels", REPOSITORY)
        for python in pythons:
            job = f"fetch the libraries for Python {python}"
            pip(job, "download", "--dest", folder / "wheels", *wheels_for(machine, python))
        for each in _COPIED:
            (shutil.copytree if (REPOSITORY / each).is_dir() else shutil.copy)(REPOSITORY / each, folder / each)
        (folder / "targets").write_text("".join(f"{machine} with Python {python}\n" for python in pythons))
        _write_checksums(folder)
        with tarfile.open(packed := Path(scratch, f"{name}.tar"), "w") as archive:
            archive.add(folder, name, filter=_owned_by_root)
        return packed.replace(out / packed.name)


def _write_checksums(folder: Path) -> None:
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    lines = [f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.relative_to(folder)}\n" for path in files]
    (folder / "SHA256SUMS").write_text("".join(lines))


def _owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    """Unpacked by root, the files would otherwise belong to whoever has the builder's user number on the box."""
    member.uid = member.gid = 0
    member.uname = member.gname = "root"
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    return member


def main(processor: str, *chosen: str) -> None:
    pythons = chosen or PYTHONS
    path = build(processor, pythons, Path("dist"))
    print(f"Wrote {path}: {path.stat().st_size / 1e6:.0f} MB, for Python {', '.join(pythons)}.")
    print(f"On the box: tar -xf {path.name} && sudo {path.stem}/systemd/install")


if __name__ == "__main__":
    with one_line_errors("bundle"):
        main(*sys.argv[1:])
