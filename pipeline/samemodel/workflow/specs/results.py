"""The jobs that write a run's folder. They are done again whenever it is out of date."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

from samemodel.store.cache import Cache
from samemodel.store.spec import RunOutput, Spec, Value, ancestry, digest

Cells = tuple[tuple[str, str | int | float | bool | None], ...]


@dataclass(frozen=True, kw_only=True)
class Rows(Value):
    """An artifact's tables, with the columns that go before and after its own."""

    source: Spec
    labels: Cells
    settings: Cells = ()


@dataclass(frozen=True, kw_only=True)
class Tables(RunOutput):
    """One experiment's rows, which replace its earlier ones in the run's tables."""

    stage = "tables"

    experiment: str
    rows: tuple[Rows, ...]
    left_out: tuple[Cells, ...] = ()  # the labels of rows that cannot be made, with the cause
    keeps_pools: bool = False
    pins: str = field(default="{}", compare=False)  # JSON
    causes: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # of the artifacts left out
    description: str = field(compare=False)
    command: str = field(compare=False)
    config: str = field(compare=False)
    commit: str | None = field(compare=False)

    @property
    def fingerprint(self) -> str:
        return digest([*(rows.key for rows in self.rows), *self.left_out])

    def edition(self, cache: Cache) -> str:
        """Unlike the fingerprint, this changes when code is edited or an artifact is made again."""
        return digest([self.name, [(source.name, cache.stamp(source)) for source in self.inputs()]])

    def settled(self, cause: Callable[[Spec], str | None]) -> "Tables":
        settled = (replace(rows, source=rows.source.settled(cause)) for rows in self.rows)
        causes = [(rows, cause(rows.source)) for rows in settled]
        # A case's lesser rows, such as its counts of prompts, go with it and need no mention.
        lost = ((*rows.labels, ("cause", why)) for rows, why in causes if why and rows.settings)
        kept = tuple(rows for rows, why in causes if not why)
        costly = (spec for spec in ancestry(self.inputs()) if not spec.code_hash)
        failed = ((spec.name, why) for spec in costly if (why := cause(spec)))
        left_out = tuple(dict.fromkeys([*self.left_out, *lost]))
        return replace(self, rows=kept, left_out=left_out, causes=(*self.causes, *failed))

    @cached_property
    def pools(self) -> list[Spec]:
        """What its cheap jobs read, and the costly artifacts that have rows of their own."""
        found = [spec for spec in ancestry(self.inputs()) if spec.holds_prompts]
        for source in self.inputs():
            found += source.inputs() if source.code_hash else [source]
        return list({spec.name: spec for spec in found}.values())

    @property
    def has_results(self) -> bool:
        return any(rows.settings for rows in self.rows)

    def title(self) -> str:
        return self.experiment


@dataclass(frozen=True, kw_only=True)
class Figures(RunOutput):
    """The run's figures and report, from all of its tables."""

    stage = "figures"

    style: str  # JSON
