"""Training examples as tokens, cut to a limit."""

import logging

import pandas as pd

from samemodel.errors import UserError
from samemodel.jobs.context import Context
from samemodel.jobs.specs.data import SampleExamples
from samemodel.models.text import Codec
from samemodel.models.training import Encoded

log = logging.getLogger(__name__)


def encode_examples(examples: SampleExamples, limit: int, codec: Codec, context: Context) -> list[Encoded]:
    whole = [
        Encoded(codec.prompt(row.prompt), codec.response(row.response) + codec.end_of_turn)
        for row in pd.read_parquet(context.open(examples) / "examples.parquet").itertuples()
    ]
    kept = [
        Encoded(example.prompt, example.response[: limit - len(example.prompt)])
        for example in whole
        if len(example.prompt) < limit
    ]
    if not kept:
        raise UserError(
            f"Every prompt of {examples.title()} has {limit} tokens or more. Raise lora.max_tokens."
        )
    over, dropped = sum(len(example) > limit for example in whole), len(whole) - len(kept)
    log.info(
        "Of %d examples, %d are cut to %d tokens and %d left out.", len(whole), over - dropped, limit, dropped
    )
    return kept
