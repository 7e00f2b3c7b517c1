"""What a suspect adds to sampled references: the likelihood ratios, and an estimate of its share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from samemodel.auditing.result import Finding, Share
from samemodel.auditing.scorers.weights import Weights
from samemodel.jobs.plan.suspects import plan_suspect_scores
from samemodel.jobs.plan.variants import Variant
from samemodel.jobs.specs.responses import Generate
from samemodel.jobs.specs.suspects import SuspectScores
from samemodel.jobs.stages.ratios import read_ratios
from samemodel.jobs.stages.score_suspect import with_log_ratios
from samemodel.jobs.stages.serving import load_codec
from samemodel.stats.lr import expected_power, likeliest
from samemodel.stats.observed import Observed
from samemodel.stats.pool import Ratios
from samemodel.stats.share import estimate_share, with_missing
from samemodel.store.spec import Spec, ancestry


@dataclass(frozen=True)
class Cohort:
    """Rows that were asked alike, each to another prompt, with their references."""

    blocks: Sequence[Generate]
    targets: pd.DataFrame
    references: pd.DataFrame
    is_rejoined: bool  # some references' reasoning was written again, in the form that the replies have


@dataclass(frozen=True)
class Suspected:
    """The suspects that could be tested, with L for the responses and for the samples beside them."""

    names: tuple[str, ...]
    ratios: Ratios | None
    findings: list[Finding]
    artifacts: tuple[str, ...]  # all that the audit used


def forecast(weights: Weights, blocks: Sequence[Generate]) -> None:
    """Say what power these queries have against each suspect. The audit reuses all that this samples."""
    runner, plan = weights.runner, _made(weights, weights.suspects, blocks)
    ratios = read_ratios(replace(plan, targets=plan.own), runner.context)
    for index, name in enumerate(plan.names if runner.config.m > 1 else ()):
        whole, part = expected_power(ratios, index, (1, 0.25), runner.config.alpha / 2 / len(plan.names))
        text = f"Power of {len(ratios.own)} queries against {name}: about {whole:.0%} if it answers all"
        runner.progress(f"{text}, and {part:.0%} if it answers a quarter.", None)


def score(weights: Weights, cohorts: Sequence[Cohort], cut: int | None) -> Suspected:
    runner, kept, findings = weights.runner, [], []
    for suspect in weights.suspects:
        if reason := _obstacle(weights, suspect, cohorts, cut):
            findings.append(
                Finding("suspect_left_out", f"The suspect {suspect.name} was not tested: {reason}.")
            )
        else:
            kept.append(suspect)
    jobs, parts = list[Spec](block for cohort in cohorts for block in cohort.blocks), []
    for cohort in cohorts if kept else ():
        plan = _made(weights, kept, cohort.blocks)
        jobs += plan.inputs()
        scorers, title = [own[0].suspect for own in plan.own], "Scoring the responses under the suspects"
        targets = runner.map(partial(with_log_ratios, cohort.targets), scorers, title)
        parts.append(read_ratios(plan, runner.context, targets, cut))
    ratios = None
    if parts:
        nulls = tuple(map(np.concatenate, zip(*(part.nulls for part in parts), strict=True)))
        ratios = Ratios(
            nulls, np.concatenate([x.target for x in parts]), np.concatenate([x.own for x in parts])
        )
    names = tuple(suspect.name for suspect in kept)
    return Suspected(names, ratios, findings, tuple(spec.name for spec in ancestry(jobs)))


def shares(names: Sequence[str], observed: Observed) -> dict[str, Any]:
    """A verdict's `share` and `ruled_out`. One reference a prompt shows no variance, so gives no interval."""
    known, ratios = ~observed.missing, observed.ratios
    if not ratios or not known.any() or ratios.nulls[0].shape[1] < 2:
        return {}
    best = int(likeliest(target := ratios.target[known, 0]))
    found = estimate_share(target, ratios.nulls[0][known], ratios.own[known])
    high = np.where(found.fits, found.ci_high, 1)  # An interval that is only the nearest bounds nothing.
    limits = {name: with_missing(bound, known.mean()) for name, bound in zip(names, high, strict=True)}
    share = Share(names[best], *(column[best].item() for column in found))
    return {"share": share, "ruled_out": limits}


def _made(weights: Weights, suspects: Sequence[Variant], blocks: Sequence[Generate]) -> SuspectScores:
    config = replace(weights.runner.config, temperature=blocks[0].temperature)
    plan = plan_suspect_scores(suspects, blocks, (), config)
    weights.runner.make(plan.inputs(), "Sampling and scoring for the suspects")
    return plan


def _obstacle(weights: Weights, suspect: Variant, cohorts: Sequence[Cohort], cut: int | None) -> str | None:
    if any(cohort.is_rejoined for cohort in cohorts):
        return "the references' reasoning was joined again, which changed texts that it had scored"
    codec = load_codec(suspect.model, weights.runner.context)
    texts = {text for x in cohorts for text in (*x.targets["text"], *x.references["text"])} if cut else ()
    if any(codec.response(text) != weights.codec.response(text) for text in texts):
        # It gives L for a whole text only, so it would tell the two sides apart by their lengths.
        return "it has another tokenizer, so it cannot score a text's first tokens alone"
    return None
