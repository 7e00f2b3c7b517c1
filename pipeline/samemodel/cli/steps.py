"""Showing the library's progress: a bar for each step on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

from samemodel.progress import Progress
from samemodel.report.content import printable

_SECONDS_BETWEEN_LINES = 10  # at first; a long step's lines grow further apart
_ENOUGH_SHARE, _ENOUGH_SECONDS = 0.03, 5  # for an estimate


@contextmanager
def shown() -> Iterator[Progress]:
    console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)
    columns = bars.TextColumn(" "), bars.BarColumn(30), bars.TextColumn("{task.description}")
    step, started, printed, since = "", 0.0, 0.0, (0.0, 0.0)

    def progress(text: str, share: float | None) -> None:
        nonlocal step, started, printed, since
        now = time.monotonic()
        if share is None or text != step:
            console.print("\n".join(map(printable, text.split("\n"))))
            step, started, printed, since = text, now, now, (0.0, 0.0)
        if share is None or share >= 1:
            bar.update(task, visible=False)
            return
        if share < _ENOUGH_SHARE:  # Downloads and imports say nothing of the pace.
            since = share, now - started
        line = state(share, now - started, since)
        bar.update(task, completed=share, visible=True, description=line)
        if not console.is_terminal and now - printed > max(_SECONDS_BETWEEN_LINES, (now - started) / 20):
            printed = now
            console.print(f"  {line}")

    with bars.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=1, visible=False)
        yield progress


def state(share: float, seconds: float, since: tuple[float, float] = (0, 0)) -> str:
    """The time left follows the pace `since` an earlier share and time. It is not guessed without one."""
    done, gained, spent = f"{share:.1%} in {_duration(seconds)}", share - since[0], seconds - since[1]
    if gained < _ENOUGH_SHARE or spent < _ENOUGH_SECONDS:
        return done
    return f"{done}, about {_duration(spent * (1 - share) / gained)} left"


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
