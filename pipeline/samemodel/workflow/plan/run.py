"""The plan of a run: its experiments' tables, its figures, and which jobs are still to do."""

import json
import shlex
import subprocess
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from samemodel import report
from samemodel.bundle import DATA, ROOT, locate
from samemodel.config.compose import compose, to_yaml
from samemodel.config.names import require_known
from samemodel.config.schema import Config, ExperimentConfig
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.specs.first_tokens import FirstTokens
from samemodel.store import left_out
from samemodel.store.cache import Cache
from samemodel.store.pools import Pools
from samemodel.store.pruning import delete, descendants
from samemodel.store.receipts import Receipt
from samemodel.store.record import read_record
from samemodel.store.spec import Spec, ancestry
from samemodel.workflow.plan import audits, hosted, power, provenance, providers, score_selection
from samemodel.workflow.plan.code import stage_source, with_code
from samemodel.workflow.specs.providers import Collect
from samemodel.workflow.specs.results import Figures, Rows, Tables

FAMILIES: dict[str, Callable[[ExperimentConfig, Config, Sources], Iterator[Rows]]] = {
    "power": power.plan,
    "score_selection": score_selection.plan,
    "provenance": provenance.plan,
    "providers": providers.plan,
    "hosted": hosted.plan,
    "audits": audits.plan,
}
_NEEDS_MODELS = (
    "Another model, variant, prompt set, seed, temperature or length needs the models, and so does adding "
    "the test lr, near_ties or tokens. For those, run without --from."
)


@dataclass(frozen=True)
class Plan:
    config: Config
    cache: Cache
    run_dir: Path
    tables: tuple[Tables, ...]
    figures: Figures
    problems: tuple[str, ...]  # what is missing; a real run goes on without it
    forced: Collection[str] = ()  # the stages to do again
    pools: Pools | None = None  # an earlier run's, in place of all work with models

    @cached_property
    def jobs(self) -> list[Spec]:
        """Every job of the run, inputs first."""
        return [*ancestry(self.tables), self.figures]

    @cached_property
    def pending(self) -> list[Spec]:
        """The jobs to do, inputs first. A finished artifact does not need what it was made from."""
        if self._is_published() and not self.forced:
            return []
        stale = set(self._stale)
        needed = ancestry(self.tables, skip=lambda spec: spec.name not in stale and self.has(spec))
        return [*needed, self.figures]

    def has(self, spec: Spec) -> bool:
        return self.cache.has(spec) or bool(self.pools and self.pools.has(spec))

    def require_pools(self, pools: Pools) -> None:
        """With --from, only cheap jobs may be left to do."""
        if pools.run_dir.resolve() == self.run_dir.resolve() and not self.config.overwrite:
            raise UserError(f"This would replace {self.config.from_run}. Add run=NAME, or overwrite=true.")
        pending = {spec.name for spec in self.pending}
        for tables in self.tables:
            if lacking := [spec for spec in tables.pools if spec.name in pending]:
                raise UserError(
                    f"{self.config.from_run} has the pools of {', '.join(pools.experiments)}. "
                    f"With these settings {tables.experiment} needs more: "
                    f"a model would have to run, for {lacking[-1].title()}.\n{_NEEDS_MODELS}"
                )

    @cached_property
    def _stale(self) -> list[str]:
        """The forced jobs, and what any run or audit made from them, but for replies that were paid for."""
        for rule in self.forced:
            require_known("rule of this run", rule, {"all", *(spec.stage for spec in self.jobs)})
        forced = [spec for spec in self.jobs if spec.stage in self.forced or "all" in self.forced]
        names = {spec.name for spec in forced}
        # A first_tokens job would copy its answers from any other artifact of the same model.
        for spec in (spec for spec in forced if isinstance(spec, FirstTokens)):
            names |= {path.parent.name for path in self.cache.artifacts.glob(f"*/{spec.model_key}.*")}
        return descendants(self.cache, names, self.jobs, spared=Collect.stage) if names else []

    def require_results(self) -> None:
        """After a run: what is gone or broken may be left out, but not everything."""
        settled = [tables.settled(partial(left_out.cause, self.cache)) for tables in self.tables]
        causes = [str(dict(labels)["cause"]) for tables in settled for labels in tables.left_out]
        if causes and not any(tables.has_results for tables in settled):
            raise UserError("\n".join(dict.fromkeys(causes)))

    def begin(self) -> None:
        """Make ready for a real run."""
        self.guard_committed_results()
        self.claim()
        if self.pools:
            self.pools.lend((spec for tables in self.tables for spec in tables.pools), self.cache)
        # What was made last goes first, so that even a kill leaves no old score to pair with new samples.
        for name in reversed(self._stale):
            delete(self.cache.artifacts / name)

    def claim(self) -> None:
        """Tell the cache what this run needs, so that `prune` keeps it."""
        receipt = Receipt(self.cache, self.run_dir)
        for tables in self.tables:
            receipt.claim(tables.experiment, tables.fingerprint, [spec.name for spec in ancestry([tables])])

    def guard_committed_results(self) -> None:
        published = read_record(self.run_dir)
        changed = [
            tables.experiment
            for tables in self.tables
            if tables.experiment in published
            and published[tables.experiment].fingerprint != tables.fingerprint
        ]
        if changed and not self.config.overwrite and _git(self.run_dir, "ls-files", "run.json"):
            raise UserError(
                f"{self.run_dir} holds committed results of {', '.join(changed)}, made with other settings "
                "or revisions. Add run=NAME to write elsewhere, or overwrite=true to replace them."
            )

    def _is_published(self) -> bool:
        published = {name: record.fingerprint for name, record in read_record(self.run_dir).items()}
        current = all(published.get(tables.experiment) == tables.fingerprint for tables in self.tables)
        editions = {tables.experiment: tables.edition(self.cache) for tables in self.tables}
        return current and Receipt(self.cache, self.run_dir).is_sealed(editions, self.figures.name)


