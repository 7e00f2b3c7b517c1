"""Gathering responses that the user already has."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from samemodel.auditing.reference import TOO_LONG, Reference
from samemodel.auditing.settings import require_enough, require_same
from samemodel.auditing.trusted import Trusted
from samemodel.auditing.verdict import Finding, Usage, Verdict
from samemodel.errors import UserError
from samemodel.exchange import SETTINGS, Exchange
from samemodel.inputs.responses import ResponsesFile
from samemodel.inputs.sampling import shuffled
from samemodel.progress import Progress

_TOKENS, _MOST_TOKENS = 30, 256  # what is compared of longer responses; the most that a file's limit sets


class Saved:
    def __init__(self, file: ResponsesFile, asked: Exchange, n: int | None, *, is_batch: bool = False):
        """The file's settings hold."""
        self.file, self._n, self._flags = file, n, asked
        self.name, self.asked, self.set_aside = file.name, asked, Counter(file.set_aside)
        self.earlier: dict[str, str] = {}
        for name in SETTINGS:
            recorded = Counter(getattr(each, name) for each in file.exchanges)
            if recorded.keys() - {None}:
                self.asked = replace(self.asked, **{name: self._setting(name, recorded)})
        if is_batch and self.asked.temperature is None:
            raise UserError(
                "The batch's requests set no temperature, so the server used its own, often 1. "
                "Give that with --temperature."
            )

    def _setting(self, name: str, recorded: Counter[Any]) -> Any:
        """The commonest. A row keeps its own temperature, and a response may be cut to a lower limit."""
        given = getattr(self.asked, name)
        is_partial = recorded.pop(None, 0)
        usual = max(recorded, key=lambda value: (recorded[value], value))
        if name == "max_tokens" and (given or 0) <= max(recorded):
            is_shared = len(recorded) == 1 and not is_partial and usual <= _MOST_TOKENS
            return given or (usual if is_shared else min(usual, _TOKENS))
        if name == "temperature" and is_partial:
            return usual if given is None else given
        if len(recorded) > 1 and name not in ("temperature", "max_tokens"):
            raise UserError(f"The rows of {self.name} differ in {name}. Pick one with --where {name}=VALUE.")
        require_same(name, given, recorded.keys(), self.name)
        return usual

    def queries(self, reference: Reference | Trusted) -> list[Exchange]:
        exchanges, config = self.file.exchanges, reference.runner.config
        day = self.asked.template_date or Usage.of(exchanges).first_reply
        if reference.prints_date and not day:
            raise UserError(
                "The chat template prints the date. Give that of the queries with --template-date."
            )
        is_recorded = self._flags.temperature is None and any(each.temperature for each in exchanges)
        usable = {}
        for each in exchanges:
            if is_recorded and not each.temperature:
                self.set_aside["with no temperature, which --temperature can give"] += 1
            elif each.max_tokens and each.max_tokens < config.max_new_tokens:
                self.set_aside[f"with a token limit under {config.max_new_tokens}"] += 1
            elif obstacle := reference.unfit(each):
                self.set_aside[obstacle] += 1
            else:
                usable[each.prompt] = replace(each, temperature=each.temperature or config.temperature)
        chosen = [usable[prompt] for prompt in shuffled(list(usable), config.seed)[: self._n]]
        require_enough(len(chosen), self._n, self.name, self.set_aside)
        if config.lr.suspects and len({(each.temperature, each.decoding) for each in chosen}) > 1:
            raise UserError(
                "With --suspect, the rows need the same decoding settings. Pick some with --where."
            )
        reference.check_loads()
        return chosen

    def answer(self, queries: Sequence[Exchange], progress: Progress) -> list[Exchange]:
        return list(queries)

    def probe(self, exchanges: list[Exchange], prompts: Sequence[str]) -> list[Exchange]:
        """A file can be asked nothing."""
        return exchanges

    def annotate(self, verdict: Verdict) -> Verdict:
        found = []
        if repeats := self.file.repeats:
            found += [
                Finding("repeats", f"{repeats} rows repeat a prompt. Only each prompt's first was used.")
            ]
        if count := self.set_aside[TOO_LONG]:
            found += [Finding("too_long", f"{count} prompts do not fit the reference.")]
        if verdict.verdict == "different" and not (
            verdict.settings.trusted or verdict.exchanges[0].temperature_check
        ):
            text = (
                "No temperature, cut or penalty explains this result. But a file cannot show all that was "
                "sent: a system prompt or a constraint that it leaves out would give it too."
            )
            found += [Finding("temperature_unchecked", text)]
        return replace(verdict, findings=(*verdict.findings, *found))
