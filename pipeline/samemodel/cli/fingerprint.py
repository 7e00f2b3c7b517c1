"""samemodel fingerprint"""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

import samemodel
from samemodel.cli import say
from samemodel.cli.arguments import new_parser
from samemodel.cli.model_flags import add_local_flags
from samemodel.cli.steps import shown
from samemodel.cli.trace import add_asking_flags, hide_download_bars_in_logs


def main(arguments: Sequence[str]) -> int:
    flags = vars(_parser().parse_args(arguments))
    hide_download_bars_in_logs()
    with shown() as progress:
        files = samemodel.fingerprint(**flags, progress=progress)
    for path in files.values():
        say(f"Saved: {path}", sys.stdout)
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "fingerprint",
        epilog="Example: samemodel fingerprint bases.txt --out DIR. Then give trace --fingerprints DIR.",
    )
    parser.argument_default = argparse.SUPPRESS  # The defaults are the library's.
    add = parser.add_argument
    add("models", type=Path, metavar="FILE", help="a list with one hub id or folder a line")
    add("--out", type=Path, metavar="DIR", required=True, help="write a file for each model there")
    add_asking_flags(parser)
    add("--n-prompts", type=int, metavar="T", help="default: all of --prompts, or 3000 bundled")
    add_local_flags(parser)
    return parser
