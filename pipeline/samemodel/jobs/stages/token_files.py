"""The cache's first tokens and sketches. The former's file is named for its model, for later jobs to find."""

from pathlib import Path

import numpy as np
import pandas as pd

from samemodel.inputs.openings import read_openings
from samemodel.jobs.context import Context, changed_since_planning
from samemodel.jobs.specs.first_tokens import FirstTokens, Openings, SketchEmbeddings
from samemodel.stats.provenance.kinship import Sketch
from samemodel.stats.provenance.tokens import Top
from samemodel.store.cache import MANIFEST, Cache
from samemodel.store.files import read_json, sha256
from samemodel.store.spec import digest

_SKETCH = "sketch.parquet"


def prompts_of(openings: Openings) -> list[str]:
    path = Path(openings.source.path)
    pool = read_openings(path, openings.source.column, openings.count)
    if digest(pool) != openings.source.digest:
        raise changed_since_planning(path)
    return [pool[place] for place in openings.only] or pool


def write_tokens(spec: FirstTokens, out: Path, prompts: list[str], tops: list[Top]) -> None:
    table = pd.DataFrame({"prompt": prompts, "token": [next(iter(top)) for top in tops]})
    if spec.top > 1:
        table = table.assign(top=spec.top, tokens=list(map(list, tops)), logits=[[*x.values()] for x in tops])
    table.to_parquet(out / _file(spec), index=False)


def read_tops(spec: FirstTokens, context: Context) -> list[Top]:
    return _tops(pd.read_parquet(context.open(spec) / _file(spec)))


def read_tokens(spec: FirstTokens, context: Context) -> list[str]:
    return pd.read_parquet(context.open(spec) / _file(spec), columns=["token"])["token"].tolist()


def earlier_tokens(spec: FirstTokens, cache: Cache) -> dict[str, Top]:
    """The model's token for every prompt that any intact artifact has."""
    known: dict[str, Top] = {}
    for path in sorted(cache.artifacts.glob(f"{spec.stage}-*/{_file(spec)}")):
        if read_json(path.with_name(MANIFEST)).get("checksums", {}).get(path.name) == sha256(path):
            table = pd.read_parquet(path)
            if spec.top == 1 or ("top" in table and table["top"].eq(spec.top).all()):
                known.update(zip(table["prompt"], _tops(table), strict=True))
    return known


def write_sketch(out: Path, sketch: Sketch) -> None:
    table = pd.DataFrame({"token": sketch.tokens, "row": list(sketch.rows.astype(np.float32))})
    table.to_parquet(out / _SKETCH, index=False)


def read_sketch(spec: SketchEmbeddings, context: Context) -> Sketch:
    table = pd.read_parquet(context.open(spec) / _SKETCH)
    return Sketch(tuple(table["token"]), np.stack(table["row"].tolist()).astype(np.float16))


def _tops(table: pd.DataFrame) -> list[Top]:
    if "top" not in table:
        return [{token: 0.0} for token in table["token"]]
    return [dict(zip(*row, strict=True)) for row in table[["tokens", "logits"]].to_numpy()]


def _file(spec: FirstTokens) -> str:
    return f"{spec.model_key}.parquet"
