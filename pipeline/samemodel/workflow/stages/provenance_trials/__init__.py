"""The provenance trials: first tokens and sketches in, tables out. No model is loaded."""

from pathlib import Path

import pandas as pd

from samemodel.errors import UserError
from samemodel.jobs.context import Context
from samemodel.jobs.stages.frames import write_tables
from samemodel.jobs.stages.token_files import read_sketch, read_tokens, read_tops
from samemodel.workflow.specs.provenance import ProvenanceTrials
from samemodel.workflow.stages.provenance_trials.benchmark import Benchmark
from samemodel.workflow.stages.provenance_trials.tables import tables


def run(spec: ProvenanceTrials, out: Path, context: Context) -> None:
    causes, specs = _causes(spec), dict(spec.tokens)
    parents, controls = (
        [name for name in names if name not in causes] for names in (spec.parents, spec.controls)
    )
    children = [child for child in spec.children if child.name not in causes]
    if not (parents and children) or len(parents) + len(controls) < 2:
        raise UserError(
            f"Too little of the benchmark {spec.benchmark} is left to test. "
            f"Of {len(causes)} models that cannot be used, the first: {next(iter(causes.values()))}"
        )
    tops = (lambda name: read_tops(specs[name], context)) if spec.design.top > 1 else None
    benchmark = Benchmark.of(
        lambda name: read_tokens(specs[name], context), parents, controls, children, tops
    )
    if spec.sketches:
        benchmark = benchmark.with_weights({name: read_sketch(job, context) for name, job in spec.sketches})
    counts = {"n_children": len(children), "n_known": len(benchmark.known), "left_out": len(causes)}
    made = {
        name: table.assign(**counts)
        for name, table in tables(benchmark, spec.design, context.progress).items()
        if len(table)
    }
    roles = dict.fromkeys(spec.parents, "parent") | dict.fromkeys(spec.controls, "control")
    if rows := [
        {"model": name, "role": roles.get(name, "child"), "cause": why} for name, why in causes.items()
    ]:
        made["provenance_left_out"] = pd.DataFrame(rows)
    write_tables(out, **made)


def _causes(spec: ProvenanceTrials) -> dict[str, str]:
    """A child goes with its parent: left in, it would count our lack of access as the tester's error."""
    causes = dict(spec.left_out)
    for child in spec.children:
        if child.parent in spec.parents and child.parent in causes:
            causes.setdefault(child.name, f"Its parent, {child.parent}, was left out.")
    return causes
