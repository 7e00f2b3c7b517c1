"""responses.parquet: a row for each response, by prompt and then by sample. See docs/reference/cache.md."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from samemodel.stats.scores import PAPER_SCORES, ScoredTokens, ScoreFunction

_BY_TOKEN = [field.name for field in fields(ScoredTokens)]
SCORED = [*_BY_TOKEN, *PAPER_SCORES]


def scored(response: ScoredTokens) -> dict[str, Any]:
    """The columns that a response gains when the reference scores it. The five scores are for users."""
    return vars(response) | {name: score(response) for name, score in PAPER_SCORES.items()}


def scored_tokens(table: pd.DataFrame, cut: int | None = None) -> list[ScoredTokens]:
    return [
        ScoredTokens(*(np.asarray(column[:cut]) for column in row)) for row in table[_BY_TOKEN].to_numpy()
    ]


def write_responses(artifact: Path, rows: Sequence[dict[str, Any]] | pd.DataFrame) -> None:
    # A dictionary of floats that seldom repeat would make the file half as large again.
    packing = {"compression": "zstd", "compression_level": 9, "use_dictionary": False}
    pd.DataFrame(rows).to_parquet(artifact / "responses.parquet", index=False, **packing)


def sampled_prompts(artifact: Path) -> list[str]:
    """Those of a `sample_prompts` artifact, in its order."""
    return pd.read_parquet(artifact / "prompts.parquet")["prompt"].tolist()


def read_responses(artifact: Path, columns: Sequence[str] | None = None) -> pd.DataFrame:
    return pd.read_parquet(artifact / "responses.parquet", columns=None if columns is None else list(columns))


def read_blocks(
    artifacts: Sequence[Path], scores: Mapping[str, ScoreFunction], columns: Sequence[str] = ()
) -> dict[str, NDArray]:
    """Scores and columns of consecutive blocks, each shaped (prompts, samples).

    Scores are worked out from the tokens, so that an edit to one needs no model.
    """
    blocks = []
    for artifact in artifacts:
        table = read_responses(artifact, ["sample", *columns, *_BY_TOKEN])
        responses = scored_tokens(table)
        found = {name: np.array(list(map(score, responses))) for name, score in scores.items()}
        found |= {column: table[column].to_numpy() for column in columns}
        blocks.append({name: values.reshape(-1, table["sample"].max() + 1) for name, values in found.items()})
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
