"""A benchmark's models by name, with their first tokens, and the questions that are put to a tester."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from samemodel.stats.provenance.blend import Tops
from samemodel.stats.provenance.kinship import Kinship, Sketch
from samemodel.stats.provenance.outcomes import UNLISTED
from samemodel.stats.provenance.tokens import Indices, Top, encode
from samemodel.stats.provenance.trials import FirstTokenPool
from samemodel.stats.provenance.verdicts import NO_PARENT
from samemodel.workflow.specs.provenance import Child, Family

OTHER = "other"  # the family of a model that is in none


@dataclass(frozen=True)
class Benchmark:
    pool: FirstTokenPool
    known: Sequence[str]  # the parents, then the controls
    children: Sequence[Child]
    truth: Indices
    kinships: Mapping[str, Kinship] = field(default_factory=dict)  # of every model, if weights are at hand

    @classmethod
    def of(
        cls,
        tokens: Callable[[str], Iterable[Hashable]],
        parents: Sequence[str],
        controls: Sequence[str],
        children: Sequence[Child],
        tops: Callable[[str], Sequence[Top]] | None = None,
    ) -> "Benchmark":
        known = list(dict.fromkeys([*parents, *controls]))
        numbers: dict[Hashable, int] = {}
        codes = encode(map(tokens, [*known, *(child.name for child in children)]), numbers)
        answers = {None: NO_PARENT} | {name: index for index, name in enumerate(parents)}
        truth = np.array([answers.get(child.parent, UNLISTED) for child in children])
        likeliest = Tops.of(list(map(tops, known)), numbers) if tops else None
        pool = FirstTokenPool(codes[len(known) :], codes[: len(known)], len(parents), likeliest)
        return cls(pool, known, children, truth)

    def with_weights(self, sketches: Mapping[str, Sketch]) -> "Benchmark":
        known = [sketches[name] for name in self.known]
        return replace(self, kinships={name: Kinship.of(sketch, known) for name, sketch in sketches.items()})

    def codes(self, model: str) -> NDArray:
        """The first tokens of a known model or a child."""
        if model in self.known:
            return self.pool.known[self.known.index(model)]
        return self.pool.children[[child.name for child in self.children].index(model)]


@dataclass(frozen=True)
class Case:
    """One model to be traced."""

    model: str
    parent: str | None  # None if naming any model is wrong
    hidden: frozenset[str]  # the known models that are taken off the list
    family: str
    origin: str


def cases(benchmark: Benchmark, families: Sequence[Family]) -> list[Case]:
    """Every child as listed; again without its parent's lineage; and each known member without its own."""
    family = {model: family.name for family in families for lineage in family.lineages for model in lineage}
    lineages = {model: lineage for family in families for lineage in family.lineages for model in lineage}

    def orphan(model: str, root: str, origin: str) -> Case:
        hidden = frozenset(lineages.get(root, [root])).intersection(benchmark.known)
        return Case(model, None, hidden, family.get(root, OTHER), origin)

    found = [orphan(model, model, "real") for model in benchmark.known if model in family]
    for child, truth in zip(benchmark.children, benchmark.truth, strict=True):
        root = child.parent or child.name
        if truth >= 0:
            found.append(Case(child.name, root, frozenset(), family.get(root, OTHER), child.origin))
        found.append(orphan(child.name, root, child.origin))
    # A lone model is never named, which would count in every tester's favour.
    return [case for case in found if len(benchmark.known) - len(case.hidden) >= 2]
