"""The tokens that the reference could have drawn at each position of some responses."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from samemodel.models.engine import Engine
from samemodel.models.engine.sampler import History, Span
from samemodel.models.engine.vocabulary import Tokens
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec

_SINGLE, _BINS = 72, 24  # the likeliest tokens stand alone, and the rest in bins of like logits
_BROKEN = "\N{REPLACEMENT CHARACTER}"
_BIN_SCALE = 5  # a logit that is d under the last single one is in bin number _BIN_SCALE √d


@dataclass(frozen=True)
class Candidates:
    """A row for each position whose token the text shows. Columns are tokens or bins, likeliest first."""

    logits: Tensor
    sizes: Tensor  # how many tokens a column stands for
    tokens: Tensor  # -1 for a bin
    shown: Tensor  # how many of a column's tokens are ones that text shows reliably
    repeats: Tensor  # (rows, spans, columns): how often the token stands in each `Span`
    chosen: Tensor  # the column of the response's token
    previous: Tensor  # the token before it, or -1 at the start
    prompt: Tensor  # a number for each distinct prompt
    response: Tensor  # and for each response

    @classmethod
    def read(cls, engine: Engine, texts: Sequence[History], ignored: Collection[int]) -> "Candidates":
        """By one teacher-forced pass. At least one response must have a token."""
        texts = [(prompt, response) for prompt, response in texts if len(response)]
        numbers: dict[tuple[int, ...], int] = {}
        hidden = torch.tensor(list(set(ignored)), dtype=torch.long)
        parts: list[list[Tensor]] = []
        for (prompt, response), all_logits in zip(texts, engine.logits(texts), strict=True):
            drawn = torch.tensor(list(response))
            logits, sizes, tokens, columns = _binned(all_logits)
            unshown = columns[:, hidden[hidden < columns.shape[1]]]
            part = [
                logits,
                sizes,
                tokens,
                sizes.scatter_add(1, unshown, -torch.ones(unshown.shape)),
                _repeats(prompt, response, tokens),
                columns.gather(1, drawn[:, None])[:, 0],
                torch.cat([torch.tensor([-1]), drawn[:-1]]),
                torch.full_like(drawn, numbers.setdefault(tuple(prompt), len(numbers))),
                torch.full_like(drawn, len(parts)),
            ]
            is_counted = ~torch.isin(drawn, hidden)
            parts.append([column[is_counted] for column in part])
        return cls(*map(torch.cat, zip(*parts, strict=True)))

    def where(self, rows: Tensor) -> "Candidates":
        return Candidates(**{name: column[rows] for name, column in vars(self).items()})


def unshown_tokens(model: LocalModel) -> set[int]:
    """Those that text does not show reliably: whitespace, parts of a character, special and end tokens."""
    tokenizer = model.codec.tokenizer
    pieces = tokenizer.batch_decode([[token] for token in range(len(tokenizer))], skip_special_tokens=True)
    blank = {token for token, piece in enumerate(pieces) if not piece.strip() or _BROKEN in piece}
    return blank | model.end_tokens


def intact(codec: Codec, response: Tokens) -> list[int]:
    """The tokens before the first bytes that made no character. The text has lost what the rest followed."""
    tokens = list(response)
    whole, broken, _ = codec.decode(tokens).partition(_BROKEN)
    while broken and not whole.startswith(codec.decode(tokens)):
        tokens.pop()
    return tokens


def _binned(logits: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Each column's mean logit, size and token, and each token's column."""
    top = logits.topk(single := min(_SINGLE, logits.shape[1]))
    least = top.values[:, -1:]
    depths = (least - logits).clamp(0, 100)
    columns = (_BIN_SCALE * depths.sqrt()).clamp(max=_BINS - 1).long() + single
    columns.scatter_(1, top.indices, torch.arange(single).expand_as(top.indices))
    empty = logits.new_zeros(len(logits), single + _BINS)
    sizes = empty.scatter_add(1, columns, torch.ones(1).expand_as(depths))
    means = (empty.scatter_add(1, columns, depths) / sizes)[:, single:]
    means = means.where(sizes[:, single:] > 0, (torch.arange(_BINS) / _BIN_SCALE) ** 2)
    tokens = torch.nn.functional.pad(top.indices, (0, _BINS), value=-1)
    return torch.cat([top.values, least - means], 1), sizes, tokens, columns


def _repeats(prompt: Tokens, response: Tokens, tokens: Tensor) -> Tensor:
    text, steps = torch.tensor([*prompt, *response]), range(len(response))
    starts = torch.tensor([[span.start(len(prompt), step) for span in Span] for step in steps])
    ends = len(prompt) + torch.tensor(steps)[:, None, None]
    # With one key for each token and place, a token's count in a span is a difference of two ranks.
    keys, firsts = (text * len(text) + torch.arange(len(text))).sort().values, tokens[:, None] * len(text)
    counts = torch.searchsorted(keys, firsts + ends) - torch.searchsorted(keys, firsts + starts[..., None])
    return counts.short()
