"""Responses from an endpoint, which can be asked again after a rejection."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from samemodel.auditing.result import Finding, Traffic, Verdict
from samemodel.auditing.scorers.protocol import Evidence, Scorer
from samemodel.auditing.sources.probes import (
    GREEDY_QUERIES,
    GREEDY_TOKENS,
    PROMPTS,
    REPEATS,
    seed_check,
    temperature_check,
)
from samemodel.auditing.sources.prompts import choose_prompts
from samemodel.auditing.sources.protocol import Source, Tally
from samemodel.auditing.spool import Spool
from samemodel.conversation import Conversation
from samemodel.errors import UserError
from samemodel.exchange import Exchange
from samemodel.inputs import tables
from samemodel.inputs.logs import Entry
from samemodel.inputs.sampling import shuffled
from samemodel.jobs.running import Runner
from samemodel.models.endpoint.access import Access
from samemodel.models.endpoint.optional import LOGPROBS
from samemodel.stats.hypothesis import TOKENS


class Endpoint(Source):
    def __init__(
        self,
        access: Access,
        prompts: tables.Source | None,
        column: str | None,
        asked: Exchange,
        n: int | None,
        choose_from: int | None = None,
    ):
        self.access, self._prompts, self._column, self.n = access, prompts, column, n
        self.name, self.asked, self.tally = access.endpoint("chat").title(), asked, Tally()
        self.earlier = defaultdict[str, set[str]](set)
        self._choose_from, self._checks, self._greedy = choose_from, Exchange(""), dict[str, str | None]()

    def check(self, runner: Runner) -> None:
        self.access.connect("chat", 0, runner.cache, runner.progress).client.check()

    def queries(self, scorer: Scorer) -> Iterator[Entry]:
        runner, probes = scorer.runner, PROMPTS * (REPEATS + 1) + GREEDY_QUERIES if scorer.weights else 0
        prompts = self.prompts(runner, scorer.api, lambda prompt: scorer.obstacle(Exchange(prompt)))
        if len(prompts) > runner.config.n:
            prompts = shuffled(scorer.most_telling(prompts), runner.config.seed)
        if probes:
            text = f"If the responses differ, up to {probes} more queries will check the server's settings."
            runner.progress(text, None)
        queries = self.begin(prompts, scorer.api, runner, spare=probes)
        if TOKENS in scorer.provides and scorer.api == "chat":
            self._model.client.optional |= LOGPROBS
        return (Entry(f"query {number}", query, {}) for number, query in enumerate(queries, start=1))

    def answer(self, queries: Spool) -> Spool:
        replies = self._model.sample([entry.exchange for entry in queries])
        return Spool(
            Entry(entry.place, reply, {"day": (reply.received or "")[:10], "provider": reply.provider or ""})
            for entry, reply in zip(queries, replies, strict=True)
        )

    def prompts(
        self, runner: Runner, api: str, obstacle: Callable[[str], str | None] = lambda _: None
    ) -> list[str]:
        rendered = self.access.endpoint(api).as_rendered if api == "chat" else str

        def passed_over(prompt: str) -> str | None:
            is_text = api == "chat" or Conversation.of(prompt).text is not None
            return obstacle(rendered(prompt)) if is_text else "with turns or tools, which need the chat API"

        prompts, self.tally.set_aside = choose_prompts(
            self._prompts, self._column, self.n, runner, passed_over, self._choose_from or runner.config.n
        )
        # In the order that the saved replies will be taken in.
        return shuffled(list(dict.fromkeys(map(rendered, prompts))), runner.config.seed)

    def begin(
        self,
        prompts: Sequence[str],
        api: str,
        runner: Runner,
        spare: int = 0,
        samples: int = 1,
        *,
        warns_of_reuse: bool = True,
    ) -> list[Exchange]:
        """The queries, once the budget is known to allow them."""
        config, temperature = runner.config, self.asked.temperature
        temperature = config.temperature if temperature is None else float(temperature)
        self.asked = replace(self.asked, temperature=temperature, max_tokens=config.max_new_tokens, api=api)
        queries = [replace(self.asked, prompt=x, sample=i) for x in prompts for i in range(samples)]
        self._model = self.access.connect(api, len(queries) + spare, runner.cache, runner.progress)
        self.journal, earlier = self._model.begin(queries), defaultdict[str, set[str]](set)
        for reply in self.journal.earlier():
            earlier[reply.prompt].update(filter(None, [reply.response]))
        self.earlier = earlier
        if warns_of_reuse and (reused := len(earlier.keys() & set(prompts))):
            seen = f"Warning: this endpoint has seen {reused} of these prompts. Another --seed draws others."
            runner.progress(seen, None)
        return queries

    def sample(self, queries: Sequence[Exchange]) -> list[Exchange]:
        return self._model.sample(queries)

    def probe(self, replies: Sequence[Exchange]) -> Exchange:
        if not self._checks.temperature_check:
            again = [replace(self.asked, prompt=reply.prompt, sample=1) for reply in replies[:PROMPTS]]
            greedy = self._try([replace(x, temperature=0.0, sample=i) for x in again for i in range(REPEATS)])
            self._checks = replace(
                self._checks,
                temperature_check=temperature_check(greedy),
                seed_check=seed_check(replies, self._try(again), greedy),
            )
        return self._checks

    def ask_greedily(self, replies: Sequence[Exchange]) -> list[Exchange]:
        new = [reply.prompt for reply in replies if reply.prompt not in self._greedy]
        asked = replace(self.asked, temperature=0.0, max_tokens=GREEDY_TOKENS, sample=REPEATS)
        for reply in self._try([replace(asked, prompt=x) for x in new[: GREEDY_QUERIES - len(self._greedy)]]):
            is_plain = not (reply.error or reply.reasoning or reply.tool_calls)
            self._greedy[reply.prompt] = reply.response if is_plain else None
        return [replace(reply, greedy_response=self._greedy.get(reply.prompt)) for reply in replies]

    def annotate(self, verdict: Verdict, evidence: Evidence) -> Verdict:
        """Its replies carry what the audit found of them, so that they give the same verdict from a file."""
        client, request, findings = (
            self._model.client,
            self._model.request([self.asked]),
            list(verdict.findings),
        )
        if verdict.rejects and (unset := sorted(client.unset(request) - {"presence_penalty"})):
            findings += [Finding("fields", f"The endpoint keeps its own default for {', '.join(unset)}.")]
        checks = {name: getattr(self._checks, name) for name in ("temperature_check", "seed_check")}
        replies = [
            replace(
                entry.exchange,
                error=error or entry.exchange.error,
                decoding=self.asked.decoding,  # and not one that a diagnosis named
                greedy_response=self._greedy.get(entry.exchange.prompt),
                **checks,
            )
            for entry, error in zip(evidence.entries, evidence.rows["error"], strict=True)
        ]
        return replace(verdict, findings=tuple(findings), traffic=self.traffic(), exchanges=tuple(replies))

    def traffic(self) -> Traffic:
        client = self._model.client
        body = self._model.request([self.asked]).body("", client.optional) if client.proven else {}
        fields = {name: value for name, value in body.items() if name not in ("prompt", "messages", "seed")}
        return Traffic(self.journal.collection, client.sent, dict(client.faults), fields)

    def finish(self, verdict: Verdict) -> None:
        """A collection stays unfinished while more replies could settle the verdict."""
        if verdict.verdict or verdict.rejects or "failed" not in verdict.missing:
            self.journal.finish()

    def _try(self, queries: Sequence[Exchange]) -> list[Exchange]:
        try:
            return self._model.sample(queries) if queries else []
        except UserError as error:
            self._model.progress(str(error), None)
            return []
