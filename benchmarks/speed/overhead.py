"""The share of a quick run that goes to Snakemake, imports and loading models."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from subjects import Subject
from timing import Row

_TICK = 0.05  # seconds
_LOAD = r"(?s)loading: Loading .*?Loaded in ([\d.]+) s"


def measure_overhead(_: Subject) -> Iterator[Row]:
    """A first run, in an empty folder, but for its downloads.

    A moment with no job running is overhead. Any other is by the mean share of overhead in its jobs.
    """
    command = str(Path(sys.executable).with_name("samemodel"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([command, "prefetch"], cwd=folder, check=True, capture_output=True)
        start = time.time()
        logged = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
        subprocess.run([command, "run"], cwd=folder, env=logged, check=True, capture_output=True)
        seconds = time.time() - start
        jobs = [job for table in Path(folder).rglob("benchmarks/*.tsv") if (job := _job(table, start))]
    moments, rate = np.arange(start, start + seconds, _TICK), []
    for moment in moments:
        running = [share for began, ended, share in jobs if began <= moment < ended]
        rate.append(sum(running) / max(len(running), 1))
    share = 1 - float(np.mean(rate))
    work, beside = "Snakemake, imports and model loading", "the quick run"
    note = f"{len(jobs)} jobs"
    yield Row(
        work, beside, share * seconds, seconds, f"{share:.0%} of its time", "under 25%", share < 0.25, note
    )


def _job(table: Path, since: float) -> tuple[float, float, float] | None:
    """When it began and ended, by Snakemake's benchmark, and the share of that which was work."""
    ended, seconds = table.stat().st_mtime, float(table.read_text().splitlines()[1].split("\t")[0])
    if ended < since:
        return None
    log = (table.parents[1] / "logs" / f"{table.stem}.log").read_text()
    loading = sum(map(float, re.findall(_LOAD, log)))
    imports = sum(map(int, re.findall(r"import time: +(\d+)", re.sub(_LOAD, "", log)))) / 1e6
    return ended - seconds, ended, 1 - (loading + imports) / seconds
