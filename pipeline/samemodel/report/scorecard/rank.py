"""The claims of the rank test's paper."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from samemodel.report.hosted.results import read_experiments as read_hosted
from samemodel.report.rank.experiments import HONEST, SUBJECT, Experiment, read_experiments
from samemodel.report.run import Row, Run, grouped, where
from samemodel.report.scorecard.judging import (
    AGREES,
    DIFFERS,
    UNPAIRED,
    Finding,
    all_of,
    estimate_of,
    in_range,
    is_positive,
    mean,
    share_of,
    shown,
)
from samemodel.report.setting import selection_prompts
from samemodel.stats.intervals import Estimate, difference, mean_of_trials
from samemodel.stats.scores import PAPER_SCORES

_BASELINES = ("mmd", "ks")
_FORMS = {"four_bit": ("nf4", "fp4"), "eight_bit": ("int8",)}
# The values that each column has in the paper's setting, as docs/reference/experiments.md assumes it.
_PAPER = {
    "reference_id": (
        "meta-llama/Llama-3.2-3B-Instruct",
        "meta-llama/Llama-3.2-11B-Vision-Instruct",
        "mistralai/Mistral-7B-Instruct-v0.3",
        "google/gemma-2-2b-it",
        "google/gemma-2-9b-it",
    ),
    "prompts": ("wildchat", "bigcodebench", "math500"),
    "stand_in": (False, None),
    "dtype": ("bfloat16",),
    "temperature": (0.5,),
    "max_new_tokens": (30,),
    "n": (100, None),  # A comparison of scores has no n, m or alpha.
    "m": (100, None),
    "alpha": (0.05, None),
}


class Claims:
    def __init__(self, run: Run):
        self.run = run
        self.experiments = {experiment.name: experiment for experiment in read_experiments(run)}

    def judge(self, claim: Row) -> list[Finding]:
        if claim["rule"] == "raw_mmd":
            rows = where(self.run.rows("providers", {}), experiment=claim["experiment"])
            return list(_raw_mmd(rows, claim)) or list(_leading_space(self.run, claim))[:1]
        if not (experiment := self.experiments.get(claim["experiment"])):
            return []
        auc, power = (where(_substitutes(rows), test="rut") for rows in (experiment.auc, experiment.power))
        match claim["rule"]:
            case "best_score":
                return list(_best_score(experiment, selection_prompts(self.run, experiment.name)))
            case "leads":
                return list(_leads(experiment, claim))
            case "least_auc":
                return list(_least(auc, claim))
            case "first_epoch":
                return list(_least(where(power, q=1, epoch=1), claim, " power"))
            case rule if rule in _FORMS:
                return list(_average([row for row in auc if row["variant"] in _FORMS[rule]], claim))
        return []


def _as_published(rows: Sequence[Row]) -> bool:
    return all(row.get(column) in values for row in rows for column, values in _PAPER.items())


def _substitutes(rows: Sequence[Row]) -> list[Row]:
    base = where(rows, sweep=None, routing="constant")
    return [row for row in base if row["variant"] not in (HONEST, row["reference"])]


def _average(rows: Sequence[Row], claim: Row) -> Iterator[Finding]:
    if rows:
        estimate = mean(list(map(estimate_of, rows)))
        yield Finding(shown(estimate), in_range(estimate, claim), _as_published(rows))


def _least(rows: Sequence[Row], claim: Row, unit: str = "") -> Iterator[Finding]:
    """Every row must be in range, not only the one that happens to be lowest."""
    if estimates := list(map(estimate_of, rows)):
        verdict = all_of([in_range(estimate, claim) for estimate in estimates])
        yield Finding(shown(min(estimates)) + unit, verdict, _as_published(rows))


def _leads(experiment: Experiment, claim: Row) -> Iterator[Finding]:
    rows = _substitutes(experiment.auc)
    cases = [{row["test"]: row for row in own} for own in grouped(rows, *SUBJECT).values()]
    if not (cases := [case for case in cases if case.keys() >= {"rut", *_BASELINES}]):
        return
    leads = [[_lead(case["rut"], case[test]) for test in _BASELINES] for case in cases]
    verdicts = [all_of(list(map(is_positive, own))) for own in leads]
    is_paired = all(case[test].get("rut_lead") is not None for case in cases for test in _BASELINES)
    text = (
        f"leads in {verdicts.count(AGREES)} and trails in {verdicts.count(DIFFERS)} of {len(cases)}; "
        f"mean lead {shown(mean(list(map(min, leads))), '+.2f')}{'' if is_paired else UNPAIRED}"
    )
    yield Finding(text, share_of(verdicts, claim["low"]), _as_published(rows))


def _lead(rut: Row, baseline: Row) -> Estimate:
    if baseline.get("rut_lead") is None:
        return difference(estimate_of(rut), estimate_of(baseline))
    return estimate_of(baseline, "rut_lead", "rut_lead")


def _best_score(experiment: Experiment, prompts: int | None) -> Iterator[Finding]:
    """Log rank's distance from an AUROC of 0.5, minus each other score's on the same trials."""
    leads = []
    for rows in grouped(experiment.auroc, *SUBJECT).values():
        distances = {score: _distances(own) for score in PAPER_SCORES if (own := where(rows, score=score))}
        share = (prompts or math.inf) / (rows[0]["pool_prompts"] or 1)
        if (log_rank := distances.pop("log_rank", None)) is not None:
            leads += [(mean_of_trials(log_rank - other, share), score) for score, other in distances.items()]
    if leads:
        least, rival = min(leads)
        verdict = all_of([is_positive(lead) for lead, _ in leads])
        text = f"lead in AUROC over {rival} {shown(least, '+.3f')}"
        yield Finding(text, verdict, _as_published(experiment.auroc))


def _distances(trials: Sequence[Row]) -> np.ndarray:
    excess = np.array([row["auroc"] for row in trials]) - 0.5
    return excess * np.sign(excess.mean())


def _raw_mmd(rows: Sequence[Row], claim: Row) -> Iterator[Finding]:
    """The claim is that some endpoint's raw text raises MMD's power."""
    served = grouped((row for row in rows if row["endpoint"] and row["power"] is not None), "provider")
    rises = [
        difference(estimate_of(raw, "power"), estimate_of(plain, "power"))
        for own in served.values()
        for plain in where(own, test="mmd")[:1]
        for raw in where(own, test="mmd_raw")[:1]
    ]
    if rises:
        verdict = share_of([in_range(rise, claim) for rise in rises], 1 / len(rises))
        yield Finding(f"a rise of {shown(max(rises))}{UNPAIRED}", verdict, _as_published(rows))


def _leading_space(run: Run, claim: Row) -> Iterator[Finding]:
    """As `_raw_mmd`, on splits of public replies."""
    for hosted in read_hosted(run):
        splits = hosted.pooled_splits()
        plain, spaced = (where(splits, test="mmd", spaced=is_spaced) for is_spaced in (False, True))
        if plain and spaced:
            rise = difference(estimate_of(spaced[0], "power"), estimate_of(plain[0], "power"))
            others = [row["power"] for row in where(splits, spaced=True) if not row["test"].startswith("mmd")]
            text = f"a rise of {shown(rise)}{UNPAIRED}; the others' power is up to {max(others):.2f}"
            yield Finding(text, in_range(rise, claim), as_published=False, experiment=hosted.name)
