"""The unit, as systemd's own tools read it, and the installer under a root of its own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
UNIT = (REPOSITORY / "systemd" / "wheelset@.service").read_text()
SETTINGS = re.findall(r"^(\w+)=(.*)$", UNIT, re.MULTILINE)


@pytest.fixture
def unit_path(tmp_path):
    # verify wants the program to exist.
    (tmp_path / "wheelset@north.service").write_text(UNIT.replace("/opt/wheelset/current/bin/wheelset", sys.executable))
    return tmp_path / "wheelset@north.service"


def test_verify_is_clean(program, unit_path):
    done = subprocess.run([program("systemd-analyze"), "verify", unit_path], capture_output=True, text=True)
    assert (done.returncode, [line for line in (done.stdout + done.stderr).splitlines() if "wheelset" in line]) == (
        0,
        [],
    )


def test_exposure_is_at_most_3(program, unit_path):
    report = subprocess.check_output([program("systemd-analyze"), "security", "--offline=true", unit_path], text=True)
    assert float(re.search(r"exposure level for \S+ ([\d.]+)", report)[1]) <= 3.0


def test_it_keeps_restarting_and_leaves_devices_network_and_compiler_reachable():
    assert "StartLimitIntervalSec=0" in UNIT.partition("[Service]")[0]
    assert set(SETTINGS) >= {
        *[("Type", "notify"), ("Restart", "always"), ("User", "wheelset"), ("SupplementaryGroups", "dialout video")],
        *[("DeviceAllow", "char-video4linux rw"), ("DeviceAllow", "char-tty?* rw"), ("WatchdogSec", "20")],
    }
    barring = {
        "PrivateDevices",
        "ProtectClock",
        "MemoryDenyWriteExecute",
        "PrivateNetwork",
        "IPAddressDeny",
        "PrivateUsers",
    }
    assert not barring & dict(SETTINGS).keys()


# Stands in for making a virtual environment and filling it from the network: its `wheelset` is this checkout's.
PYTHON = f"""#!/bin/sh
[ "$2" = venv ] || exec {sys.executable} "$@"
mkdir -p "$3/bin"
printf '#!/bin/sh\\nexit ${{PIP_STATUS:-0}}' > "$3/bin/pip"
printf '#!/bin/sh\\nPYTHONPATH={REPOSITORY} exec {sys.executable} -m lane_app "$@"' > "$3/bin/wheelset"
chmod +x "$3"/bin/*
"""


@pytest.fixture
def install(tmp_path):
    source = tmp_path / "source"
    shutil.copytree(REPOSITORY / "systemd", source / "systemd")
    for folder in ("core", "calibration", "lane_app", "docs"):
        (source / folder).mkdir()
    (python := tmp_path / "python").write_text(PYTHON)
    python.chmod(0o755)

    def run(version, *lanes, **settings):
        (source / "pyproject.toml").write_text(version)
        env = os.environ | {"DESTDIR": str(tmp_path / "root"), "PYTHON": str(python)} | settings
        return subprocess.run([source / "systemd" / "install", *lanes], env=env, capture_output=True, text=True)

    return run


def test_installing_again_and_upgrading_keep_lane_files_and_journals(install, tmp_path):
    root, releases = tmp_path / "root", []
    assert install("1").returncode == 0
    kept = [root / "etc/wheelset/north.toml", root / "var/lib/wheelset/north/journal.sqlite"]
    for path in kept:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    for version, status in (("1", "0"), ("2", "1"), ("2", "0"), ("3", "0")):
        assert install(version, "north", PIP_STATUS=status).returncode == int(status)
        releases.append((root / "usr/local/bin/wheelset").resolve(strict=True).parent.parent)
    assert (releases[0] == releases[1], len(set(releases))) == (True, 3)
    assert set((root / "opt/wheelset/releases").iterdir()) == set(releases[2:])
    (wants := root / "etc/systemd/system/multi-user.target.wants").mkdir()
    (wants / "wheelset@north.service").symlink_to("../wheelset@.service")
    assert "refuses" in install("4").stderr
    assert (root / "opt/wheelset/current").resolve() == releases[-1]
    assert [path.read_text() for path in kept] == ["mine"] * 2


def test_a_32_bit_system_and_an_unknown_lane_are_refused_before_anything_is_written(install, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys\nsys.maxsize = 2**31 - 1\n")
    for done, message in (
        (install("1", PYTHONPATH=str(tmp_path)), "64-bit"),
        (install("1", "north"), "calibrate the lane first"),
        (install("1", "../x"), "name a lane"),
    ):
        assert (done.returncode, done.stderr.count("\n"), message in done.stderr) == (2, 1, True)
    assert not (tmp_path / "root").exists()
