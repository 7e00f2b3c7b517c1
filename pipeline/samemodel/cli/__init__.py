"""The `samemodel` command. Each subcommand is a module with `main(arguments) -> exit status`."""

import argparse
import gc
import signal
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.metadata import version
from typing import TextIO

from samemodel.errors import FINISHED_WORK, UserError
from samemodel.report.content import printable
from samemodel.store.cache import disk_errors_explained

TROUBLE = 2
COMMANDS = {
    "run": "run experiments, and write their tables, figures and report",
    "audit": "test whether an endpoint serves the model that it claims to",
    "inspect": "show how an audit reads a log, and what it sets aside",
    "trace": "name the model from which a given one was derived",
    "fingerprint": "store what a trace needs of each model of a list, to reuse or share",
    "figures": "draw a run's figures and report again, from its tables alone",
    "prefetch": "check access to all that a run needs, lock its revisions and download it",
    "status": "show what of a run is cached, pending and failed",
    "prune": "remove from the cache what no kept run needs",
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # The process is ours. Collecting garbage all through the imports would slow them.
        gc.set_threshold(100_000)
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="samemodel",
        usage="samemodel COMMAND [ARGUMENTS]",
        description="\n".join(f"  {name:<13}{purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help")
    parser.add_argument("--version", action="version", version=version("samemodel"))
    command = parser.parse_args(arguments[:1]).command
    if command in ("run", "prefetch"):
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that Snakemake is stopped too
    try:
        with disk_errors_explained():
            return import_module(f"samemodel.cli.{command}").main(arguments[1:])
    except UserError as error:
        say(f"samemodel: {error}")
        return TROUBLE
    except KeyboardInterrupt:
        say(f"samemodel: Interrupted. {FINISHED_WORK}")
        return 130


def say(text: str, file: TextIO | None = None) -> None:
    """Print text that may quote a user's file, by default to stderr."""
    print(*map(printable, text.split("\n")), sep="\n", file=file or sys.stderr)
