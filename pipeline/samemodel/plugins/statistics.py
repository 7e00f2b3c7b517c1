"""From the files in conf/test and conf/score to tests and scores that run."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real

from samemodel.config.names import require_known
from samemodel.config.schema import Config
from samemodel.errors import UserError
from samemodel.plugins.plugin import Plugin
from samemodel.stats.hypothesis import Bonferroni, FunctionTest, ScoreTest, Test
from samemodel.stats.scores import ScoredTokens, ScoreFunction
from samemodel.stats.text_test import TextTest
from samemodel.store.spec import Value


@dataclass(frozen=True, kw_only=True)
class ScoreDefinition(Value):
    name: str
    plugin: Plugin

    @classmethod
    def find(cls, name: str, config: Config) -> "ScoreDefinition":
        require_known("score", name, config.score_definitions)
        return cls(
            name=name, plugin=Plugin.find("score", name, config.score_definitions[name]._target_, config)
        )

    def load(self) -> ScoreFunction:
        return self.plugin.function if self.plugin.is_ours else partial(_checked_score, self.plugin)


@dataclass(frozen=True, kw_only=True)
class TestDefinition(Value):
    name: str
    score: ScoreDefinition
    plugin: Plugin | None = None
    parts: tuple[tuple["TestDefinition", float], ...] = ()
    takes_texts: bool = False
    samples: int = 1

    @classmethod
    def find(cls, name: str, config: Config, within: Sequence[str] = ()) -> "TestDefinition":
        require_known("test", name, config.test_definitions)
        entry = config.test_definitions[name]
        if bool(entry._target_) == bool(entry.parts):
            raise UserError(f"The test {name} needs either a _target_ or parts.")
        takes_texts = entry.takes == "texts"
        if (takes_texts and entry.parts) or (entry.samples > 1 and not takes_texts):
            raise UserError(f"The test {name}: `takes: texts` needs a _target_, and `samples` needs both.")
        if name in within or (
            within and (takes_texts or name in ("lr", "mmd", "near_ties", "sequential", "tokens"))
        ):
            raise UserError(f"The test {name} cannot be one of the parts of {within[-1]}.")
        if entry.parts and not (min(entry.parts.values()) > 0 and math.fsum(entry.parts.values()) <= 1):
            raise UserError(f"The parts of the test {name} need shares above 0 that sum to 1 at most.")
        return cls(
            name=name,
            score=ScoreDefinition.find(entry.score, config),
            plugin=Plugin.find("test", name, entry._target_, config) if entry._target_ else None,
            parts=tuple((cls.find(part, config, [*within, name]), x) for part, x in entry.parts.items()),
            takes_texts=takes_texts,
            samples=entry.samples,
        )

    def load(self) -> Test:
        if not self.plugin:
            return Bonferroni.of({part.name: (part.load(), share) for part, share in self.parts})
        if isinstance(test := self.plugin.function, Test):
            return replace(test, score=self.score.name) if isinstance(test, ScoreTest) else test
        function = partial(_checked_pvalue, self.plugin)
        if self.takes_texts:
            return TextTest(function, self.samples)
        return FunctionTest(self.score.name, function=function)


def load_scores(tests: Iterable[TestDefinition]) -> dict[str, ScoreFunction]:
    """The scores that these tests use."""
    scores: dict[str, ScoreFunction] = {}
    for test in tests:
        scores |= {test.score.name: test.score.load()} | load_scores(part for part, _ in test.parts)
    return scores


def _checked_pvalue(plugin: Plugin, *arguments: object) -> float:
    result = plugin(*arguments)
    pvalue = getattr(result, "pvalue", result)  # as scipy's tests return it
    if isinstance(pvalue, bool) or not (isinstance(pvalue, Real) and 0 <= float(pvalue) <= 1):
        raise plugin.error(f"returned {pvalue!r:.60}, where a p-value from 0 to 1 is needed")
    return float(pvalue)


def _checked_score(plugin: Plugin, response: ScoredTokens) -> float:
    score = plugin(ScoredTokens(*(column.copy() for column in vars(response).values())))
    if not (isinstance(score, Real) and math.isfinite(score)):
        raise plugin.error(f"returned {score!r:.60} for {len(response.tokens)} tokens, and not a number")
    return float(score)
