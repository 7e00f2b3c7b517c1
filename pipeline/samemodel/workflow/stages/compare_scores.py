"""Measure how well each score tells a target's responses from the reference's."""

from pathlib import Path

import pandas as pd

from samemodel.jobs.context import Context
from samemodel.jobs.stages.frames import write_tables
from samemodel.jobs.stages.responses import read_blocks
from samemodel.stats.score_selection import mean_aurocs
from samemodel.workflow.specs.trials import CompareScores


def run(spec: CompareScores, out: Path, context: Context) -> None:
    scores = {score.name: score.load() for score in spec.scores}
    references = read_blocks([context.open(block) for block in spec.references], scores)
    targets = read_blocks([context.open(block) for block in spec.targets], scores)
    # With one seed, every score is judged on the same draws.
    tables, draws = [], {name: getattr(spec, name) for name in ("prompts", "responses", "trials", "seed")}
    for name in scores:
        aurocs = mean_aurocs(references[name], targets[name], **draws)
        tables.append(pd.DataFrame({"score": name, "trial": range(spec.trials), "auroc": aurocs}))
    write_tables(out, auroc=pd.concat(tables))
