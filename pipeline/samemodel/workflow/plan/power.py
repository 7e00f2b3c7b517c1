"""Experiments that measure each test's power against a substitute."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from samemodel.config.schema import Config, ExperimentConfig, PoolConfig
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.plan.suspects import plan_suspect_scores, plan_suspects
from samemodel.jobs.specs.responses import Score
from samemodel.plugins.statistics import TestDefinition
from samemodel.report.palette import in_order
from samemodel.workflow.plan.code import with_code
from samemodel.workflow.plan.pools import PoolJobs, cases, plan_pool
from samemodel.workflow.specs.results import Rows
from samemodel.workflow.specs.trials import ScoreTokens, Trials


def plan(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Rows]:
    config = replace(config, tests=[*config.tests, *experiment.more_tests])
    tests = tuple(TestDefinition.find(name, config) for name in in_order(config.tests))
    for case, (swept, point) in product(cases(experiment, config, sources), _points(experiment, config)):
        _check_tests(point)
        pool = plan_pool(case, _pool_size(experiment.pool, point), point, sources)
        suspect_scores = None
        if "lr" in point.tests:
            if not (local := [each for each in pool.targets if isinstance(each, Score)]):
                raise UserError("A run has no lr test of an endpoint. Use samemodel audit --suspect.")
            suspects = plan_suspects(case.reference, point, sources)
            suspect_scores = plan_suspect_scores(suspects, pool.references, local, point)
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
                lr_permutations=point.lr.permutations if suspect_scores else Trials.lr_permutations,
            )
            design = {"routing": routing, "sweep": swept, "n": point.n, "m": point.m, "alpha": point.alpha}
            if suspect_scores:
                design |= {"suspects": " ".join(suspect_scores.names), "lr_references": point.lr.references}
            yield Rows(
                source=with_code(trials, *tests),
                labels=case.labels,
                settings=(*design.items(), ("rank", rank), *pool.settings),
            )
        if not swept:
            yield from pool.rows


def _token_scores(pool: PoolJobs) -> tuple[tuple[ScoreTokens, ...], ...]:
    """As many of the references stand for honest responses as the target has."""
    targets = [each.target if isinstance(each, Score) else each for each in pool.targets]
    count = pool.targets[0].target.count
    return tuple(
        tuple(
            ScoreTokens(responses=each, reference=reference, count=min(count, reference.count))
            for each, reference in zip(side, pool.references, strict=True)
        )
        for side in (pool.references, targets)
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
