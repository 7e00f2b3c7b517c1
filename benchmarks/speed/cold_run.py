"""A first `samemodel run`: beside the released commit's, and the share of it that is overhead."""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from peer import RELEASE, released_checkout
from subjects import Subject
from timing import Row, faster

from samemodel.bundle import ROOT

_TICK = 0.05  # seconds
_LOAD = r"(?s)loading: Loading .*?Loaded in ([\d.]+) s"


@dataclass(frozen=True)
class Run:
    folder: Path
    start: float
    seconds: float

    @classmethod
    def of(cls, checkout: Path, folder: Path) -> "Run":
        """In an empty folder, with its downloads done first."""
        folder.mkdir()
        command = str(Path(sys.executable).with_name("samemodel"))
        env = os.environ | {"PYTHONPATH": str(checkout / "pipeline"), "PYTHONPROFILEIMPORTTIME": "1"}
        subprocess.run([command, "prefetch"], cwd=folder, env=env, check=True, capture_output=True)
        start = time.time()
        subprocess.run([command, "run"], cwd=folder, env=env, check=True, capture_output=True)
        return cls(folder, start, time.time() - start)

    def variant_seconds(self, name: str) -> float:
        """Of the jobs that sample its responses and score them."""
        found = [
            json.loads(path.read_bytes())
            for stage in ("generate", "score")
            for path in self.folder.rglob(f"{stage}-*/manifest.json")
        ]
        return sum(job["seconds"] for job in found if job["title"].startswith(f"{name} "))


def compare_cold_runs(_: Subject) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name, released_checkout() as release:
        folder = Path(name)
        ours, theirs = Run.of(ROOT, folder / "ours"), Run.of(release, folder / "theirs")
        beside = f"commit {RELEASE}"
        yield faster("a cold quick run", beside, ours.seconds, theirs.seconds, 1.5)
        for variant in "int8", "nf4":
            work = f"sampling and scoring {variant} in that run"
            yield faster(work, beside, ours.variant_seconds(variant), theirs.variant_seconds(variant), None)
        yield _overhead(ours)


def _overhead(run: Run) -> Row:
    """A moment with no job running is overhead. Any other is by the mean share of overhead in its jobs."""
    jobs = [job for table in run.folder.rglob("benchmarks/*.tsv") if (job := _job(table, run.start))]
    rate = []
    for moment in np.arange(run.start, run.start + run.seconds, _TICK):
        running = [share for began, ended, share in jobs if began <= moment < ended]
        rate.append(sum(running) / max(len(running), 1))
    share, work = 1 - float(np.mean(rate)), "Snakemake, imports and model loading"
    result, note = f"{share:.0%} of its time", f"{len(jobs)} jobs"
    return Row(
        work, "the quick run", share * run.seconds, run.seconds, result, "under 25%", share < 0.25, note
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
