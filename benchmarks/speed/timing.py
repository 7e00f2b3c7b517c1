"""Timing rivals in turns, and the row of the table that a comparison gives."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import torch

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    work: str
    beside: str
    ours: float  # seconds
    theirs: float
    result: str
    target: str = ""
    met: bool | None = None
    note: str = ""


def faster(work: str, beside: str, ours: float, theirs: float, target: float | None, note: str = "") -> Row:
    ratio = theirs / ours
    result = f"{ratio:,.{0 if ratio >= 100 else 1}f} times faster"
    if target is None:
        return Row(work, beside, ours, theirs, result, note=note)
    return Row(work, beside, ours, theirs, result, f"{target:,}", ratio >= target, note)


def timed(work: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = work()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter() - start, result


def take_turns(
    sides: Mapping[str, Callable[[T], list]], blocks: Iterable[T]
) -> tuple[dict[str, float], dict[str, list]]:
    """Give each block to each side in turn, so that a drift in the machine's speed falls on all alike."""
    seconds, results = dict.fromkeys(sides, 0.0), {name: list[object]() for name in sides}
    for block in blocks:
        for name, side in sides.items():
            took, result = timed(lambda: side(block))  # noqa: B023 (it is called at once)
            seconds[name] += took
            results[name] += result
    return seconds, results
