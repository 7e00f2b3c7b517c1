"""samemodel status"""

import sys
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from samemodel.cli import say
from samemodel.cli.arguments import add_from, new_parser, parse_with_overrides
from samemodel.cli.run import warn_of_problems
from samemodel.store import attempts, left_out
from samemodel.store.pruning import disk_used
from samemodel.store.spec import Spec
from samemodel.workflow import resources
from samemodel.workflow.packing import cost, pack
from samemodel.workflow.plan.run import Plan, plan_run
from samemodel.workflow.specs.provenance import ProvenanceTrials

STATES = ("cached", "pending", "running", "failed")


def main(arguments: Sequence[str]) -> int:
    parser = new_parser(
        "status", epilog="Give it the overrides of the run. It changes nothing and needs no network."
    )
    add_from(parser)
    plan = plan_run(parse_with_overrides(parser, arguments).overrides, dry_run=True)
    # An artifact that is missing, but that nothing still needs, is in no state.
    states = [(spec, "cached") for spec in plan.jobs if plan.has(spec)]
    states += [(spec, _unfinished(plan, spec)) for spec in plan.pending]
    Console(highlight=False, markup=False).print(_table(plan, states))
    for spec, state in states:
        if state == "failed" and (attempt := attempts.last(plan.cache, spec.name)):
            say(f"Failed: {spec.stage} {spec.title()}\n  {attempt.message}\n  Log: {attempt.log}", sys.stdout)
    print_left_out(plan)
    if plan.pending:
        print(cost(pack(plan.pending, plan.config), plan.config))
    print(f"The whole cache, {plan.cache.root}, takes {decimal(disk_used(plan.cache.root))}.")
    print(f"{plan.run_dir} is {'not ' if plan.pending else ''}up to date.")
    warn_of_problems(plan)
    return 0


def print_left_out(plan: Plan) -> None:
    """The models of a benchmark's lists that cannot be used. They do not stop a run."""
    benchmarks = [spec for spec in plan.jobs if isinstance(spec, ProvenanceTrials)]
    settled = [spec.settled(partial(left_out.cause, plan.cache)) for spec in benchmarks]
    if causes := {model: cause for spec in settled for model, cause in spec.left_out}:
        print(f"{len(causes)} listed model{'s are' if len(causes) > 1 else ' is'} left out:")
        say("\n".join(f"  {cause}" for cause in causes.values()), sys.stdout)


def _unfinished(plan: Plan, spec: Spec) -> str:
    if not attempts.last(plan.cache, spec.name):
        return "pending"
    return "running" if attempts.is_running(plan.cache, spec.name) else "failed"


def _table(plan: Plan, states: list[tuple[Spec, str]]) -> Table:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for spec, state in states:
        counts[spec.stage][state] += 1
        if manifest := plan.cache.manifest(spec):
            counts[spec.stage]["bytes"] += sum(manifest.sizes.values())
    for job in pack(plan.pending, plan.config):
        counts[job[0].stage]["seconds"] += round(resources.seconds(job, plan.config))
    columns = (Column(name, justify="right") for name in (*STATES, "est. hours left", "disk"))
    table = Table("stage", *columns, box=box.SIMPLE, padding=(0, 0, 0, 1), pad_edge=False, show_edge=False)
    for stage, count in counts.items():
        hours = f"{count['seconds'] / 3600:.2f}"
        table.add_row(stage, *(str(count[state]) for state in STATES), hours, decimal(count["bytes"]))
    return table
