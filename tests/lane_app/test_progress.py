import io
import sys
from functools import partial

import pytest
from tqdm import tqdm

from lane_app import progress


@pytest.mark.parametrize("is_terminal", [True, False])
def test_bars_show_on_a_terminal_only(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "tqdm", lambda *given, **options: partial(tqdm, *given, **options)(delay=0))
    with progress.share_done("Training") as report:
        report(0.5)
    assert list(progress.counted("ab", "Measuring", "photo")) == ["a", "b"]
    assert [task in screen.getvalue() for task in ("Training", "Measuring")] == [is_terminal] * 2
