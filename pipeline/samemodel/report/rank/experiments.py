"""The rank test's tables, read into experiments and their cases."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TypeVar

from samemodel.report.palette import in_order
from samemodel.report.run import Row, Run
from samemodel.report.tables import FLAG, INTEGER, NUMBER, SHARE, TEXT, damaged

HONEST = "honest"
PRECISIONS = ("fp32", "bf16", "fp16")  # the variants that serve the reference's weights, rounded at most
SWEEPS = {
    "n": "queries, n",
    "m": "references a prompt, m",
    "alpha": "significance level, α",
    "temperature": "temperature",
    "max_new_tokens": "response length in tokens",
}

_SOURCE = dict.fromkeys(["experiment", "reference"], TEXT)
_LABELS = _SOURCE | dict.fromkeys(["variant", "prompts"], TEXT)
_POOL = (
    _LABELS
    | dict.fromkeys(["reference_id", "dtype"], TEXT.or_blank)
    | dict.fromkeys(["temperature", "max_new_tokens", "pool_prompts", "pool_responses"], NUMBER.or_blank)
    | {"epoch": INTEGER.or_blank, "stand_in": FLAG.or_blank}
)
_CASE = _POOL | {
    "routing": TEXT,
    "sweep": TEXT.or_blank,
    "n": INTEGER,
    "m": INTEGER,
    "alpha": SHARE,
    "rank": TEXT,
}
_ESTIMATE = {"test": TEXT, "ci_low": NUMBER.or_blank, "ci_high": NUMBER.or_blank}
_POWER = _CASE | _ESTIMATE | {"q": SHARE, "power": SHARE.or_blank, "trials": INTEGER}
_AUC = _CASE | _ESTIMATE | {"auc": SHARE.or_blank}
_CALIBRATION = _CASE | {"ranks": INTEGER, "references_per_rank": INTEGER, "p_value": SHARE, "passed": FLAG}
_ESTIMATES = (
    _CASE
    | {"suspect": TEXT}
    | dict.fromkeys(["q", "likeliest", "estimate", "width", "covered"], SHARE)
    | dict.fromkeys(["ci_low", "ci_high"], NUMBER)
)
_AUROC = _POOL | {"score": TEXT, "auroc": SHARE}
_LOSS = _SOURCE | {"variant": TEXT, "stand_in": FLAG, "epoch": INTEGER, "step": INTEGER, "loss": NUMBER}
REASONS = ("empty", "filtered", "duplicate", "too_long")  # for which a prompt is left out
_PROMPTS = (
    _SOURCE
    | dict.fromkeys(["read", *REASONS, "used"], INTEGER)
    | {"prompts": TEXT, "max_tokens": INTEGER.or_blank}
)


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Subject:
    """Who is audited, on what."""

    reference: str
    variant: str
    stand_in: bool
    prompts: str | None
    routing: str | None
    dtype: str | None
    epoch: int | None

    @classmethod
    def of(cls, row: Row) -> "Subject":
        cells: Row = {each.name: row.get(each.name) for each in fields(cls)}
        return cls(**cells)


@dataclass(eq=False)
class Case:
    """All that was measured on one subject at one setting."""

    subject: Subject
    sweep: str | None  # the setting in which it departs from the subject's base case
    settings: Row
    power: dict[str, dict[float, Estimate]] = field(default_factory=dict)  # by test, then q
    auc: dict[str, Estimate] = field(default_factory=dict)  # by test
    auroc: dict[str, list[float]] = field(default_factory=dict)  # by score
    calibration: list[Row] = field(default_factory=list)
    estimates: list[Row] = field(default_factory=list)  # of q, by the lr test
    served: float | None = None  # the share of the variant's responses that a score-aware routing serves

    @property
    def labels(self) -> Row:
        """The first columns of a derived table's row."""
        return {name: self.settings[name] for name in _LABELS}

    @property
    def base_settings(self) -> Row:
        """The last columns of a derived table's row."""
        names = [name for name in _CASE if name in self.settings and name not in (*_LABELS, "sweep")]
        return {name: self.settings[name] for name in names}

    def power_at(self, q: float) -> dict[str, Estimate]:
        return {test: self.power[test][q] for test in in_order(self.power) if q in self.power[test]}


