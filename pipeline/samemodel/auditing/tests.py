"""An audit's tests, each with its share of alpha. They are the ones that the trials measure."""

from collections.abc import Mapping, Set
from dataclasses import dataclass

from samemodel.config.schema import Config
from samemodel.errors import UserError
from samemodel.plugins.statistics import TestDefinition, load_scores
from samemodel.stats import near_ties, pit
from samemodel.stats.comparison import Wording
from samemodel.stats.hypothesis import REFERENCES, REPLIES, SUSPECTS, TOKENS, Bonferroni, Test
from samemodel.stats.observed import Observed
from samemodel.stats.scores import ScoreFunction
from samemodel.stats.sequential import Sequential
from samemodel.stats.tokens import KINDS, Tokens

_WAY_TO = {REFERENCES: "--scorer", REPLIES: "--reference-url", SUSPECTS: "--suspect", TOKENS: "--reference"}

Parts = Mapping[str, tuple[Test, float]]  # by name, each with its share of alpha


class _SequentialDistance(Sequential):
    needs = REPLIES


@dataclass(frozen=True)
class Tests:
    name: str
    parts: Parts
    fallback: Parts  # for when none of them applies, as when no suspect can be tested
    scores: Mapping[str, ScoreFunction]
    alpha: float
    seed: int

    @classmethod
    def choose(
        cls, name: str, config: Config, *, is_trusted: bool = False, sees_ties: bool = False
    ) -> "Tests":
        """A suspect takes a share of alpha, and leaves the rest for a substitute that nobody suspected."""
        suspects, definitions = config.lr.suspects, [TestDefinition.find("pit", config)]
        chosen: dict[str, Test]
        leaning = {f"{near_ties.NAME}: {x}": near_ties.NearTies(x) for x in suspects if sees_ties}
        if name == near_ties.NAME:
            if not leaning:
                raise UserError(f"--test {name} needs --suspect, --temperature 0 and a --dtype of float32.")
            chosen = {**leaning}
        elif name == "tokens":
            kinds = [*KINDS, *(f"logprobs: {suspect}" for suspect in dict.fromkeys(suspects))]
            chosen = {**{kind: Tokens(kind) for kind in kinds}, **leaning}
        elif name in ("wording", "mmd"):
            chosen = {name: Wording() if name == "wording" else pit.distance}
        elif name == "sequential" and is_trusted:
            # Another model may be more to a scorer's taste or less, so the one-sided bets are on distance.
            chosen = {name: _SequentialDistance("distance")}
        else:
            definitions += [TestDefinition.find(x, config) for x in (name, *["lr"] * bool(suspects))]
            chosen = {definition.name: definition.load() for definition in definitions[1:]}
        parts = Bonferroni.of({key: (test, 1 / len(chosen)) for key, test in chosen.items()}).parts
        fallback = pit.pit.parts if name == "lr" else {}
        return cls(name, parts, fallback, load_scores(definitions), config.alpha, config.seed)

    @property
    def needs(self) -> set[str]:
        return {test.needs for test, _ in self.parts.values()}

    @property
    def has_near_ties(self) -> bool:
        return any(isinstance(test, near_ties.NearTies) for test, _ in self.parts.values())

    def require(self, provides: Set[str]) -> None:
        for need in sorted(self.needs - provides):
            raise UserError(f"--test {self.name} needs {need}, which this audit lacks. Give {_WAY_TO[need]}.")

    def that_apply(self, observed: Observed) -> Parts:
        """Those that have rows to test share the alpha of those that have none."""
        for parts in self.parts, self.fallback:
            if found := {name: part for name, part in parts.items() if part[0].rows(observed).any()}:
                scale = sum(share for _, share in parts.values()) / sum(share for _, share in found.values())
                return {name: (test, share * scale) for name, (test, share) in found.items()}
        return {}
