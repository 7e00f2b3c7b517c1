"""From the artifacts of a suspicion to the arrays of the likelihood-ratio test."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from samemodel.specs.suspects import Grid, Suspicion
from samemodel.stages.context import Context
from samemodel.stages.responses import read_responses
from samemodel.stats.checks import Scores
from samemodel.stats.pool import Ratios


def read_ratios(
    spec: Suspicion, context: Context, targets: Sequence[pd.DataFrame] = (), cut: int | None = None
) -> Ratios:
    """An audit gives its own `targets`, a table for each suspect, and may `cut` every text short."""
    known: dict[object, float] = {}  # equal texts must tie, whichever pass scored them

    def tables(grid: Grid) -> list[pd.DataFrame]:
        return [pd.concat([read_responses(context.open(block)) for block in blocks]) for blocks in grid]

    def summed(by_suspect: Sequence[pd.DataFrame]) -> Scores:
        sums = [
            [
                known.setdefault(
                    (suspect, prompt, *tokens[:cut]), terms[:cut].clip(-spec.clip, spec.clip).sum()
                )
                for prompt, tokens, terms in table[["prompt", "tokens", "log_ratios"]].to_numpy()
            ]
            for suspect, table in enumerate(by_suspect)
        ]
        return np.array(sums, dtype=float).T.reshape(by_suspect[0]["prompt"].nunique(), -1, len(by_suspect))

    nulls = tuple(summed(tables(grid)) for grid in spec.nulls)
    return Ratios(nulls, summed(targets or tables(spec.targets)), summed(tables(spec.own)))
