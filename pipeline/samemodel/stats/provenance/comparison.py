"""What every tester is given. Each part is worked out when a tester first asks for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from samemodel.stats.provenance.agreement import Agreement, Tally
from samemodel.stats.provenance.blend import Blend, Choices, Tops
from samemodel.stats.provenance.tokens import Codes, Indices


@dataclass(frozen=True)
class Answers:
    """All models' answers to one draw of `prompts`, which are places in `children` and in `tops`."""

    prompts: Indices
    agreement: Agreement
    children: Codes
    tops: Tops | None

    def among(self, kept: Indices) -> "Answers":
        """With only these known models."""
        return replace(self, agreement=self.agreement.among(kept), tops=self.tops and self.tops.among(kept))

    def blends(self, size: int) -> list[Blend]:
        """Each child's, on the first `size` prompts."""
        return [self._choices.fit(child) for child in self.children[:, self.prompts[:size]]]

    @cached_property
    def _choices(self) -> Choices:
        assert self.tops
        return self.tops.choices(self.prompts)


@dataclass(frozen=True)
class Comparison:
    """The first `size` prompts of each draw. Its parts are shaped (draws, children, ...)."""

    draws: Sequence[Answers]
    size: int

    @cached_property
    def tally(self) -> Tally:
        return Tally.stack([answers.agreement.tally(self.size) for answers in self.draws])

    @cached_property
    def blends(self) -> list[list[Blend]]:
        return [answers.blends(self.size) for answers in self.draws]
