"""Logs of tiny models."""

import json
from functools import cache
from pathlib import Path

from samemodel.decoding import Decoding
from samemodel.exchange import Exchange
from samemodel.models.engine import Engine
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from tiny import tiny_model, tiny_tokenizer


@cache
def model_of(seed):
    return LocalModel(Engine(tiny_model(seed=seed)), Codec(tiny_tokenizer(), "2024-07-26"))


def logged(prompts, *, model=0, seed=0, temperature=0.7, samples=1, max_tokens=16, **decoding):
    """Rows for the questions with these numbers."""
    rows = _rows(tuple(prompts), model, seed, temperature, samples, max_tokens, **decoding)
    return list(map(dict, rows))


@cache
def _rows(prompts, model, seed, temperature, samples, max_tokens, **decoding):
    asked = [
        Exchange(
            f"Question {i}?",
            sample=sample,
            temperature=temperature or 1e-3,
            max_tokens=max_tokens,
            seed=1000 * seed + i,
            decoding=Decoding(**decoding),
        )
        for i in prompts
        for sample in range(samples)
    ]
    settings = {"temperature": temperature, "max_tokens": max_tokens, "finish_reason": "stop", **decoding}
    return [{"prompt": x.prompt, "response": x.response, **settings} for x in model_of(model).sample(asked)]


def saved(rows, name="log.jsonl"):
    Path(name).write_text("".join((row if isinstance(row, str) else json.dumps(row)) + "\n" for row in rows))
    return name
