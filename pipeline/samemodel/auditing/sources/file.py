"""Responses that the user already has. The file is read once, so it may be rotated meanwhile."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import replace
from typing import Any

from samemodel.auditing.result import Finding, Verdict
from samemodel.auditing.scorers.protocol import Evidence, Scorer
from samemodel.auditing.sources.protocol import Source, Tally
from samemodel.auditing.spool import Spool
from samemodel.conversation import Conversation
from samemodel.errors import UserError
from samemodel.exchange import SETTINGS, Exchange
from samemodel.inputs.logs import Entry, Log, Skipped
from samemodel.inputs.selecting import require_one
from samemodel.jobs.running import Runner
from samemodel.report.call import flag
from samemodel.store.spec import digest

SAME_SEED = "with the same seed as an earlier row, and so not independent of it"
SAME_CALL = "that repeat an earlier row's id and response"
RETRIED = "that failed, and were answered when they were sent again"
_TOKENS, _MOST_TOKENS = 30, 256  # what is compared of longer responses; the most that a file's limit sets


class File(Source):
    def __init__(self, log: Log, flags: Exchange, n: int | None = None, *, one_model: bool = True):
        """A flag stands for what a row leaves out."""
        self.name, self.n, self.tally, self._flags = log.name, n, Tally(), flags
        self.earlier: Mapping[str, Set[str]] = {}
        self._recorded = defaultdict[str, Counter[Any]](Counter)
        self._entries = Spool(self._counted(self._independent(log)))
        if one_model:
            require_one(self.name, "endpoint", self._values("endpoint"))
            require_one(self.name, "model", self._values("model"))
        for name in "temperature", "system_prompt", "template_date", *flags.stated:
            self._require_same(name)
        shared = {name: self._usual(name) for name in ("temperature", "api", "system_prompt", "max_tokens")}
        self.asked = replace(flags, **shared, model=next(iter(self._values("model")), None))

    def check(self, runner: Runner) -> None:
        pass

    def queries(self, scorer: Scorer | None = None) -> Iterator[Entry]:
        """A system prompt that all the rows have is a setting of the audit, as --system-prompt is."""
        flags, is_shared = self._flags, self._shared_system_prompt() is not None
        for entry in self._entries:
            reply, chat = entry.exchange, Conversation.of(entry.exchange.prompt)
            if is_shared and not reply.system_prompt:
                reply = replace(reply, prompt=replace(chat, messages=chat.messages[1:]).prompt)
            settings: dict[str, Any] = {
                "temperature": flags.temperature if reply.temperature is None else reply.temperature,
                "template_date": reply.template_date or flags.template_date,
                "decoding": replace(flags.decoding, **_stated(reply)),
                "stated": reply.stated | flags.stated,
            }
            yield replace(entry, exchange=replace(reply, **settings, system_prompt=self.asked.system_prompt))

    def answer(self, queries: Spool) -> Spool:
        return queries

    def probe(self, replies: Sequence[Exchange]) -> Exchange:
        """A file can be asked nothing, but one that an audit saved has what its probes showed."""
        return self._entries[0].exchange

    def annotate(self, verdict: Verdict, evidence: Evidence) -> Verdict:
        if verdict.verdict != "different" or verdict.settings.trusted or self.probe([]).temperature_check:
            return verdict
        text = (
            "A file cannot show all that was sent. If it leaves out a system prompt, or a constraint such "
            "as a JSON schema, that would give this result too."
        )
        return replace(verdict, findings=(*verdict.findings, Finding("temperature_unchecked", text)))

    def finish(self, verdict: Verdict) -> None:
        pass

    def _independent(self, log: Log) -> Iterator[Entry]:
        """Each call once. A failure counts only if no retry followed it, so the failures come last."""
        calls, seeds, failures = set[str](), set[int](), defaultdict[str, list[Entry]](list)
        for entry in log:
            if isinstance(entry, Skipped):
                self.tally.leave_out(entry.reason, entry.error, by_reply=entry.by_reply)
                continue
            reply, prompt = entry.exchange, digest(entry.exchange.prompt)
            if reply.error == "failed":
                failures[prompt].append(entry)
                continue
            if retried := failures.pop(prompt, None):
                self.tally.set_aside[RETRIED] += len(retried)
            if reply.stamp and not reply.error and f"{prompt}{reply.stamp}" in calls:
                self.tally.set_aside[SAME_CALL] += 1
            elif reply.seed in seeds and reply.temperature != 0:
                self.tally.leave_out(SAME_SEED)
            else:
                calls.update([f"{prompt}{reply.stamp}"] if reply.stamp else [])
                seeds.update([] if reply.seed is None else [reply.seed])
                yield entry
        for entries in failures.values():
            yield from entries

    def _counted(self, entries: Iterator[Entry]) -> Iterator[Entry]:
        for entry in entries:
            reply = entry.exchange
            values = {name: getattr(reply, name) for name in SETTINGS}
            values |= {name: _stated(reply).get(name) for name in self._flags.stated}
            values["system_prompt"] = reply.system_prompt or _opening_system_prompt(reply)
            if reply.error != "failed":  # A failed request may name another, such as its router.
                values |= {"endpoint": reply.endpoint} if reply.endpoint else {"model": reply.model}
            for name, value in values.items():
                # Two system prompts tell as much as a million.
                if name != "system_prompt" or len(self._recorded[name]) < 2:
                    self._recorded[name][value] += 1
            if reply.system_prompt and len(self._recorded["system_prompt"]) > 1:
                raise UserError(f"The rows of {self.name} differ in system_prompt. Pick some with --where.")
            yield entry

    def _values(self, name: str) -> Counter[Any]:
        return Counter({value: count for value, count in self._recorded[name].items() if value is not None})

    def _shared_system_prompt(self) -> str | None:
        found = self._recorded["system_prompt"]
        return next(iter(found)) if len(found) == 1 else None

    def _usual(self, name: str) -> Any:
        given, recorded = getattr(self._flags, name), self._values(name)
        if name == "system_prompt":
            return self._shared_system_prompt() or given
        if given is not None or not recorded:
            return given
        usual = max(recorded, key=lambda value: (recorded[value], value))
        if name == "max_tokens" and (len(self._recorded[name]) > 1 or usual > _MOST_TOKENS):
            return min(usual, _TOKENS)
        return usual

    def _require_same(self, name: str) -> None:
        """A flag that no row leaves room for would be ignored, or would make the test accuse."""
        given, recorded = (vars(self._flags) | vars(self._flags.decoding))[name], self._recorded[name]
        if given is not None and None not in recorded and recorded.keys() - {given}:
            raise UserError(
                f"{self.name} records another {name} than {flag(name)} gives. Leave out {flag(name)}."
            )


def _stated(reply: Exchange) -> dict[str, Any]:
    return {name: getattr(reply.decoding, name) for name in reply.stated} | reply.decoding.changed()


def _opening_system_prompt(reply: Exchange) -> str | None:
    first, *rest = Conversation.of(reply.prompt).messages
    return (first["content"] or None) if first["role"] == "system" and rest[0]["role"] != "system" else None
