"""An endpoint as the child. The known models continue raw text, so it is asked for completions too."""

from collections import Counter
from collections.abc import Sequence

from samemodel.errors import UserError
from samemodel.exchange import ERRORS, Exchange
from samemodel.models.endpoint.remote import RemoteModel

_FIRST_QUERIES = 8  # sent ahead of the rest, so that an endpoint which cannot be traced costs little
_MOST_MISSING = 0.05


def first_tokens(child: RemoteModel, prompts: Sequence[str]) -> list[str | None]:
    """None where the endpoint gave no response."""
    queries = [Exchange(prompt, temperature=0.0, max_tokens=1) for prompt in prompts]
    journal = child.begin(queries)
    for asked in queries[:_FIRST_QUERIES], queries:
        _require_single_tokens(replies := child.sample(asked))
    tokens = [*map(_token, replies)]
    missing = Counter(reply.error for reply, token in zip(replies, tokens, strict=True) if token is None)
    if missing.total() > _MOST_MISSING * len(prompts):
        causes = "; ".join(f"{count} {ERRORS[str(name)]}" for name, count in missing.items())
        raise UserError(
            f"Too many of the {len(prompts)} queries have no response to name a parent: {causes}. "
            "The same command tries the failed ones again."
        )
    journal.finish()
    return tokens


def _token(reply: Exchange) -> str | None:
    """A token may be whitespace alone, which a longer response would count as blank."""
    return reply.response.strip() if reply.response is not None and reply.error in (None, "blank") else None


def _require_single_tokens(replies: Sequence[Exchange]) -> None:
    longer = sum(
        (reply.completion_tokens or 0) > 1 or len((reply.response or "").split()) > 1 for reply in replies
    )
    if longer > len(replies) / 2:
        raise UserError(
            "The endpoint ignores max_tokens = 1, so its first token cannot be told from the rest. "
            "If it has another name for that field, give it with --extra."
        )
