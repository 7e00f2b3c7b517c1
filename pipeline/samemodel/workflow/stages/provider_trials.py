"""How often each test rejects one provider, and what is odd about its serving configuration."""

import math
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from samemodel.auditing.result import Finding
from samemodel.auditing.scorers.screen import Screened
from samemodel.exchange import ERRORS
from samemodel.jobs.context import Context
from samemodel.jobs.stages.frames import write_tables
from samemodel.stats.power import power_curves
from samemodel.workflow.specs.trials import ProviderTrials
from samemodel.workflow.stages.provider_signs import signs
from samemodel.workflow.stages.sides import Sides
from samemodel.workflow.stages.trials import design_of


def run(spec: ProviderTrials, out: Path, context: Context) -> None:
    tests, findings, times, missing = {test.name: test.load() for test in spec.definitions}, [], [], 0
    sides = Sides.read(spec, context)
    if sides.screened:
        screened, references = sides.screened
        findings = signs(screened, references, spec.alpha, spec.seed)
        times, missing = sorted(set(screened.replies["received"])), int(screened.is_missing.sum())
        if screened.compared_tokens:  # A test of texts has no tokens to cut at.
            for name in ("mmd", *(test.name for test in spec.definitions if test.takes_texts)):
                tests.pop(name, None)

    queries, too_many = sides.targets["text"].size, sides.misses_too_many(spec.n)
    if missing:
        findings.append(_missing(screened, too_many))

    rows = []
    for column, chosen in ("text", tests), ("raw", {name: tests[name] for name in tests.keys() & {"mmd"}}):
        for curve in power_curves(chosen, sides.pool(column), design_of(spec), spec.seed):
            numbers = [math.nan] * 3 if too_many else [curve.power[0], curve.ci_low[0], curve.ci_high[0]]
            rows.append([curve.test + "_raw" * (column == "raw"), *numbers])
    power = pd.DataFrame(rows, columns=["test", "power", "ci_low", "ci_high"])
    first, last = (times[0][:19], times[-1][:19]) if times else (None, None)
    counts = {"trials": spec.trials, "queries": queries, "missing": missing}
    write_tables(out, providers=power.assign(**counts, first_reply=first, last_reply=last))
    if findings:
        write_tables(out, provider_findings=pd.DataFrame(map(asdict, findings)).drop(columns="settings"))


def _missing(screened: Screened, too_many: bool) -> Finding:
    causes = "; ".join(
        f"{count} {ERRORS[name]}" for name, count in screened.errors.value_counts().items() if name
    )
    effect = "They could decide the tests, so no power is given" if too_many else "They count as honest"
    text = f"Of {len(screened.errors)} queries, some have no response: {causes}. {effect}."
    return Finding("missing", text, explains=too_many)
