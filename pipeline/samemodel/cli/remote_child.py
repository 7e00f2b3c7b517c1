"""An endpoint as the child of `samemodel trace`."""

from argparse import Namespace
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from rich.console import Console

from samemodel.cli.querying import Collector, connect, endpoint_of
from samemodel.errors import UserError
from samemodel.models.endpoint.request import Request
from samemodel.store.cache import Cache
from samemodel.store.replies import ERRORS, Reply

_FIRST_QUERIES = 8  # sent ahead of the rest, so that an endpoint which cannot be traced costs little
_MOST_MISSING = 0.05


@dataclass(frozen=True)
class RemoteChild:
    collector: Collector
    collection: str | None

    @classmethod
    def connect(cls, options: Namespace, queries: int, cache: Cache, console: Console) -> "RemoteChild":
        """The known models continue raw text, so the child is asked through the completions API too."""
        client = connect(endpoint_of(options, "completions"), options, queries)
        client.check()
        return cls(Collector(client, cache, console), options.collection)

    def first_tokens(self, prompts: Sequence[str]) -> list[str | None]:
        """None where the endpoint gave no response."""
        request = Request(endpoint=self.collector.client.endpoint, temperature=0.0, max_tokens=1)
        journal = self.collector.journal(request, self.collection)
        journal.begin()
        for asked in prompts[:_FIRST_QUERIES], prompts:
            replies = self.collector.gather(request, asked, journal)
            _require_single_tokens(replies)
        tokens = [*map(_token, replies)]
        missing = Counter(each.error for each, token in zip(replies, tokens, strict=True) if token is None)
        if missing.total() > _MOST_MISSING * len(prompts):
            causes = "; ".join(f"{count} {ERRORS[str(name)]}" for name, count in missing.items())
            raise UserError(
                f"Too many of the {len(prompts)} queries have no response to name a parent: {causes}. "
                "The same command tries the failed ones again."
            )
        journal.finish()
        return tokens


def _token(reply: Reply) -> str | None:
    """A token may be whitespace alone, which a longer response would count as blank."""
    return reply.response.strip() if reply.response is not None and reply.error in (None, "blank") else None


def _require_single_tokens(replies: Sequence[Reply]) -> None:
    longer = sum(
        (reply.completion_tokens or 0) > 1 or len((reply.response or "").split()) > 1 for reply in replies
    )
    if longer > len(replies) / 2:
        raise UserError(
            "The endpoint ignores max_tokens = 1, so its first token cannot be told from the rest. "
            "If it has another name for that field, give it with --extra."
        )
