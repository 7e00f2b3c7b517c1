"""Audit real servers with their default settings, as they serve SmolLM2-135M-Instruct or a substitute.

With --suspect, they are asked at temperature 0 for text alone, which the test of near ties judges.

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
from typing import Any

import pandas as pd
from filelock import FileLock, Timeout
from pools import Row, rate
from servers import MODELS, REFERENCE, SERVERS, WEIGHTS, Served, served

import samemodel
from samemodel.bundle import ROOT
from samemodel.store.spec import digest

VERDICTS = ("different", "no-evidence", "no-verdict", "error")
DESIGN = ["reference", "prompts", "suspect", "choose_from", "queries", "m", "max_tokens"]
CASE = ["server", "weights", *DESIGN]
TEXT_ALONE = dict.fromkeys(["logprobs", "top_logprobs", "return_token_ids"])
COLUMNS = [
    *("server", "version", "weights", "seed", *DESIGN),
    *("n", "verdict", "p_value", "tests", "mean_rank", "flips", "leans", "ruled_out"),
    *("missing", "findings", "explanation", "commit"),
]


@dataclass(frozen=True)
class Study:
    table: Path
    work: Path
    keywords: dict[str, Any]  # of `samemodel.audit`
    commit: str

    @property
    def design(self) -> dict[str, str]:
        given = self.keywords
        values = [Path(given["reference"]).name, Path(given["prompts"]).stem, " ".join(given["suspect"])]
        values += [given[name] for name in ("choose_from", "n", "reference_samples", "max_tokens")]
        return {name: str(value or "") for name, value in zip(DESIGN, values, strict=True)}

    def run(self, server: str, weights: str, seeds: Sequence[int], *, wait: bool) -> None:
        """Do the audits that have no row. Unless `wait` is set, leave a server that another run has."""
        folder = self.work / f"{server}-{weights}"
        with suppress(Timeout), FileLock(f"{folder}.lock", timeout=-1 if wait else 0):
            rows = self.rows()
            same = rows[CASE].eq([server, weights, *self.design.values()]).all(axis=1)
            done = set(map(int, rows.seed[same]))
            if not (waiting := [seed for seed in seeds if seed not in done]):
                return
            with served(server, weights, folder, self.keywords["concurrency"]) as endpoint:
                for seed in waiting:
                    row: Row = {"server": server, "version": endpoint.version, "weights": weights}
                    row |= {"seed": seed, **self.design, "commit": self.commit}
                    row |= self.audit(endpoint, seed, f"{folder.name}-{digest(self.design)[:6]}-{seed}")
                    self.add(row)
                    print(server, weights, seed, row["verdict"], row["explanation"], flush=True)

    def audit(self, endpoint: Served, seed: int, collection: str) -> Row:
        try:
            found = samemodel.audit(
                **self.keywords,
                base_url=endpoint.base_url,
                model=endpoint.model,
                seed=seed,
                collection=collection,
                timeout=600,
                cache_dir=self.work / "cache",
            )
        except Exception as error:  # Every run is counted.
            words = str(error).replace(str(self.work), "WORK").replace(str(Path.home()), "~").split()
            return {"verdict": "error", "explanation": " ".join([f"{type(error).__name__}:", *words])}
        leans = found.details.leans if found.details else {}
        return {
            "n": found.n,
            "verdict": found.verdict or "no-verdict",
            "p_value": f"{found.p_value:.4g}",
            "tests": " ".join(f"{name}={part.p_value:.4g}" for name, part in found.tests.items()),
            "mean_rank": f"{fmean(found.ranks):.4f}" if found.ranks else "",
            "flips": max((lean.flips for lean in leans.values()), default=""),
            "leans": " ".join(f"{name}={lean.value:.2f}" for name, lean in leans.items()),
            "ruled_out": " ".join(f"{name}={share:g}" for name, share in found.ruled_out.items()),
            "missing": " ".join(f"{cause}={count}" for cause, count in found.missing.items()),
            "findings": " ".join(finding.name for finding in found.findings),
            "explanation": " ".join(
                x.text for x in found.findings if x.explains or x.name == "greedy_replies"
            ),
        }

    def rows(self) -> pd.DataFrame:
        with FileLock(self.work / "table.lock"):
            if not self.table.exists():
                return pd.DataFrame(columns=COLUMNS)
            return pd.read_csv(self.table, dtype=str, keep_default_na=False)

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
        lines.append(line | {"mean rank": f"{pd.to_numeric(group.mean_rank).mean():.3f}"})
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
    parser.add_argument("--weights", nargs="+", choices=WEIGHTS, default=MODELS)
    parser.add_argument("--reference", default=REFERENCE)
    parser.add_argument("--prompts", default="chat")
    parser.add_argument("--suspect", nargs="+", default=[])
    parser.add_argument("--choose-from", type=int, metavar="N")
    parser.add_argument("--concurrency", type=int, default=4)
    parser.add_argument("--seeds", type=seed_range, default="1-20", metavar="FIRST-LAST")
    parser.add_argument("-n", type=int, default=100)
    parser.add_argument("--max-tokens", type=int, default=8)
    parser.add_argument("--alpha", type=float, default=0.05)
    parser.add_argument("--reference-samples", type=int, default=10, metavar="M")
    parser.add_argument("--work", type=Path, default=Path("results/audits/benchmark"), metavar="DIR")
    parser.add_argument("--table", type=Path, default=Path("results/servers/audits.csv"), metavar="FILE")
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    shared = ("reference", "prompts", "suspect", "choose_from", "concurrency", "n", "max_tokens", "alpha")
    keywords = {name: getattr(options, name) for name in (*shared, "reference_samples")}
    if options.suspect:
        keywords |= {"temperature": 0, "extra": TEXT_ALONE, "reference_samples": None}
    study = Study(options.table, options.work.absolute(), keywords, commit())
    for wait, weights, server in product((False, True), options.weights, options.servers):
        study.run(server, weights, options.seeds, wait=wait)
    print(summary(study.rows()))


if __name__ == "__main__":
    main()
