"""Which package may import what."""

import ast
import sys
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).parent.parent
# The ways to a path, a clock, a thread or a device.
OUTSIDE_WORLD = {
    *("os", "pathlib", "glob", "shutil", "tempfile", "sqlite3", "time", "datetime", "sched", "signal"),
    *("threading", "queue", "asyncio", "concurrent", "multiprocessing", "subprocess"),
    *("socket", "select", "fcntl", "termios", "urllib", "http"),
}
CORE_LIBRARIES = {"core", "numpy", "numba", "llvmlite", "msgpack", "cv2", "pydantic", "pydantic_core", "tomlkit"}


def sources(package):
    return [
        (path.relative_to(REPOSITORY), ast.parse(path.read_bytes())) for path in (REPOSITORY / package).rglob("*.py")
    ]


def imports(package):
    """Pairs of a file and a module that it imports, at any depth of its code."""
    for path, tree in sources(package):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from ((path, alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path}: a relative import"
                yield from ((path, f"{node.module}.{alias.name}") for alias in node.names)


def top(module):
    return module.partition(".")[0]


def test_core_knows_no_outside_world():
    allowed = CORE_LIBRARIES | (sys.stdlib_module_names - OUTSIDE_WORLD)
    assert [(path, module) for path, module in imports("core") if top(module) not in allowed] == []


def test_calibration_opens_no_video_and_no_port():
    barred = {"lane_app", "av", "serial"}
    assert [(path, module) for path, module in imports("calibration") if top(module) in barred] == []


def test_only_commands_import_calibration():
    users = {path for path, module in imports("lane_app") if top(module) == "calibration"}
    assert [path for path in users if not path.is_relative_to("lane_app/commands")] == []


@pytest.mark.parametrize("package", ["core", "calibration", "lane_app"])
def test_every_file_states_its_job_and_none_unpickles(package):
    assert [path for path, tree in sources(package) if tree.body and not ast.get_docstring(tree)] == []
    assert [path for path, module in imports(package) if top(module) == "pickle"] == []


@pytest.mark.parametrize("arguments", [["--help"], ["controller", "--help"]])
def test_help_imports_nothing_heavy(wheelset, arguments):
    done = wheelset(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert "click" in imported
    assert not imported & {"numba", "numpy", "cv2", "av"}
