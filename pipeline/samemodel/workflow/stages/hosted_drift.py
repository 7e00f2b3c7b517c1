"""The watch on each public series, with its default settings."""

from pathlib import Path

import pandas as pd

from samemodel.jobs.context import Context
from samemodel.jobs.stages.frames import write_tables
from samemodel.stats.drift import watch_drift
from samemodel.stats.intervals import Estimate
from samemodel.workflow.specs.hosted import HostedDrift
from samemodel.workflow.stages.public_replies import read_series


def run(spec: HostedDrift, out: Path, context: Context) -> None:
    days, alarms = list[dict[str, object]](), list[dict[str, object]]()
    for files, published in spec.series:
        texts, prompts, dates = zip(*read_series(files), strict=True)
        result = watch_drift(texts, prompts, dates, alpha=spec.alpha, seed=spec.seed)
        days += [
            {"endpoint": files.name, "day": str(day.day), "replies": day.replies, **_cells(day.effect)}
            for day in result.days
        ]
        alarm = result.alarm
        alarms.append(
            {
                "endpoint": files.name,
                "published": published,
                "changed": alarm and str(alarm.changed),
                "raised": alarm and str(alarm.raised),
                **_cells(alarm.effect if alarm else None),
                "reference_days": len(result.reference),
                "tolerance": result.tolerance,
                "credit": files.credit,
            }
        )
        context.progress(len(alarms) / len(spec.series))
    write_tables(out, hosted_days=pd.DataFrame(days), hosted_alarms=pd.DataFrame(alarms))


def _cells(effect: Estimate | None) -> dict[str, object]:
    return {
        "effect": effect and effect.value,
        "ci_low": effect and effect.low,
        "ci_high": effect and effect.high,
    }
