"""The likeliest tokenization of a text.

A tokenizer gives one tokenization, and the model may have drawn another: one token for two line breaks, say,
where the tokenizer gives two. Scored as they are, such tokens would accuse an honest model. So where a
likelier token fits the text, that tokenization is tried, and kept if the model finds it likelier as a whole.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from torch import Tensor

from samemodel.models.teacher_forcing.tokenization import Retokenizer

_TRIED = 8  # the likeliest tokens at a place
_LONGER, _SHORTER = 0, 3  # logits by which a token must lead. A shorter one often fits by chance.
_AFTER = 2  # tokens after a change, which count in the comparison


@dataclass(frozen=True)
class _Change:
    start: int
    stop: int
    tokens: list[int]


def likeliest_tokenization(
    tokens: list[int], logits: Tensor, retokenizer: Retokenizer, forced: Callable[[list[int]], Tensor]
) -> tuple[list[int], Tensor]:
    """The tokens and their logits. All the changes are tried in one pass of `forced`."""
    if not (changes := list(_changes(tokens, logits, retokenizer))):
        return tokens, logits
    tried, starts = _applied(tokens, changes)
    old, new = _own(logits, tokens), _own(found := forced(tried), tried)
    kept = [
        change
        for change, start in zip(changes, starts, strict=True)
        if new[start : start + len(change.tokens) + _AFTER].sum()
        > old[change.start : change.stop + _AFTER].sum()
    ]
    if len(kept) == len(changes):
        return tried, found
    return (tried := _applied(tokens, kept)[0], forced(tried)) if kept else (tokens, logits)


def _changes(tokens: list[int], logits: Tensor, retokenizer: Retokenizer) -> Iterator[_Change]:
    pieces = [retokenizer.texts[token] for token in tokens]
    text, ends, free = "".join(pieces), [0, *accumulate(map(len, pieces))], 0
    top = logits.topk(_TRIED)
    leads = (top.values - logits[range(len(tokens)), tokens][:, None]).tolist()
    for place, rivals in enumerate(top.indices.tolist()):
        for rival, lead in zip(rivals, leads[place], strict=True) if place >= free else ():
            piece = retokenizer.texts[rival] if rival < len(retokenizer.texts) else ""
            if lead <= (_LONGER if len(piece) > len(pieces[place]) else _SHORTER):
                continue
            if piece and "\N{REPLACEMENT CHARACTER}" not in piece and text.startswith(piece, ends[place]):
                stop = next(at for at in range(place + 1, len(ends)) if ends[at] >= ends[place] + len(piece))
                if (rest := retokenizer.inside(text[ends[place] + len(piece) : ends[stop]])) is not None:
                    yield _Change(place, free := stop, [rival, *rest])
                    break


def _applied(tokens: list[int], changes: Sequence[_Change]) -> tuple[list[int], list[int]]:
    """The new tokens, and where each change begins in them."""
    found, starts, done = list[int](), [], 0
    for change in changes:
        starts.append(len(found := found + tokens[done : change.start]))
        found, done = found + change.tokens, change.stop
    return found + tokens[done:], starts


def _own(logits: Tensor, tokens: list[int]) -> Tensor:
    return logits[range(len(tokens)), tokens] - logits.logsumexp(1)
