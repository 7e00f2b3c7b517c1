"""Endpoints' replies, made ready for a comparison. Whatever is done to one side's is done to all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from samemodel.auditing.result import Finding
from samemodel.exchange import UNANSWERED, Exchange
from samemodel.models.reasoning import answer_of, thinks, untagged
from samemodel.stats.features import MOST_WORDS, word_starts
from samemodel.stats.observed import Mask
from samemodel.stats.replays import find_replays

_LONG = 100  # characters, which sampling seldom gives twice
_FEWEST_FIXED = 3  # prompts; fewer among many may be recitations


@dataclass(frozen=True)
class Side:
    """One endpoint's replies."""

    replies: Sequence[Exchange]

    @cached_property
    def answered(self) -> Mask:
        return np.array([reply.error not in UNANSWERED for reply in self.replies], bool)

    @cached_property
    def independent(self) -> Mask:
        """Without what a cache gave. One that holds a single reply for each prompt leaves only that."""
        table = pd.DataFrame([(x.prompt, untagged(x)) for x in self.replies], columns=["prompt", "text"])
        found, table = np.ones(len(table), bool), table[self.answered]
        if all(reply.temperature != 0 for reply in self.replies) and _has_fixed_replies(table):
            found[self.answered] = ~table.duplicated("prompt")
        else:
            found[self.answered] = find_replays(table["text"].tolist(), table["prompt"].tolist()).independent
        return found

    @property
    def usable(self) -> Mask:
        return self.answered & self.independent

    def share(self, has: Callable[[Exchange], bool]) -> float:
        return float(np.mean([has(reply) for reply in self.replies] or [False]))

    def replays(self, name: str, whose: str) -> list[Finding]:
        if not (copies := int((~self.independent).sum())):
            return []
        text = (
            f"{whose} replays its replies, as from a cache or a fixed seed. {copies} of "
            f"{len(self.replies)} look like copies, and were left out."
        )
        has_one_each = self.usable.sum() <= len({reply.prompt for reply in self.replies})
        if has_one_each and all(reply.temperature is None for reply in self.replies):
            text += " If they were asked for at temperature 0, give --temperature 0."
        return [Finding(name, text, explains=True)]


@dataclass(frozen=True)
class ComparedTexts:
    """The texts to compare, side after side."""

    texts: list[str]
    is_cut: Mask  # by the endpoint's token limit
    findings: list[Finding]

    @classmethod
    def of(cls, sides: Sequence[Side], most_words: int | None) -> "ComparedTexts":
        thinking, findings = [side.share(thinks) for side in sides], []
        if is_uneven := max(thinking) - min(thinking) > 0.5:
            text = "Not every endpoint returns its reasoning, so their answers alone were compared."
            findings.append(Finding("reasoning", text))
        whole = [(answer_of if is_uneven else untagged)(x) for side in sides for x in side.replies]
        texts = [first_words(text, most_words) for text in whole] if most_words else whole
        is_whole = np.array(
            [len(text) == len(all_of_it) for text, all_of_it in zip(texts, whole, strict=True)]
        )
        if not is_whole.all():
            text = f"Only the first {most_words} words and marks of a reply were read, as --max-tokens asks."
            findings.append(Finding("shortened", text))
        return cls(texts, np.concatenate(cut_by_a_limit(sides)) & is_whole, findings)


def first_words(text: str, count: int) -> str:
    """With no tokenizer, words and punctuation marks stand for tokens. No test reads more than MOST_WORDS."""
    starts = word_starts(text) if count < MOST_WORDS else []
    return text[: starts[count]].rstrip() if count < len(starts) else text


def cut_by_a_limit(sides: Sequence[Side]) -> list[Mask]:
    """Where others' replies are often cut, a side that says all its own ended by themselves is doubted."""
    is_cutting = any(side.share(_says_length) > 0.2 for side in sides)
    doubted = [is_cutting and side.share(_says_stop) == 1 for side in sides]
    return [
        np.array([is_doubted or _says_length(reply) for reply in side.replies], bool)
        for side, is_doubted in zip(sides, doubted, strict=True)
    ]


def _has_fixed_replies(table: pd.DataFrame) -> bool:
    """Whether a prompt that is asked again gets the same long reply, nearly always."""
    repeated = table[table.duplicated("prompt", keep=False)]
    long = repeated[repeated["text"].str.len() >= _LONG]
    is_fixed = long[long.duplicated("prompt", keep=False)].groupby("prompt")["text"].nunique() == 1
    return bool(is_fixed.mean() >= 0.9 and is_fixed.sum() >= min(_FEWEST_FIXED, repeated["prompt"].nunique()))


def _says_stop(reply: Exchange) -> bool:
    return reply.finish_reason == "stop"


def _says_length(reply: Exchange) -> bool:
    return reply.finish_reason in ("length", "max_tokens")
