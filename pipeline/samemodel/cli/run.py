"""samemodel run"""

import os
import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

from samemodel.cli import say
from samemodel.cli.arguments import add_from, new_parser, parse_with_overrides
from samemodel.cli.steps import shown
from samemodel.config.compose import compose, groups, to_yaml
from samemodel.config.multirun import multirun
from samemodel.report.summary import ending
from samemodel.workflow.plan.run import Plan
from samemodel.workflow.snakemake import Options, execute, prepare, show


def main(arguments: Sequence[str]) -> int:
    split = arguments.index("--") if "--" in arguments else len(arguments)
    parser = new_parser(
        "run",
        usage="samemodel run [KEY=VALUE ...] [OPTIONS] [-- SNAKEMAKE ARGUMENTS]",
        epilog="Example: samemodel run scale=paper experiment=[quantization,sft] run=mine -- --profile slurm",
        add_help=False,
    )
    parser.add_argument("-h", "--help", action="store_true", help="show this, and the config groups")
    add_from(parser)
    parser.add_argument("--cfg", choices=["job"], help="print the composed config, and run nothing")
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="a run for each value of a,b or range()"
    )
    parser.add_argument("-n", "--dry-run", action="store_true", help="print the plan, and run nothing")
    flags = parse_with_overrides(parser, arguments[:split])
    if flags.help:
        print(f"{parser.format_help()}\nConfig groups. Choose as in variant=nf4, or tests=[rut,ks]:")
        for group, names in groups(flags.overrides).items():
            print(textwrap.fill(f"  {group}: {', '.join(names)}", 80, subsequent_indent="    "))
        return 0
    runs = multirun(flags.overrides) if flags.multirun else [flags.overrides]
    if flags.cfg:
        print("---\n".join(to_yaml(compose(overrides)) for overrides in runs), end="")
        return 0
    options = Options.parse([*arguments[split + 1 :], *(["-n"] if flags.dry_run else [])])
    for number, overrides in enumerate(runs, 1):
        if flags.multirun:
            say(f"Run {number} of {len(runs)}: {shlex.join(overrides)}")
        if status := _run(overrides, options):
            return status
    return 0


def _run(overrides: Sequence[str], options: Options) -> int:
    plan, launch = prepare(overrides, options)
    if options.only_prints:
        warn_of_problems(plan)
        say(launch.cost)
        return show(launch, options)
    with shown() as progress:
        execute(plan, launch, options, progress)
    print_results(plan)
    return 0


def warn_of_problems(plan: Plan) -> None:
    for problem in plan.problems:
        say(f"Before a real run: {problem}")


def print_results(plan: Plan, working_dir: Path | None = None) -> None:
    console, folder = Console(highlight=False, markup=False), os.path.relpath(plan.run_dir, working_dir)
    if not console.is_terminal:
        console.width = 120  # A log has no edge at which a table must fold.
    console.print(ending(plan.run_dir, plan.config.experiment))
    if plan.config.smoke:
        console.print("This was a smoke run: every job worked, and its numbers mean nothing.")
    if not plan.pending:
        console.print("Everything was up to date.")
    console.print(f"Report:  {folder}/report.html, with tables/ and figures/ beside it", soft_wrap=True)
    console.print(f"Next:    samemodel figures {shlex.quote(folder)} style=one-column", soft_wrap=True)
