"""Score one block of greedy responses under a suspect, for the test of near ties."""

import json
from pathlib import Path

from pydantic import TypeAdapter

from samemodel.exchange import Exchange
from samemodel.jobs.context import Context
from samemodel.jobs.stages.responses import read_responses, write_responses
from samemodel.jobs.stages.serving import load_codec, serve
from samemodel.models.teacher_forcing.token_scores import TeacherForcing, TokenScores, contests_of
from samemodel.stats.near_ties import flips_in
from samemodel.workflow.specs.trials import ScoreTies


def run(spec: ScoreTies, out: Path, context: Context) -> None:
    table, reference = read_responses(context.open(spec.scores)), spec.scores.reference
    scores = list(map(TypeAdapter(TokenScores).validate_json, table["scores"]))
    flipped = {
        row: own for row, own in enumerate(scores) if any(tie.rival_in(own.tokens) for tie in own.ties)
    }
    replies = [Exchange(table["prompt"][row], table["raw"][row], temperature=0) for row in flipped]
    forcing, flips = TeacherForcing(serve(spec.suspect, context, unpacked=True)), ["{}"] * len(table)
    theirs = forcing.read_along(replies, list(flipped.values()), load_codec(reference.model, context))
    for (row, own), other in zip(flipped.items(), theirs, strict=True):
        flips[row] = json.dumps(flips_in(own.tokens, contests_of(own, other) or ()))
        context.progress(row / len(table))
    write_responses(out, table[["prompt", "sample"]].assign(flips=flips))
