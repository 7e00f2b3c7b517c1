"""Choose the prompts, and count those that were passed over."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from samemodel.errors import UserError
from samemodel.inputs.files import read_prompts
from samemodel.inputs.hub import stream_prompts
from samemodel.inputs.sampling import select, shuffled
from samemodel.jobs.context import Context, changed_since_planning
from samemodel.jobs.specs.data import DataFile, Dataset
from samemodel.jobs.specs.models import Model
from samemodel.jobs.specs.responses import SamplePrompts
from samemodel.jobs.stages.frames import write_tables
from samemodel.store.spec import digest


def run(spec: SamplePrompts, out: Path, context: Context) -> None:
    # It loads torch, which --collect does without.
    from samemodel.jobs.stages.serving import context_length, load_codec

    codec = load_codec(Model(weights=spec.reference, dtype="float32", date=spec.date), context)
    window = context_length(spec.reference, context)
    limit = min(spec.max_tokens, window - spec.reserve) if window else spec.max_tokens
    selection = select(
        candidates_of(spec.source, spec.seed),
        count=spec.count,
        fits=lambda prompt: len(codec.prompt(prompt)) <= limit,
        exhaust=isinstance(spec.source, DataFile),
    )
    if len(selection.prompts) < spec.count:
        raise UserError(
            f"{spec.title()} has {len(selection.prompts)} usable prompts, and the run needs {spec.count}; "
            f"{selection.too_long} are over {limit} tokens. "
            "Raise prompts.max_tokens, or lower pool.prompts and n."
        )
    counts = asdict(selection)
    pd.DataFrame({"prompt": counts.pop("prompts")}).to_parquet(out / "prompts.parquet")
    write_tables(out, prompts=pd.DataFrame([counts | {"max_tokens": limit, "used": spec.count}]))


def candidates_of(source: DataFile | Dataset, seed: int) -> Iterable[str | None]:
    if isinstance(source, DataFile):
        prompts = read_prompts(Path(source.path), source.column)
        if digest(sorted(prompts)) != source.digest:
            raise changed_since_planning(Path(source.path))
        return shuffled(prompts, seed)
    return stream_prompts(
        source.repository,
        revision=source.commit,
        split=source.split,
        column=str(source.column),
        where=dict(source.where),
        seed=seed,
    )
