"""The suspects of an audit: building them, and scoring the replies under them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from rich.console import Console

from samemodel.cli.querying import shown
from samemodel.report.audit import Share
from samemodel.specs.suspects import Suspicion
from samemodel.stages.context import Context
from samemodel.stages.ratios import read_ratios
from samemodel.stages.score_suspect import with_log_ratios
from samemodel.stages.screening import Screened
from samemodel.stats.lr import likeliest
from samemodel.stats.pool import Ratios
from samemodel.stats.share import estimate_share


def score_replies(
    suspicion: Suspicion, targets: pd.DataFrame, screened: Screened, context: Context, console: Console
) -> Ratios:
    suspects, tables = [blocks[0].suspect for blocks in suspicion.own], []
    with shown(console, "Scoring the responses under the suspects") as bar:
        for done, suspect in enumerate(suspects):
            part = replace(context, progress=bar).part(done / len(suspects), (done + 1) / len(suspects))
            tables.append(with_log_ratios(targets, suspect, part))
    return read_ratios(suspicion, context, tables, screened.compared_tokens)


def likeliest_share(names: Sequence[str], ratios: Ratios, screened: Screened) -> Share | None:
    """From the responses that there are. One reference a prompt shows no variance, so gives no interval."""
    known = ~np.isnan(screened.target[:, 0])
    target, references = ratios.target[known, 0], ratios.nulls[0][known]
    if not known.any() or references.shape[1] < 2:
        return None
    best = int(likeliest(target))
    return Share(
        names[best], *(float(each[best]) for each in estimate_share(target, references, ratios.own[known]))
    )
