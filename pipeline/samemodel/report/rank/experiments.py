"""The rank test's tables, read into experiments.

A subject is who is audited, on what. A case is a subject at one setting: the base one, or one of a sweep.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from samemodel.report.run import Row, Run, distinct, grouped, where
from samemodel.report.tables import FLAG, INTEGER, NUMBER, SHARE, TEXT, damaged

HONEST = "honest"
_SAME_WEIGHTS = {HONEST, "fp32", "bf16", "fp16", "batch-1", "batch-8"}  # they change only the rounding
REASONS = ("empty", "filtered", "duplicate", "too_long")  # for which a prompt is left out
SWEEPS = {
    "n": "queries, n",
    "m": "references a prompt, m",
    "alpha": "significance level, α",
    "temperature": "temperature",
    "max_new_tokens": "response length in tokens",
}
ALL_EPOCHS = ("reference", "variant", "stand_in", "prompts", "routing", "dtype")  # a subject through training
SUBJECT = (*ALL_EPOCHS, "epoch")
CASE = (*SUBJECT, "sweep", *SWEEPS)

LABELS = dict.fromkeys(["experiment", "reference", "variant", "prompts"], TEXT)
_POOL = (
    dict.fromkeys(["reference_id", "dtype"], TEXT.or_blank)
    | dict.fromkeys(["temperature", "max_new_tokens", "pool_prompts", "pool_responses"], NUMBER.or_blank)
    | {"epoch": INTEGER.or_blank, "stand_in": FLAG.or_blank}
)
SETTINGS = _POOL | {"routing": TEXT, "n": INTEGER, "m": INTEGER, "alpha": SHARE, "rank": TEXT}
_CASE = LABELS | SETTINGS | {"sweep": TEXT.or_blank}
_INTERVAL = dict.fromkeys(["ci_low", "ci_high"], NUMBER.or_blank)
_SOURCE = dict.fromkeys(["experiment", "reference"], TEXT)
_ESTIMATES = dict.fromkeys(["q", "likeliest", "estimate", "width", "covered"], SHARE) | {"suspect": TEXT}
_LOSS = {"variant": TEXT, "stand_in": FLAG, "epoch": INTEGER, "step": INTEGER, "loss": NUMBER}
_COUNTS = dict.fromkeys(["read", *REASONS, "used"], INTEGER) | {"max_tokens": INTEGER.or_blank}
_TABLES = {
    "power": _CASE | _INTERVAL | {"test": TEXT, "q": SHARE, "power": SHARE.or_blank, "trials": INTEGER},
    "fewer_queries": _CASE | _INTERVAL | {"test": TEXT, "q": SHARE, "power": SHARE, "queries": INTEGER},
    "auc": _CASE | _INTERVAL | {"test": TEXT, "auc": SHARE.or_blank},
    "calibration": _CASE
    | {"ranks": INTEGER, "references_per_rank": INTEGER, "p_value": SHARE, "passed": FLAG},
    "estimates": _CASE | _INTERVAL | _ESTIMATES,
    "ordinary": _CASE | {"served": SHARE},
    "stopping": _CASE | {"q": SHARE} | dict.fromkeys(["median", "low", "high"], NUMBER.or_blank),
    "auroc": LABELS | _POOL | {"score": TEXT, "auroc": SHARE},
    "training_loss": _SOURCE | _LOSS,
    "prompts": _SOURCE | _COUNTS | {"prompts": TEXT},
}


@dataclass(frozen=True)
class Experiment:
    """One experiment's rows of each table. Those of power and AUC have their measure in `value` too."""

    name: str
    power: list[Row]
    fewer_queries: list[Row]
    auc: list[Row]
    calibration: list[Row]
    estimates: list[Row]
    ordinary: list[Row]
    stopping: list[Row]
    auroc: list[Row]
    training_loss: list[Row]
    prompts: list[Row]

    @property
    def base(self) -> list[Row]:
        """Power at the base setting."""
        return where(self.power, sweep=None)

    @property
    def sweeps(self) -> dict[str, list[Row]]:
        """Power over each swept setting, by subject and then by its value. The base case is one point."""
        base = grouped(self.base, *SUBJECT)
        sweeps: dict[str, list[Row]] = {}
        for setting in SWEEPS:
            for subject, swept in grouped(where(self.power, sweep=setting), *SUBJECT).items():
                rows = [row for row in (*swept, *base.get(subject, [])) if row[setting] is not None]
                sweeps[setting] = [*sweeps.get(setting, []), *sorted(rows, key=lambda row: row[setting])]
        return sweeps

    def measure(self, power: Sequence[Row]) -> tuple[str, list[Row]]:
        """The name and rows of the one number that compares these cases: AUC or, where it is blank, power."""
        cases, auc = grouped(power, *CASE), grouped(self.auc, *CASE)
        if cases.keys() <= auc.keys():
            return "AUC", [row for case in cases for row in auc[case]]
        q = min(map(largest_q, cases.values()))
        return f"power at q = {q:g}", where(power, q=q)


def read_experiments(run: Run) -> list[Experiment]:
    tables = {table: run.rows(table, columns) for table, columns in _TABLES.items()}
    for table, rows in tables.items():
        for row in rows:
            if (sweep := row.get("sweep")) and (sweep not in SWEEPS or row.get(sweep) is None):
                raise damaged(run.path(table), f"a row sweeps {sweep!r}, which is not one of its settings")
    tables |= {table: _measured(run, table, tables[table]) for table in ("power", "auc")}
    if tables["auc"] and not run.path("power").exists():
        raise damaged(run.path("auc"), "it has no power.csv beside it")
    return [
        Experiment(name, **{table: where(rows, experiment=name) for table, rows in tables.items()})
        for name in distinct((row for rows in tables.values() for row in rows), "experiment")
    ]


def last_epochs(rows: Sequence[Row]) -> list[Row]:
    """The rows at the base setting, with each trained variant at its last epoch alone."""
    subjects = grouped(where(rows, sweep=None), *ALL_EPOCHS).values()
    return [row for own in subjects for row in where(own, epoch=max(distinct(own, "epoch"), key=_epoch))]


def is_honest(row: Row) -> bool:
    return set(row["variant"].split("+")) <= _SAME_WEIGHTS


def largest_q(rows: Sequence[Row]) -> float:
    return max(row["q"] for row in rows)


def _epoch(epoch: int | None) -> int:
    return epoch or 0


def _measured(run: Run, table: str, rows: Sequence[Row]) -> list[Row]:
    rows = [row | {"value": row[table]} for row in rows if row[table] is not None]
    for row, *repeats in grouped(rows, "experiment", *CASE, "test", "q").values():
        which = f"{row['experiment']!r}, {row['variant']!r}, {row['test']!r}"
        if None in (row["ci_low"], row["ci_high"]):
            raise damaged(run.path(table), f"a row of {which} has no interval")
        if repeats:
            raise damaged(run.path(table), f"it repeats a row of {which}")
    return rows
