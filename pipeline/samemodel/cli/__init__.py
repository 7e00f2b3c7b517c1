"""The `samemodel` command. Each subcommand is a module with `main(arguments) -> exit status`."""

import argparse
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version

from samemodel.errors import UserError, disk_full, is_disk_full

TROUBLE = 2
COMMANDS = {
    "run": "run experiments, and write their tables, figures and report",
    "audit": "test whether an endpoint serves the model that it claims to",
    "trace": "name the model from which a given one was derived",
    "figures": "draw a run's figures and report again, from its tables alone",
    "prefetch": "check access to all that a run needs, lock its revisions and download it",
    "status": "show what of a run is cached, pending and failed",
    "prune": "remove from the cache what no kept run needs",
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="samemodel",
        usage="samemodel COMMAND [ARGUMENTS]",
        description="\n".join(f"  {name:<10}{purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help")
    parser.add_argument("--version", action="version", version=version("samemodel"))
    command = parser.parse_args(arguments[:1]).command
    try:
        return import_module(f"samemodel.cli.{command}").main(arguments[1:])
    except (UserError, OSError) as error:
        is_full = isinstance(error, OSError) and is_disk_full(error)
        print(f"samemodel: {disk_full('the cache') if is_full else error}", file=sys.stderr)
        return TROUBLE
    except KeyboardInterrupt:
        print(
            "samemodel: Interrupted. Finished work is kept; the same command goes on from it.",
            file=sys.stderr,
        )
        return 130