def plan_run(
    overrides: Sequence[str], *, dry_run: bool = False, update: bool = False, forced: Collection[str] = ()
) -> Plan:
    """Compose the config and plan it. A dry run asks no hub and writes nothing."""
    config = compose(overrides)
    stage_source.cache_clear()
    cache_dir, run_dir = locate(config.cache_dir), Path.cwd() / "results" / config.run
    pools = Pools(locate(config.from_run)) if config.from_run else None
    cache = pools.cache_within(cache_dir) if pools else Cache(cache_dir)
    sources = Sources(
        cache,
        trust=config.trust,
        dry_run=dry_run or bool(pools),
        update=update,
        earlier=pools.pins if pools else None,
    )
    commit = (
        _git(ROOT, "describe", "--always", "--dirty", "--abbrev=40") if (ROOT / ".git").exists() else None
    )
    command, tables = shlex.join(["samemodel", "run", *overrides]), []
    for name, own, resolved in _configs(config, overrides):
        found = sources.for_experiment(own.models)
        rows = tuple({x.key: x for x in _rows(own.experiments[name], own, found)}.values())
        # Responses quote their prompts, so a pool is as private as they are.
        keeps_pools = own.keep_pools == "all" or (own.keep_pools == "bundled" and found.pins.is_bundled)
        planned = Tables(
            run_dir=str(run_dir),
            experiment=name,
            rows=rows,
            keeps_pools=keeps_pools,
            pins=json.dumps(asdict(found.pins)),
            description=own.experiments[name].description,
            command=command,
            config=resolved,
            commit=commit,
        )
        tables.append(planned.settled(sources.refusal) if sources.refused or pools else planned)
    can_go_on = set(sources.problems) <= set(sources.refused.values()) and any(x.has_results for x in tables)
    if not (dry_run or can_go_on):
        sources.raise_problems()
    figures = Figures(run_dir=str(run_dir), style=json.dumps(asdict(config.style)))
    read = [*Path(report.__file__).parent.glob("templates/*"), *DATA.glob("published/*")]
    figures, problems = with_code(figures, files=read), tuple(dict.fromkeys(sources.problems))
    plan = Plan(config, cache, run_dir, tuple(map(with_code, tables)), figures, problems, forced, pools)
    if pools:
        plan.require_pools(pools)
    return plan


def _configs(config: Config, overrides: Sequence[str]) -> Iterator[tuple[str, Config, str]]:
    """Each experiment's config, also as YAML. An earlier run may have given each of them other settings."""
    own, resolved = config, to_yaml(config)
    for name in config.experiment:
        if config.from_run and len(config.experiment) > 1:
            own = compose([*overrides, f"experiment={name}"])
            resolved = to_yaml(own)
        yield name, own, resolved


def _rows(experiment: ExperimentConfig, config: Config, sources: Sources) -> Iterator[Rows]:
    require_known("family of experiments", experiment.family, FAMILIES)
    for seed in dict.fromkeys(config.seeds or [config.seed]):
        for rows in FAMILIES[experiment.family](experiment, replace(config, seed=seed), sources):
            yield replace(rows, labels=(*rows.labels, ("seed", seed))) if config.seeds else rows


def _git(folder: Path, *arguments: str) -> str | None:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return None
    return done.stdout.strip() or None
