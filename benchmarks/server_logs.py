"""Audits of a real server's log-probabilities, and of one real server against another. Needs `make servers`.

Each case adds its row to the table, and a case that has its row is not done again.
"""

import argparse
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import pandas as pd
from pools import Row
from servers import REFERENCE, served

import samemodel

WORK, TABLE, MAX_TOKENS = Path("results/audits/logs").absolute(), Path("results/servers/logs.csv"), 16


def logprobs(weights: str, seed: int) -> samemodel.Verdict:
    """20 queries to llama-server, with Q8_0 as the suspect."""
    with served("llama", weights, WORK / f"llama-{weights}") as server:
        return samemodel.audit(
            REFERENCE,
            base_url=server.base_url,
            model=server.model,
            n=20,
            test="tokens",
            suspect="q8_0",
            seed=seed,
            cache_dir=WORK,
        )


def two_servers(seed: int) -> samemodel.Verdict:
    """An honest `transformers serve`, with an honest llama-server as the trusted endpoint."""
    with served("llama", "honest", WORK / "a") as trusted, served("transformers", "honest", WORK / "b") as x:
        return samemodel.audit(
            base_url=x.base_url,
            model=x.model,
            reference_url=trusted.base_url,
            reference_model=trusted.model,
            scorer=REFERENCE,
            n=50,
            reference_samples=3,
            max_tokens=MAX_TOKENS,
            timeout=600,
            seed=seed,
            cache_dir=WORK / f"pair-{seed}",
        )


def cases(seeds: int) -> Iterator[tuple[str, int, Callable[[], samemodel.Verdict]]]:
    for seed in range(seeds):
        yield "logprobs-honest", seed, partial(logprobs, "honest", seed)
        yield "logprobs-q8", seed, partial(logprobs, "q8", seed)
        yield "two-servers", seed, partial(two_servers, seed)


def row_of(found: samemodel.Verdict) -> Row:
    tests = " ".join(f"{name}={part.p_value:.3g}" for name, part in found.tests.items())
    effect = vars(found.details.effects["tokens"]) if found.details else {}
    row = {"n": found.n, "verdict": found.verdict or "no-verdict", "p_value": found.p_value, "tests": tests}
    return row | {"findings": " ".join(each.name for each in found.findings)} | effect


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the cases whose names begin so")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    TABLE.parent.mkdir(parents=True, exist_ok=True)

    def rows() -> list[Row]:
        with suppress(FileNotFoundError):
            return pd.read_csv(TABLE).to_dict("records")
        return []

    for case, seed, audit in cases(options.seeds):
        if case.startswith(options.only) and (case, seed) not in [(x["case"], x["seed"]) for x in rows()]:
            print(row := {"case": case, "seed": seed} | row_of(audit()), flush=True)
            pd.DataFrame([*rows(), row]).to_csv(TABLE, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
