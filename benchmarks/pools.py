"""The responses of a run, for measurements that its own trials do not make."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
from scipy.stats import binomtest

from samemodel.jobs.context import Context
from samemodel.jobs.running import Runner
from samemodel.progress import quiet
from samemodel.workflow.plan.run import plan_run
from samemodel.workflow.specs.trials import Trials

Row = dict[str, object]


def pools(overrides: Sequence[str]) -> Iterator[tuple[dict[str, str], Trials, Context]]:
    """Each pool's labels, and its trials' spec. What the cache lacks of it is made first."""
    plan = plan_run(overrides)
    runner = Runner.of(plan.config, quiet)
    for rows in (each for tables in plan.tables for each in tables.rows):
        if isinstance(rows.source, Trials):
            runner.fetch(rows.source.inputs())
            runner.make(rows.source.inputs(), "")
            yield {name: str(value) for name, value in rows.labels}, rows.source, runner.context


def rate(count: int, trials: int) -> Row:
    """With a 95% Clopper-Pearson interval, which leaves out the luck of the pool."""
    low, high = binomtest(int(count), trials).proportion_ci(method="exact")
    return {"value": count / trials, "ci_low": low, "ci_high": high, "trials": trials}


def write(rows: Sequence[Row], path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    (table := pd.DataFrame(rows)).to_csv(path, index=False, float_format="%.4g")
    print(table.to_string(index=False))
