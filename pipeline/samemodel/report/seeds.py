"""The mean and spread of a run with several seeds. The other families show each experiment's first seed."""

from dataclasses import replace

import pandas as pd

from samemodel.report import rank
from samemodel.report.content import Cell, Content, Note, Section, Table
from samemodel.report.run import Run

MEASURES = {
    "auc": ["auc"],
    "power": ["power"],
    "auroc": ["auroc"],
    "providers": ["power"],
    "provenance": ["precision", "recall"],
}
# The columns that tell those tables' rows apart.
_NAMES = ["reference", "variant", "provider", "prompts", "benchmark", "routing", "test", "tester", "score"]
_SETTINGS = ["q", "n_prompts", "k", "epoch", "n", "m", "alpha", "temperature", "max_new_tokens"]


def content(run: Run) -> Content:
    spread, blocks = _spread(run), summary(run)
    notes = [block for block in blocks if isinstance(block, Note)]
    section = Section("Over the seeds", notes, [], [block for block in blocks if isinstance(block, Table)])
    return Content(sections=[section] if blocks else [], derived={"summary": spread})


def summary(run: Run) -> list[Note | Table]:
    spread = _spread(run)
    if spread.empty:
        return []
    blocks: list[Note | Table] = [Note("Only the summaries use every seed. All else is of the first listed.")]
    for seed in sorted({row.get("seed") for row in run.all_seeds("power", {})} - {None}, key=str):
        notes = (block for block in rank.summary(replace(run, seed=seed)) if isinstance(block, Note))
        blocks += [replace(note, text=f"Seed {seed}: {note.text}") for note in notes if note.warning]
    return blocks + [_table(*key, rows=rows) for key, rows in spread.groupby(["experiment", "measure"])]


def _spread(run: Run) -> pd.DataFrame:
    found = pd.DataFrame(
        row | {"measure": measure, "value": row[measure]}
        for table, measures in MEASURES.items()
        for row in run.all_seeds(table, {})
        for measure in measures
        if row.get("seed") is not None and row[measure] is not None
    )
    if found.empty:
        return found
    keys = [key for key in ("experiment", *_NAMES, *_SETTINGS, "measure") if key in found]
    by_seed = found.groupby([*keys, "seed"], dropna=False, sort=False)["value"].mean().reset_index()
    values = by_seed.groupby(keys, dropna=False, sort=False)["value"]
    return values.agg(seeds="count", mean="mean", sd="std", min="min", max="max").reset_index()


def _table(experiment: str, measure: str, *, rows: pd.DataFrame) -> Table:
    if "q" in rows and rows["q"].notna().any():
        rows, measure = rows[rows["q"] == rows["q"].max()], f"{measure} at q = {rows['q'].max():g}"
    labels = [key for key in (*_NAMES, *_SETTINGS) if key in rows and rows[key].nunique(dropna=False) > 1]
    names = rows[labels].convert_dtypes().astype("string").fillna("").to_numpy().tolist()
    numbers = rows[["mean", "sd", "min", "max"]].map(lambda x: Cell("" if pd.isna(x) else f"{x:.3f}"))
    caption = f"Over {rows['seeds'].max()} seeds; sd is their standard deviation."
    cells = list(zip(names, numbers.to_numpy().tolist(), strict=True))
    return Table("summary", f"{experiment}: {measure}", caption, labels, list(numbers), cells)
