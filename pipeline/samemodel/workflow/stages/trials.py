"""Run the Monte Carlo trials on one pool."""

import json
from collections.abc import Sequence
from dataclasses import asdict, astuple, fields, replace
from pathlib import Path

import numpy as np
import pandas as pd

from samemodel.errors import Unavailable
from samemodel.jobs.context import Context
from samemodel.jobs.stages.frames import write_tables
from samemodel.jobs.stages.ratios import read_ratios
from samemodel.jobs.stages.responses import read_responses
from samemodel.stats.calibration import LEVEL, calibration
from samemodel.stats.pool import Design, Flips
from samemodel.stats.power import PowerCurve, power_curves, with_fewer_queries
from samemodel.stats.routing import servable_responses
from samemodel.stats.sequential import Sequential, queries_needed
from samemodel.stats.share import accuracy
from samemodel.stats.trials import Trials
from samemodel.workflow.specs import trials as specs
from samemodel.workflow.stages.sides import Sides


def run(spec: specs.Trials, out: Path, context: Context) -> None:
    sides = Sides.read(spec, context)
    if sides.misses_too_many(spec.n):
        raise Unavailable(f"{spec.title()} left too many queries with no response. Use another collection.")
    pool, design = sides.pool(), design_of(spec)
    if spec.suspect_scores:
        pool = replace(pool, ratios=read_ratios(spec.suspect_scores, context))
    pool = replace(pool, flips=[[_flips(x, context) for x in sides] for sides in spec.tie_scores])
    tests = {test.name: test.load() for test in spec.definitions}
    curves = power_curves(tests, pool, design, spec.seed)
    power = pd.concat(map(_power_table, curves))
    write_tables(out, power=power.assign(trials=spec.trials), auc=_auc_table(curves))
    if fewer := [
        _power_table(smaller).assign(queries=n, trials=spec.trials)
        for curve in curves
        for n, smaller in with_fewer_queries(curve, tests[curve.test], pool, design, spec.seed)
    ]:
        write_tables(out, fewer_queries=pd.concat(fewer))
    if spec.routing in ("ordinary", "matched"):
        served = servable_responses(design.routing, pool).mean()
        write_tables(out, ordinary=pd.DataFrame({"served": [served]}))
    if spec.suspect_scores and spec.routing == "constant":
        found = asdict(accuracy(Trials(pool, design, spec.seed)))
        rows = pd.MultiIndex.from_product([spec.q, spec.suspect_scores.names], names=["q", "suspect"])
        table = pd.DataFrame({name: values.ravel() for name, values in found.items()}, rows)
        write_tables(out, estimates=table.reset_index().assign(trials=spec.trials))
    for test in (test for test in tests.values() if isinstance(test, Sequential)):
        needed = queries_needed(test, Trials(pool, design, spec.seed))
        low, median, high = np.quantile(needed, [0.25, 0.5, 0.75], axis=1, method="inverted_cdf")
        stopping = pd.DataFrame({"q": spec.q, "median": median, "low": low, "high": high})
        write_tables(out, stopping=stopping.replace(np.inf, np.nan).assign(trials=spec.trials))
    if spec.calibrate:
        check = calibration(pool.reference_scores, pool.target_scores, spec.seed)
        row = asdict(check) | {"passed": check.pvalue >= LEVEL}
        write_tables(out, calibration=pd.DataFrame([row]).rename(columns={"pvalue": "p_value"}))


def _power_table(curve: PowerCurve) -> pd.DataFrame:
    return pd.DataFrame({key: getattr(curve, key) for key in ("test", "q", "power", "ci_low", "ci_high")})


def _flips(blocks: Sequence[specs.ScoreTies], context: Context) -> list[Flips]:
    return [json.loads(flips) for block in blocks for flips in read_responses(context.open(block))["flips"]]


def _auc_table(curves: list[PowerCurve]) -> pd.DataFrame:
    """Each test's AUC, and by how much RUT's exceeds it."""
    rut = next((curve for curve in curves if curve.test == "rut"), None)
    rows = [
        (curve.test, curve.auc, curve.auc_low, curve.auc_high)
        + (astuple(rut.lead_over(curve)) if rut and curve is not rut else (np.nan,) * 3)
        for curve in curves
    ]
    leads = ["rut_lead", "rut_lead_low", "rut_lead_high"]
    return pd.DataFrame(rows, columns=["test", "auc", "ci_low", "ci_high", *leads])


def design_of(spec: specs.Trials) -> Design:
    return Design(**{field.name: getattr(spec, field.name) for field in fields(Design)})
