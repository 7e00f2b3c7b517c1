"""Score one block of responses for the test of tokens, and find the near ties of greedy ones."""

import json
from pathlib import Path

from samemodel.exchange import Exchange
from samemodel.jobs.context import Context
from samemodel.jobs.stages.responses import read_responses, write_responses
from samemodel.jobs.stages.serving import serve
from samemodel.models.teacher_forcing.token_scores import TeacherForcing, is_greedy
from samemodel.workflow.specs.trials import ScoreTokens


def run(spec: ScoreTokens, out: Path, context: Context) -> None:
    table = read_responses(context.open(spec.responses), ["prompt", "sample", "raw"])
    wanted, rows = table[table["sample"] < spec.count].to_numpy(), []
    replies = [
        Exchange(prompt, raw, sample=i, temperature=spec.reference.temperature) for prompt, i, raw in wanted
    ]
    for reply, found in zip(
        replies, TeacherForcing(serve(spec.reference.model, context)).read(replies), strict=True
    ):
        sums = {"excess": sum(found.counted), "band": found.tolerance, "counted": len(found.counted)}
        whole = {"raw": reply.response, "scores": json.dumps(found, default=vars)} if is_greedy(reply) else {}
        rows.append({"prompt": reply.prompt, "sample": reply.sample} | sums | whole)
        context.progress(len(rows) / len(wanted))
    write_responses(out, rows)
