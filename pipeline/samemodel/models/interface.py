"""What the tests ask of a model. Reference, target, variant and suspect are roles that any model can play."""

from collections.abc import Sequence
from typing import Protocol

from samemodel.exchange import Exchange
from samemodel.stats.scores import ScoredTokens


class LanguageModel(Protocol):
    """The exchanges of one call have the same settings."""

    def sample(self, queries: Sequence[Exchange]) -> list[Exchange]:
        """Each query, with its reply."""

    def score(self, exchanges: Sequence[Exchange]) -> list[ScoredTokens]:
        """Each response's tokens under this model. Raises UserError if it cannot score a given text."""


def settings_of(exchanges: Sequence[Exchange]) -> tuple[float, int]:
    """The temperature and the token limit of one call."""
    ((temperature, max_tokens),) = {(exchange.temperature, exchange.max_tokens) for exchange in exchanges}
    assert temperature is not None
    return temperature, max_tokens or 0
