"""What a few repeated queries show of an endpoint's sampler."""

from collections import defaultdict
from collections.abc import Sequence

from samemodel.exchange import Exchange

PROMPTS, REPEATS = 3, 3
GREEDY_QUERIES, GREEDY_TOKENS = 20, 32  # that test the weights apart from the sampler


def temperature_check(greedy: Sequence[Exchange]) -> str:
    """From repeated queries at temperature 0. Rounding, or routing to two models, gives two texts at most."""
    texts = defaultdict(list)
    for reply in greedy:
        if not reply.error:
            texts[reply.prompt].append(_said(reply))
    variety = [len(set(group)) for group in texts.values() if len(group) == REPEATS]
    if not variety:
        return "unchecked"
    return "ignored" if variety.count(REPEATS) > len(variety) / 2 else "heeded"


def seed_check(
    first: Sequence[Exchange], again: Sequence[Exchange], greedy: Sequence[Exchange]
) -> str | None:
    """Whether prompts with many likely responses get their first one again, and not the greedy one."""
    repeated = {*map(_said, first)} & {_said(reply) for reply in again if not reply.error}
    return "fixed" if len(repeated - {*map(_said, greedy)}) >= 2 else None


def _said(reply: Exchange) -> tuple[str, str | None, str | None]:
    return reply.prompt, reply.reasoning, reply.response
