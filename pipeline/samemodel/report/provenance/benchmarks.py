"""The provenance tables, read into benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

from samemodel.report.run import Row, Run, distinct, grouped, where
from samemodel.report.tables import INTEGER, NUMBER, TEXT, damaged

METRICS = ("precision", "recall")
RATES = (
    "Recall is the share of children with a listed parent that are given it. False parents is the share "
    "that are given any parent when their own lineage is off the list, and siblings and strangers remain."
)

_LABELS = {"experiment": TEXT, "benchmark": TEXT}
_ACCURACY = {"tester": TEXT, "n_prompts": INTEGER, "k": INTEGER, "alpha": NUMBER, "draws": INTEGER} | {
    f"{metric}{end}": NUMBER.or_blank for metric in METRICS for end in ("", "_low", "_high")
}
_VERDICTS = (
    dict.fromkeys(["child", "origin", "outcome", "closest", "runner_up"], TEXT)
    | dict.fromkeys(["true_parent", "named_parent", "note"], TEXT.or_blank)
    | dict.fromkeys(["p_value", "similarity", "runner_up_similarity", "alpha"], NUMBER)
    | {"n_prompts": INTEGER, "pool_prompts": INTEGER}
)
_PAIRS = dict.fromkeys(["model_1", "model_2"], TEXT.or_blank) | {"k": INTEGER, "n_prompts": INTEGER}
_GROUP = {"family": TEXT, "origin": TEXT, "alpha": NUMBER, "with_parent": INTEGER}
_SIBLINGS = {"tester": TEXT, "n_prompts": INTEGER, "without_parent": INTEGER} | {
    f"{rate}{end}": NUMBER.or_blank for rate in ("recall", "false_parents") for end in ("", "_low", "_high")
}
_PAIRED = (
    dict.fromkeys(["paper_prompts", "paired_prompts"], INTEGER)
    | dict.fromkeys(["paper_recall", "paired_recall", "gain"], NUMBER)
    | dict.fromkeys(["gain_low", "gain_high", "paper_false_parents", "paired_false_parents"], NUMBER.or_blank)
)
_TABLES = {
    "accuracy": ("provenance", _ACCURACY | {"mean_queries": NUMBER}),
    "controls": ("provenance_controls", _ACCURACY | {"n_controls": INTEGER}),
    "sets": ("provenance_sets", _ACCURACY | {"prompt_set": INTEGER}),
    "pairs": ("provenance_pairs", _PAIRS | {"similarity": NUMBER}),
    "ranks": ("provenance_ranks", {"children": INTEGER, "first": NUMBER, "top_half": NUMBER}),
    "verdicts": ("provenance_verdicts", _VERDICTS),
    "similarity": ("provenance_similarity", {"child": TEXT, "model": TEXT, "similarity": NUMBER}),
    "siblings": ("provenance_siblings", _GROUP | _SIBLINGS),
    "paired": ("provenance_paired", _GROUP | _PAIRED),
    "left_out": ("provenance_left_out", dict.fromkeys(["model", "role", "cause"], TEXT)),
}


@dataclass(frozen=True)
class Benchmark:
    """One benchmark's rows of each table."""

    experiment: str
    name: str
    accuracy: list[Row]
    controls: list[Row]
    sets: list[Row]
    pairs: list[Row]
    ranks: list[Row]
    verdicts: list[Row]
    similarity: list[Row]
    siblings: list[Row]
    paired: list[Row]
    left_out: list[Row]

    @property
    def testers(self) -> list[str]:
        """Those that name any listed parent from all the prompts, the paper's first."""
        return [name for name in distinct(self.accuracy, "tester") if name not in ("known", "bai")]

    @property
    def alpha(self) -> float:
        return self.verdicts[0]["alpha"]

    @property
    def n_prompts(self) -> int:
        return self.verdicts[0]["n_prompts"]

    @property
    def known(self) -> list[str]:
        return distinct(self.similarity, "model")

    @property
    def short_names(self) -> dict[str, str]:
        """Each model's name without its owner or folder, wherever that keeps them apart."""
        tails = {
            model: model.rpartition("/")[2] for model in (*self.known, *distinct(self.verdicts, "child"))
        }
        taken = list(tails.values())
        return {model: tail if tail and taken.count(tail) == 1 else model for model, tail in tails.items()}

    def curve(self, tester: str, k: int = 1, alpha: float | None = None) -> list[Row]:
        """One setting's rows, by rising T."""
        rows = where(self.accuracy, tester=tester, k=k, alpha=alpha or self.alpha)
        return sorted(rows, key=lambda row: row["n_prompts"])


def read_experiments(run: Run) -> dict[str, list[Benchmark]]:
    tables = {field: run.rows(table, _LABELS | columns) for field, (table, columns) in _TABLES.items()}
    experiments: dict[str, list[Benchmark]] = {}
    for experiment, name in grouped(tables["accuracy"], *_LABELS):
        own = {field: where(rows, experiment=experiment, benchmark=name) for field, rows in tables.items()}
        benchmark = Benchmark(experiment, name, **own)
        if not (
            benchmark.verdicts
            and benchmark.similarity
            and where(benchmark.curve("paper"), n_prompts=benchmark.n_prompts)
        ):
            raise damaged(run.path("provenance"), f"the tables beside it lack rows of {name!r}")
        experiments.setdefault(experiment, []).append(benchmark)
    return experiments


def setting_of(benchmarks: Sequence[Benchmark]) -> str:
    return " ".join(
        f"{benchmark.name}: {len(benchmark.verdicts)} children "
        f"({sum(row['origin'] == 'made' for row in benchmark.verdicts)} made by the pipeline), "
        f"{len(benchmark.known)} known models, {len(benchmark.left_out)} left out, "
        f"a pool of {benchmark.verdicts[0]['pool_prompts']:,} prompts, α = {benchmark.alpha:g}."
        for benchmark in benchmarks
    )
