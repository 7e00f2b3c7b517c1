"""samemodel prefetch"""

from collections.abc import Sequence

from samemodel.cli.arguments import new_parser, parse_with_overrides
from samemodel.cli.run import warn_of_problems
from samemodel.cli.status import print_left_out
from samemodel.cli.steps import shown
from samemodel.store.spec import ancestry
from samemodel.workflow.launch import Launch
from samemodel.workflow.plan.run import plan_run
from samemodel.workflow.snakemake import Options, execute


def main(arguments: Sequence[str]) -> int:
    parser = new_parser("prefetch", epilog="Give it the overrides of the run, where there is a network.")
    parser.add_argument(
        "--update", action="store_true", help="lock each hub's current revision in place of the old"
    )
    options = parse_with_overrides(parser, arguments)
    plan = plan_run(options.overrides, update=options.update)
    plan.claim()
    fetches = ancestry([spec for spec in plan.pending if spec.network], skip=plan.cache.has)
    if fetches:
        with shown() as progress:
            execute(plan, Launch.create(plan, fetches), Options(), progress)
    plan.require_results()
    print_left_out(plan)
    if not fetches:
        warn_of_problems(plan)
    lock = plan.cache.root / "revisions.json"
    what = "All else" if plan.problems else "All"
    print(f"{what} that {', '.join(plan.config.experiment)} needs is here, at the revisions in {lock}.")
    return 0
