"""Querying an endpoint from a command: its flags, its collection, and what is said before spending."""

import argparse
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from rich.console import Console

from samemodel.cli.steps import shown
from samemodel.errors import UserError
from samemodel.models.endpoint.request import REQUESTS_PER_QUERY, Endpoint, Request, base_of
from samemodel.store.cache import Cache
from samemodel.store.journal import Journal
from samemodel.store.replies import Reply

if TYPE_CHECKING:
    from samemodel.models.endpoint.client import Client

_RESUME_SECONDS = 86400


def add_endpoint_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the endpoint").add_argument
    add("--base-url", metavar="URL", help="an OpenAI-compatible API, such as https://api.example.com/v1")
    add("--api-key-env", metavar="NAME", help="the variable that holds the key; without it, none is sent")
    add("--extra", default="{}", metavar="JSON", help="more fields for each request; null leaves one out")
    add("--concurrency", type=int, default=4, metavar="N", help="requests at once (default: %(default)s)")
    add("--timeout", type=float, default=60, metavar="SECONDS", help="default: %(default)s")
    add("--retries", type=int, default=4, metavar="N", help="of each query (default: %(default)s)")
    add("--max-requests", type=int, metavar="N", help="the budget, with retries (default: 3 for each query)")
    add("--collection", metavar="NAME", help="keep the replies under this name, and use those that it has")


def endpoint_of(options: argparse.Namespace, api: str) -> Endpoint:
    extra = options.extra
    with suppress(ValueError):  # Endpoint says what is wrong with it.
        extra = json.dumps(json.loads(extra), sort_keys=True)
    return Endpoint(
        base_url=base_of(options.base_url),
        model=options.model,
        api=api,
        extra=extra,
        key_variable=options.api_key_env,
        concurrency=options.concurrency,
        timeout=options.timeout,
        retries=options.retries,
    )


def connect(endpoint: Endpoint, options: argparse.Namespace, queries: int) -> "Client":
    from samemodel.models.endpoint.client import Client  # openai takes a second to import

    if options.max_requests is not None and options.max_requests < 0:
        raise UserError(f"--max-requests must be 0 or more, not {options.max_requests}.")
    return Client(
        endpoint, REQUESTS_PER_QUERY * queries if options.max_requests is None else options.max_requests
    )


@dataclass(frozen=True)
class Collector:
    client: "Client"
    cache: Cache
    console: Console

    def journal(self, request: Request, name: str | None) -> Journal:
        """The named collection, or else one that was interrupted, or else a new one."""
        if name:
            return Journal.of(self.cache, request.key, name)
        journal = Journal.unfinished(self.cache, request.key)
        if not journal or not journal.path.exists():
            return Journal.of(self.cache, request.key, f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}")
        if time.time() - journal.path.stat().st_mtime > _RESUME_SECONDS:
            raise UserError(
                f"An unfinished collection from this endpoint is over a day old. Go on with --collection "
                f"{journal.collection}, or delete {journal.path.with_suffix('.open')} to start afresh."
            )
        return journal

    def gather(
        self, request: Request, prompts: Sequence[str], journal: Journal, count: int = 1
    ) -> list[Reply]:
        from samemodel.models.endpoint.collect import collect

        client, stored = self.client, journal.read()
        new = sum((prompt, sample) not in stored for prompt in prompts for sample in range(count))
        if kept := len(prompts) * count - new:
            self.console.print(f"{kept} replies are already in the collection {journal.collection}.")
        if new > client.budget - client.sent:
            raise UserError(f"{new} queries are needed, which is over the budget. Raise --max-requests.")
        title = (
            f"Sending {new} queries to {client.endpoint.title()}, with a token limit of {request.max_tokens}"
        )
        with shown(self.console, title if new else "Nothing needs to be sent") as progress:
            return collect(client, request, prompts, count, journal, progress)
