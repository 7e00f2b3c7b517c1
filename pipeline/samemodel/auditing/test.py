"""An audit's tests, each with its share of alpha. They are the ones that the trials measure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from samemodel.auditing.screen import Screened
from samemodel.auditing.verdict import Part, Share
from samemodel.config.schema import Config
from samemodel.errors import UserError
from samemodel.plugins.statistics import TestDefinition, load_scores
from samemodel.stats import pit
from samemodel.stats.hypothesis import Bonferroni, Bounds, Test
from samemodel.stats.lr import likeliest
from samemodel.stats.pool import Ratios
from samemodel.stats.scores import ScoreFunction
from samemodel.stats.sequential import Sequential
from samemodel.stats.share import estimate_share

DEFAULT = "pit"


@dataclass(frozen=True)
class Tests:
    chosen: Mapping[str, Test]  # they share alpha equally
    alpha: float
    seed: int
    scores: Mapping[str, ScoreFunction]
    ratios: Ratios | None = None
    fallback: Mapping[str, Test] | None = None  # for when no suspect can be tested

    @classmethod
    def choose(cls, name: str | None, config: Config) -> "Tests":
        """With suspects, the default keeps half of alpha for a substitute that nobody suspected."""
        if name == "mmd":
            raise UserError(
                "mmd compares several responses to each prompt, and an audit has one. "
                "It is for --reference-url."
            )
        if name == "lr" and not config.lr.suspects:
            raise UserError("--test lr needs a --suspect.")
        if name not in (None, "lr") and config.lr.suspects:
            raise UserError(f"--test {name} takes no --suspect. Leave --test out to run {DEFAULT} and lr.")
        names = [name] if name else [DEFAULT, *["lr"] * bool(config.lr.suspects)]
        found = {each: TestDefinition.find(each, config) for each in (*names, DEFAULT)}
        chosen, fallback = {each: found[each].load() for each in names}, {DEFAULT: found[DEFAULT].load()}
        return cls(chosen, config.alpha, config.seed, load_scores(found.values()), None, fallback)

    def between_endpoints(self, name: str | None, *, is_scored: bool) -> "Tests":
        """Another model may be more to a scorer's taste or less, so the one-sided test is of distance."""
        if name == "sequential":
            return replace(self, chosen={name: Sequential("distance")})
        if name not in (None, "mmd"):
            if not is_scored:
                raise UserError(f"--test {name} needs a --scorer.")
            return self
        ranks = {"rut": pit.uniformity} if is_scored and not name else {}
        return replace(self, chosen={**ranks, "mmd": pit.distance})

    def with_ratios(self, ratios: Ratios | None) -> "Tests":
        untestable = "lr" in self.chosen and not ratios
        return replace(self, ratios=ratios, chosen=(untestable and self.fallback) or self.chosen)

    def run(
        self, screened: Screened, ignored: NDArray[np.bool_] | bool = False
    ) -> tuple[Bounds, dict[str, Part]]:
        """The p-value, and each test's own. The responses to the `ignored` prompts count as missing."""
        test = Bonferroni.of({name: (each, 1 / len(self.chosen)) for name, each in self.chosen.items()})
        found = test.each(screened.observed(ignored, self.ratios), screened.seed(self.seed))
        return test.together(found), {
            name: Part(found[name].pvalue, share, found[name].pvalue / share <= self.alpha)
            for name, (_, share) in test.parts.items()
        }


def estimate(suspects: Sequence[str], ratios: Ratios | None, screened: Screened) -> Share | None:
    """The likeliest suspect's share. One reference a prompt shows no variance, so gives no interval."""
    known = ~screened.observed().missing
    if not ratios or not known.any() or ratios.nulls[0].shape[1] < 2:
        return None
    best = int(likeliest(target := ratios.target[known, 0]))
    found = estimate_share(target, ratios.nulls[0][known], ratios.own[known])
    return Share(suspects[best], *(each[best].item() for each in found))


def ruled_out(suspects: Sequence[str], ratios: Ratios | None, screened: Screened) -> dict[str, float]:
    """The upper end of each share's interval. The suspect may have given every response that is missing."""
    known = ~screened.observed().missing
    if not ratios or not known.any() or ratios.nulls[0].shape[1] < 2:
        return {}
    found = estimate_share(ratios.target[known, 0], ratios.nulls[0][known], ratios.own[known])
    return dict(zip(suspects, (1 - known.mean() * (1 - found.ci_high)).round(3).tolist(), strict=True))
