"""Runs the programs that a release's scripts need, and turns their failures into one line."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import InputError


def output_of(job: str, *command: object) -> str:
    """`job` completes "cannot ..."."""
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True)
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        raise InputError(f"cannot {job}: {lines[-1]}")
    return done.stdout


def pip(job: str, *arguments: object) -> None:
    output_of(job, sys.executable, "-m", "pip", "--disable-pip-version-check", *arguments)


@contextmanager
def one_line_errors(script: str) -> Iterator[None]:
    try:
        yield
    except (InputError, OSError) as error:
        print(f"{script}: {error}", file=sys.stderr)
        sys.exit(2)
