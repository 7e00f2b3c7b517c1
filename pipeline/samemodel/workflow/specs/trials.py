"""Monte Carlo trials on scored responses."""

from dataclasses import dataclass, field, replace

from samemodel.jobs.specs.models import Model
from samemodel.jobs.specs.responses import Generate, Score
from samemodel.jobs.specs.suspects import SuspectScores
from samemodel.plugins.statistics import ScoreDefinition, TestDefinition
from samemodel.store.spec import Spec
from samemodel.workflow.specs.providers import ScoreReplies


@dataclass(frozen=True, kw_only=True)
class ScoreTokens(Spec):
    """The score that the test of tokens gives each prompt's first `count` responses, as an audit does."""

    stage = "score_tokens"

    responses: Generate | ScoreReplies
    reference: Generate
    count: int

    def title(self) -> str:
        return self.responses.title()

    def weight_bytes(self) -> float:
        return self.reference.weight_bytes()

    def loads(self) -> str:
        return self.reference.loads()

    def flops(self) -> float:
        return self.count * replace(self.reference, count=1).flops()


@dataclass(frozen=True, kw_only=True)
class ScoreTies(Spec):
    """How far the flips in some greedy responses lean toward one suspect."""

    stage = "score_ties"

    scores: ScoreTokens
    suspect: Model
    label: str = field(compare=False)

    def title(self) -> str:
        return f"{self.scores.title()}, under {self.label}"

    def weight_bytes(self) -> float:
        return self.suspect.weight_bytes()

    def loads(self) -> str:
        return self.suspect.loaded

    def flops(self) -> float:
        return self.scores.flops()


@dataclass(frozen=True, kw_only=True)
class _OnPool(Spec):
    references: tuple[Generate, ...]  # a block each
    targets: tuple[Score | ScoreReplies, ...]
    trials: int
    seed: int

    def title(self) -> str:
        return self.targets[0].target.label


@dataclass(frozen=True, kw_only=True)
class Trials(_OnPool):
    """The power of each test at each q."""

    stage = "trials"

    n: int
    m: int
    alpha: float
    q: tuple[float, ...]
    tests: tuple[str, ...]
    definitions: tuple[TestDefinition, ...] = field(compare=False)  # they enter by `code_hash`
    rank: str
    routing: str
    mmd_samples: int
    permutations: int
    calibrate: bool = False  # the target is honest, so its ranks must be uniform
    suspect_scores: SuspectScores | None = None
    lr_permutations: int = 500
    token_scores: tuple[tuple[ScoreTokens, ...], ...] = ()  # the references' blocks, and the target's
    tie_scores: tuple[tuple[tuple[ScoreTies, ...], ...], ...] = ()  # likewise, for each suspect


@dataclass(frozen=True, kw_only=True)
class CompareScores(_OnPool):
    """How well each score tells the target's responses from the reference's."""

    stage = "compare_scores"

    prompts: int
    responses: int
    scores: tuple[ScoreDefinition, ...] = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class ProviderTrials(Trials):
    """How often each test rejects a target that answers every query itself."""

    stage = "provider_trials"
