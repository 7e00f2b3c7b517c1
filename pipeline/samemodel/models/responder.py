"""A model as the tests see it: prompts in, text out, and scores for any text."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from samemodel.errors import UserError
from samemodel.models.engine import Engine, Trace
from samemodel.models.loading import stop_tokens
from samemodel.models.text import Codec


@dataclass(frozen=True)
class Response:
    raw: str
    text: str  # normalised: what is scored and compared
    trace: Trace | None  # of `text`, where the sampling pass gave it


@dataclass(frozen=True)
class Responder:
    engine: Engine
    codec: Codec

    def respond(
        self,
        prompts: Sequence[str],
        seeds: Sequence[int],
        count: int,
        *,
        temperature: float,
        max_new_tokens: int,
        use_generate: bool = False,
    ) -> list[list[Response]]:
        """Draw `count` responses to each prompt."""
        samples = self.engine.sample(
            self._encode(prompts, room=max_new_tokens),
            seeds,
            count,
            temperature=temperature,
            max_new_tokens=max_new_tokens,
            stop={*stop_tokens(self.engine.model, self.codec.tokenizer), *self.codec.end_of_turn},
            use_generate=use_generate,
        )
        return [[self._response(sample) for sample in group] for group in samples]

    def trace(
        self, prompts: Sequence[str], texts: Sequence[Sequence[str]], *, temperature: float
    ) -> list[dict[str, Trace]]:
        """Trace each prompt's normalised texts, each distinct one once, as far as the context reaches."""
        encoded = self._encode(prompts, room=1)
        distinct = [list(dict.fromkeys(group)) for group in texts]
        tokens = [
            [self.codec.response(text)[: self._context and self._context - len(prompt)] for text in group]
            for prompt, group in zip(encoded, distinct, strict=True)
        ]
        traces = self.engine.score(encoded, tokens, temperature=temperature)
        return [dict(zip(*pair, strict=True)) for pair in zip(distinct, traces, strict=True)]

    def complete(
        self, prompts: Sequence[str], groups: Sequence[Sequence[Response]], *, temperature: float
    ) -> list[dict[str, Trace]]:
        """One trace for each prompt and text, so that equal texts tie: from sampling, or else a new pass."""
        known = [{each.text: each.trace for each in group if each.trace} for group in groups]
        rest = [
            [each.text for each in group if each.text not in have]
            for group, have in zip(groups, known, strict=True)
        ]
        found = self.trace(prompts, rest, temperature=temperature)
        return [have | more for have, more in zip(known, found, strict=True)]

    def _encode(self, prompts: Sequence[str], room: int) -> list[list[int]]:
        encoded = [self.codec.prompt(prompt) for prompt in prompts]
        longest = max(map(len, encoded), default=0)
        if self._context and longest + room > self._context:
            raise UserError(
                f"A prompt of {longest} tokens and {room} more do not fit this model's "
                f"{self._context}. Lower prompts.max_tokens, which leaves such prompts out."
            )
        return encoded

    def _response(self, sample: Trace | Sequence[int]) -> Response:
        sampled = sample.tokens.tolist() if isinstance(sample, Trace) else list(sample)
        raw = self.codec.decode(sampled)
        text = self.codec.normalise(raw)
        # Below float32, rounding differs between passes and helps choose the token, so the sampling
        # pass could flatter its own samples. There, both sides are scored by the same later pass.
        if isinstance(sample, Trace) and self.engine.model.dtype == torch.float32:
            tokens = self.codec.response(text)
            if tokens == sampled[: len(tokens)]:
                return Response(raw, text, sample[: len(tokens)])
        return Response(raw, text, None)

    @property
    def _context(self) -> int | None:
        return getattr(self.engine.model.config.get_text_config(), "max_position_embeddings", None)
