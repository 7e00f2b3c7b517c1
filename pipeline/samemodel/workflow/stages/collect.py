"""Query an endpoint for a pool. The replies go to their collection first, and are copied from there."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from samemodel.exchange import Exchange
from samemodel.jobs.context import Context
from samemodel.jobs.stages.responses import sampled_prompts
from samemodel.jobs.stages.serving import load_codec
from samemodel.models.endpoint.client import Client
from samemodel.models.endpoint.remote import RemoteModel
from samemodel.workflow.specs.providers import Collect


def run(spec: Collect, out: Path, context: Context) -> None:
    endpoint, reference = spec.request.endpoint, spec.after.model
    load_codec(reference, context).require_api(endpoint.api, reference.title())
    prompts = sampled_prompts(context.open(spec.prompts))
    asked = Exchange("", temperature=spec.request.temperature, max_tokens=spec.request.max_tokens)
    model = RemoteModel(
        Client(endpoint, spec.budget), context.cache, spec.collection, lambda _, x: context.progress(x or 0)
    )
    replies = model.sample(
        [replace(asked, prompt=prompt, sample=i) for prompt in prompts for i in range(spec.count)]
    )
    pd.DataFrame(map(Exchange.to_row, replies)).convert_dtypes().to_parquet(out / "replies.parquet")