@dataclass
class Experiment:
    name: str
    cases: list[Case] = field(default_factory=list)
    loss: dict[Subject, list[Row]] = field(default_factory=dict)
    prompts: list[Row] = field(default_factory=list)

    @property
    def base(self) -> list[Case]:
        """The cases with power curves at the base setting."""
        return [case for case in self.cases if case.power and not case.sweep]

    @property
    def by_epoch(self) -> list[list[Case]]:
        """The base cases of each subject, through its epochs; an untrained subject has one."""
        groups = grouped((replace(case.subject, epoch=None), case) for case in self.base)
        return [sorted(cases, key=lambda case: case.subject.epoch or 0) for cases in groups.values()]

    @property
    def final(self) -> list[Case]:
        """The base cases, each trained variant at its last epoch."""
        return [cases[-1] for cases in self.by_epoch]

    @property
    def sweeps(self) -> dict[str, list[list[Case]]]:
        """For each swept setting, each subject's cases in order of it, the base case among them."""
        base = {case.subject: case for case in self.base}
        swept = grouped((case.sweep, case) for case in self.cases if case.power and case.sweep)
        return {
            setting: [
                _in_order_of(setting, [*cases, base[subject]] if subject in base else cases)
                for subject, cases in grouped((case.subject, case) for case in swept[setting]).items()
            ]
            for setting in SWEEPS
            if setting in swept
        }


def read_experiments(run: Run) -> list[Experiment]:
    """The run's experiments. They and their cases keep the order of the tables."""
    experiments: dict[str, Experiment] = {}
    cases: dict[tuple, Case] = {}

    def experiment_of(row: Row) -> Experiment:
        return experiments.setdefault(row["experiment"], Experiment(row["experiment"]))

    def case_of(row: Row, table: str) -> Case:
        sweep = row.get("sweep")
        if sweep and (sweep not in SWEEPS or row.get(sweep) is None):
            raise damaged(run.path(table), f"a row sweeps {sweep!r}, which is not one of its settings")
        key = (row["experiment"], Subject.of(row), sweep, sweep and row[sweep])
        if key not in cases:
            cases[key] = Case(key[1], sweep, row)
            experiment_of(row).cases.append(cases[key])
        return cases[key]

    def add(estimates: dict, key: object, row: Row, table: str) -> None:
        numbers = row[table], row["ci_low"], row["ci_high"]
        where = f"{row['experiment']!r}, {row['variant']!r}, {row['test']!r}"
        if None in numbers:
            raise damaged(run.path(table), f"a row of {where} has no interval")
        if key in estimates:
            raise damaged(run.path(table), f"it repeats a row of {where}")
        estimates[key] = Estimate(*numbers)

    for row in run.rows("power", _POWER):
        if row["power"] is not None:
            add(case_of(row, "power").power.setdefault(row["test"], {}), row["q"], row, "power")
    for row in run.rows("auc", _AUC):
        if row["auc"] is not None:
            add(case_of(row, "auc").auc, row["test"], row, "auc")
    for row in run.rows("calibration", _CALIBRATION):
        case_of(row, "calibration").calibration.append(row)
    for row in run.rows("estimates", _ESTIMATES):
        case_of(row, "estimates").estimates.append(row)
    for row in run.rows("ordinary", _CASE | {"served": SHARE}):
        case_of(row, "ordinary").served = row["served"]
    for row in run.rows("auroc", _AUROC):
        case_of(row, "auroc").auroc.setdefault(row["score"], []).append(row["auroc"])
    for row in run.rows("training_loss", _LOSS):
        experiment_of(row).loss.setdefault(replace(Subject.of(row), epoch=None), []).append(row)
    for row in run.rows("prompts", _PROMPTS):
        experiment_of(row).prompts.append(row)
    if not run.path("power").exists() and any(case.auc for case in cases.values()):
        raise damaged(run.path("auc"), "it has no power.csv beside it")
    return list(experiments.values())


Key = TypeVar("Key")
Value = TypeVar("Value")


def grouped(pairs: Iterable[tuple[Key, Value]]) -> dict[Key, list[Value]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)


def _in_order_of(setting: str, cases: Sequence[Case]) -> list[Case]:
    by_value = {case.settings[setting]: case for case in cases if case.settings[setting] is not None}
    return [by_value[value] for value in sorted(by_value)]
