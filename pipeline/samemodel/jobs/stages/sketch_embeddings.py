"""Keep a sample of the rows of one model's input embeddings."""

from pathlib import Path

from samemodel.jobs.context import Context
from samemodel.jobs.specs.first_tokens import SketchEmbeddings
from samemodel.jobs.stages.probing import opened
from samemodel.jobs.stages.token_files import write_sketch
from samemodel.models.embeddings import computed_rows, sample_tokens, stored_rows
from samemodel.stats.provenance.kinship import SKETCHED, Sketch


def run(spec: SketchEmbeddings, out: Path, context: Context) -> None:
    with opened(spec, out, context) as files:
        tokens = sample_tokens(files.tokenizer(), SKETCHED)
        ids = list(tokens.values())
        rows = stored_rows(files.folder, files.adapter, ids)
        if rows is None:
            rows = computed_rows(files.model(spec.dtype), ids)
    write_sketch(out, Sketch.of(list(tokens), rows.numpy()))
