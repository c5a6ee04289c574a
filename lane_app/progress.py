"""Progress bars on standard error. They show only on a terminal."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def counted(items: Iterable[Item], task: str, unit: str, total: int | None = None) -> Iterable[Item]:
    return tqdm(items, task, total, unit=unit, leave=False, disable=None, delay=0.5)


@contextmanager
def share_done(task: str) -> Iterator[Callable[[float], None]]:
    """For long work: yields a function that takes the share done."""
    layout = "{l_bar}{bar}| {elapsed} gone, about {remaining} left"
    with tqdm(desc=task, total=100, bar_format=layout, smoothing=0, disable=None, delay=1) as bar:

        def report(share: float) -> None:
            bar.update(max(0, round(100 * share) - bar.n))

        yield report
        report(1)
