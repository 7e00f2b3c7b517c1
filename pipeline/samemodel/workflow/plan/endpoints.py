"""The queries that give a pool an endpoint's responses. Planning sends nothing."""

import logging

from samemodel.config.schema import Config, EndpointConfig
from samemodel.errors import UserError
from samemodel.jobs.plan.sources import Sources
from samemodel.jobs.specs.responses import Generate
from samemodel.models.endpoint.access import Access
from samemodel.models.endpoint.request import REQUESTS_PER_QUERY, Endpoint, Request
from samemodel.store.journal import Journal
from samemodel.workflow.specs.providers import Collect

log = logging.getLogger(__name__)


def plan_collect(name: str, first: Generate, count: int, config: Config, sources: Sources) -> Collect:
    entry = config.endpoints[name]
    queries = first.block.sample.count * count
    request = Request(
        endpoint=_endpoint(name, entry), temperature=config.temperature, max_tokens=config.max_new_tokens
    )
    journal = Journal.of(sources.cache, request.key, config.collection)
    seeds = len(set(config.seeds)) or 1  # They share the limit, and the replies to any prompt in common.
    collect = Collect(
        request=request,
        collection=config.collection,
        prompts=first.block.sample,
        count=count,
        after=first,
        budget=REQUESTS_PER_QUERY * queries if entry.max_requests is None else entry.max_requests // seeds,
        label=name,
    )
    sources.pins.is_bundled = False
    if not (sources.earlier or sources.cache.has(collect)):
        kept = f", less those among the {stored:,} that are kept" if (stored := len(journal.read())) else ""
        who = f"With seed {config.seed}, {name}" if config.seeds else name
        log.warning("%s needs %s queries to %s%s.", who, f"{queries:,}", request.endpoint.title(), kept)
        try:
            request.endpoint.api_key()
        except UserError as error:
            sources.problems.append(str(error))
    return collect


def _endpoint(name: str, entry: EndpointConfig) -> Endpoint:
    limits = entry.concurrency, entry.timeout, entry.retries
    access = Access(entry.base_url, entry.model, entry.key_variable, entry.extra, *limits)
    try:
        if (endpoint := access.endpoint(entry.api)).as_rendered("?") != "?":
            raise UserError("Its extra fields change the prompt, which only `samemodel audit` can follow.")
        return endpoint
    except UserError as error:
        raise UserError(f"The endpoint {name}: {error}") from None
