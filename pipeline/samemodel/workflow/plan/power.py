"""Experiments that measure each test's power against a substitute."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from samemodel.config.schema import Config, ExperimentConfig, PoolConfig
from samemodel.decoding import NEARLY_GREEDY
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.plan.suspects import as_scorer, for_near_ties, plan_suspect_scores, plan_suspects
from samemodel.jobs.plan.variants import Variant
from samemodel.jobs.specs.responses import Generate, Score
from samemodel.plugins.statistics import TestDefinition
from samemodel.report.palette import in_order
from samemodel.workflow.plan.code import with_code
from samemodel.workflow.plan.pools import PoolJobs, cases, plan_pool
from samemodel.workflow.specs.results import Rows
from samemodel.workflow.specs.trials import ScoreTies, ScoreTokens, Trials


def plan(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Rows]:
    config = replace(config, tests=[*config.tests, *experiment.more_tests])
    config = replace(config, lr=replace(config.lr, suspects=experiment.suspects or config.lr.suspects))
    tests = tuple(TestDefinition.find(name, config) for name in in_order(config.tests))
    for case, (swept, point) in product(cases(experiment, config, sources), _points(experiment, config)):
        _check_tests(point)
        pool = plan_pool(case, _pool_size(experiment.pool, point), point, sources)
        local, suspects = [target for target in pool.targets if isinstance(target, Score)], []
        if tested := sorted({"lr", "near_ties"} & set(point.tests)):
            if not local:
                raise UserError(
                    f"A run has no {tested[0]} test of an endpoint. Use samemodel audit --suspect."
                )
            suspects = plan_suspects(case.reference, point, sources)
        suspect_scores = (
            plan_suspect_scores(suspects, pool.references, local, point) if "lr" in point.tests else None
        )
        served, reference = case.variant, pool.references[0]
        is_alike = (served.model, served.temperature_factor, served.decoding) == (reference.model, 1, ())
        is_honest = served.use_generate and is_alike
        rank = _rank_formula(point, is_sweep=any(vars(experiment.sweep).values()))
        for routing in dict.fromkeys(experiment.routing):
            trials = Trials(
                references=pool.references,
                targets=pool.targets,
                n=point.n,
                m=point.m,
                alpha=point.alpha,
                q=tuple(sorted(set(point.q))),
                trials=point.trials,
                tests=tuple(test.name for test in tests),
                definitions=tests,
                rank=rank,
                routing=routing,
                mmd_samples=point.mmd.samples,
                permutations=point.mmd.permutations,
                calibrate=is_honest and swept not in ("n", "m", "alpha") and routing == experiment.routing[0],
                seed=point.seed,
                suspect_scores=suspect_scores,
                token_scores=_token_scores(pool) if "tokens" in point.tests else (),
                tie_scores=_tie_scores(local, suspects) if "near_ties" in point.tests else (),
                lr_permutations=point.lr.permutations if suspects else Trials.lr_permutations,
            )
            design = {"routing": routing, "sweep": swept, "n": point.n, "m": point.m, "alpha": point.alpha}
            design |= {"suspects": " ".join(suspect.name for suspect in suspects)} if suspects else {}
            design |= {"lr_references": point.lr.references} if suspect_scores else {}
            yield Rows(
                source=with_code(trials, *tests),
                labels=case.labels,
                settings=(*design.items(), ("rank", rank), *pool.settings),
            )
        if not swept:
            yield from pool.rows


def _token_scores(pool: PoolJobs) -> tuple[tuple[ScoreTokens, ...], ...]:
    """As many of the references stand for honest responses as the target has."""
    targets = [target.target if isinstance(target, Score) else target for target in pool.targets]
    count = pool.targets[0].target.count
    return tuple(
        tuple(
            ScoreTokens(responses=responses, reference=reference, count=min(count, reference.count))
            for responses, reference in zip(side, pool.references, strict=True)
        )
        for side in (pool.references, targets)
    )


def _tie_scores(
    targets: Sequence[Score], suspects: Sequence[Variant]
) -> tuple[tuple[tuple[ScoreTies, ...], ...], ...]:
    """Of one greedy response to each prompt, from either side. As in an audit, they are read in float32."""

    def greedy(block: Generate) -> Generate:
        return replace(block, temperature=NEARLY_GREEDY, count=1, is_reference=False)

    def scored(responses: Generate, reference: Generate, suspect: Variant) -> ScoreTies:
        reader = greedy(replace(reference, model=replace(reference.model, dtype="float32")))
        model = as_scorer(for_near_ties(suspect), reader.model)
        scores = ScoreTokens(responses=greedy(responses), reference=reader, count=1)
        return ScoreTies(scores=scores, suspect=replace(model, dtype="float32"), label=suspect.name)

    return tuple(
        (
            tuple(scored(block.reference, block.reference, suspect) for block in targets),
            tuple(scored(block.target, block.reference, suspect) for block in targets),
        )
        for suspect in suspects
    )


def _points(experiment: ExperimentConfig, config: Config) -> Iterator[tuple[str | None, Config]]:
    """The run's own settings, then each swept value, with the name of the setting that it changes."""
    yield None, config
    for key, values in vars(experiment.sweep).items():
        for value in sorted(set(values) - {getattr(config, key)}):
            yield key, replace(config, **{key: value})


def _check_tests(config: Config) -> None:
    if "mmd" in config.tests and config.n < (samples := config.mmd.samples):
        raise UserError(f"n={config.n} is less than MMD's {samples} queries a prompt. Lower mmd.samples.")
    for test in config.tests:
        if config.n < (samples := config.test_definitions[test].samples):
            raise UserError(f"n={config.n} is less than the {samples} `samples` a prompt of the test {test}.")
    if "near_ties" in config.tests and config.alpha * (config.lr.permutations + 1) < len(config.lr.suspects):
        raise UserError(f"near_ties can never reject at alpha={config.alpha}. Raise lr.permutations.")
    for test, permutations in ("mmd", config.mmd.permutations), ("lr", config.lr.permutations):
        if test in config.tests and config.alpha < 1 / (permutations + 1):
            raise UserError(
                f"With {permutations} permutations the {test} test can never reject at alpha={config.alpha}. "
                f"Raise {test}.permutations, or leave it out of the tests."
            )


def _pool_size(asked: PoolConfig, config: Config) -> PoolConfig:
    """Trials draw without replacement, and a trial's honest responses are never among its references."""
    repeats = max(
        config.mmd.samples if x == "mmd" else config.test_definitions[x].samples for x in config.tests
    )
    return PoolConfig(
        prompts=max(asked.prompts, config.n),
        responses=max(asked.responses, repeats),
        references=max(
            asked.references, config.m + repeats, (config.lr.references + 1) * ("lr" in config.tests)
        ),
    )


def _rank_formula(config: Config, *, is_sweep: bool) -> str:
    """The paper's formula accuses honest providers too often once n outgrows m."""
    return config.rank if config.n == config.m == 100 and not is_sweep else "exact"
