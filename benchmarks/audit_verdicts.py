"""Audit real servers with their default settings, as they serve SmolLM2-135M-Instruct or a substitute.

Needs `make servers`. Each audit adds a row to the table, and an audit that has its row is not done again.
So an interrupted run goes on, and two runs at once share the work. Set OMP_NUM_THREADS to share the cores.
"""

import argparse
import csv
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from statistics import fmean

import pandas as pd
from filelock import FileLock, Timeout
from pools import Row, rate
from servers import REFERENCE, SERVERS, WEIGHTS, Served, served

import samemodel
from samemodel.bundle import ROOT

VERDICTS = ("different", "no-evidence", "no-verdict", "error")
CASE = ["server", "weights", "m", "max_tokens"]
COLUMNS = [
    *("server", "version", "weights", "seed", "n", "m", "max_tokens"),
    *("verdict", "p_value", "tests", "mean_rank"),
    *("missing", "findings", "explanation", "commit"),
]


@dataclass(frozen=True)
class Study:
    table: Path
    work: Path
    n: int
    m: int
    max_tokens: int
    alpha: float
    commit: str

    def run(self, server: str, weights: str, seeds: Sequence[int], *, wait: bool) -> None:
        """Do the audits that have no row. Unless `wait` is set, leave a server that another run has."""
        folder = self.work / f"{server}-{weights}"
        with suppress(Timeout), FileLock(f"{folder}.lock", timeout=-1 if wait else 0):
            rows = self.rows()
            done = set(rows.seed[rows[CASE].eq([server, weights, self.m, self.max_tokens]).all(axis=1)])
            if not (waiting := [seed for seed in seeds if seed not in done]):
                return
            with served(server, weights, folder) as endpoint:
                for seed in waiting:
                    row: Row = {"server": server, "version": endpoint.version, "weights": weights}
                    row |= {"seed": seed, "m": self.m, "max_tokens": self.max_tokens, "commit": self.commit}
                    row |= self.audit(endpoint, seed, f"{folder.name}-{self.max_tokens}-{seed}")
                    self.add(row)
                    print(server, weights, seed, row["verdict"], row["explanation"], flush=True)

    def audit(self, endpoint: Served, seed: int, collection: str) -> Row:
        try:
            found = samemodel.audit(
                REFERENCE,
                base_url=endpoint.base_url,
                model=endpoint.model,
                n=self.n,
                max_tokens=self.max_tokens,
                alpha=self.alpha,
                reference_samples=self.m,
                seed=seed,
                collection=collection,
                timeout=600,
                cache_dir=self.work / "cache",
            )
        except Exception as error:  # Every run is counted.
            words = str(error).replace(str(self.work), "WORK").replace(str(Path.home()), "~").split()
            return {"verdict": "error", "explanation": " ".join([f"{type(error).__name__}:", *words])}
        return {
            "n": found.n,
            "verdict": found.verdict or "no-verdict",
            "p_value": f"{found.p_value:.4g}",
            "tests": " ".join(f"{name}={part.p_value:.4g}" for name, part in found.tests.items()),
            "mean_rank": f"{fmean(found.ranks):.4f}" if found.ranks else "",
            "missing": " ".join(f"{cause}={count}" for cause, count in found.missing.items()),
            "findings": " ".join(each.name for each in found.findings),
            "explanation": " ".join(each.text for each in found.findings if each.explains),
        }

    def rows(self) -> pd.DataFrame:
        with FileLock(self.work / "table.lock"):
            return pd.read_csv(self.table) if self.table.exists() else pd.DataFrame(columns=COLUMNS)

    def add(self, row: Row) -> None:
        self.table.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(self.work / "table.lock"), self.table.open("a", newline="") as file:
            writer = csv.DictWriter(file, COLUMNS, lineterminator="\n")
            if not file.tell():
                writer.writeheader()
            writer.writerow(row)


def summary(rows: pd.DataFrame) -> str:
    """How often each verdict was given, with a 95% Clopper-Pearson interval."""
    lines = []
    for case, group in rows.groupby(CASE):
        line = dict(zip(CASE, case, strict=True), audits=len(group))
        for verdict in VERDICTS:
            count = int((group.verdict == verdict).sum())
            found = rate(count, len(group))
            line[verdict] = f"{count} [{found['ci_low']:.2f}, {found['ci_high']:.2f}]"
        lines.append(line | {"mean rank": f"{group.mean_rank.mean():.3f}"})
    return pd.DataFrame(lines).to_string(index=False) if lines else "There are no audits yet."


def seed_range(text: str) -> range:
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def commit() -> str:
    """With a + if the package has changed since."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True).stdout.strip()

    return git("rev-parse", "--short", "HEAD") + "+" * bool(git("status", "--porcelain", "pipeline", "conf"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--servers", nargs="*", choices=SERVERS, default=SERVERS, help="none: only summarise")
    parser.add_argument("--weights", nargs="+", choices=WEIGHTS, default=WEIGHTS)
    parser.add_argument("--seeds", type=seed_range, default="1-20", metavar="FIRST-LAST")
    parser.add_argument("-n", type=int, default=100)
    parser.add_argument("--max-tokens", type=int, default=8)
    parser.add_argument("--alpha", type=float, default=0.05)
    parser.add_argument("--reference-samples", type=int, default=10, metavar="M")
    parser.add_argument("--work", type=Path, default=Path("results/audits/benchmark"), metavar="DIR")
    parser.add_argument("--table", type=Path, default=Path("results/servers/audits.csv"), metavar="FILE")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    design = options.n, options.reference_samples, options.max_tokens, options.alpha
    study = Study(options.table, options.work.absolute(), *design, commit())
    for wait, weights, server in product((False, True), options.weights, options.servers):
        study.run(server, weights, options.seeds, wait=wait)
    print(summary(study.rows()))


if __name__ == "__main__":
    main()
