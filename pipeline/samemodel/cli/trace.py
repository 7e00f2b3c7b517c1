"""samemodel trace"""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from rich.console import Console

import samemodel
from samemodel.choices import EVIDENCE, TESTERS
from samemodel.cli.arguments import new_parser
from samemodel.cli.model_flags import add_model_flags
from samemodel.cli.steps import shown
from samemodel.report.provenance.verdict import as_text

FOUND = 3


def main(arguments: Sequence[str]) -> int:
    flags = vars(_parser().parse_args(arguments))
    as_json = flags.pop("json", False)
    hide_download_bars_in_logs()
    with shown() as progress:
        traced = samemodel.trace(**flags, progress=progress)
    if as_json:
        print(json.dumps(traced.to_dict(), indent=1))
    else:
        Console(highlight=False).print(as_text(traced))
        if "out" in flags:
            print(f"Saved: {flags['out'] / 'report.html'}")
    return FOUND if traced.parent else 0


def _parser() -> argparse.ArgumentParser:
    parser = new_parser(
        "trace",
        epilog="A list has one hub id or folder a line. Exit status: 3 if a parent is named, 0 if none is, "
        "2 for trouble. Example: samemodel trace distilbert/distilgpt2",
    )
    parser.argument_default = argparse.SUPPRESS  # The defaults are the library's.
    add = parser.add_argument
    add(
        "model",
        metavar="MODEL",
        help="the child: a hub id, a model's or adapter's folder, or its name at --base-url",
    )
    suspects = parser.add_mutually_exclusive_group()
    suspects.add_argument(
        "--parents",
        type=Path,
        metavar="FILE",
        help="the models that it may come from (default: common base models)",
    )
    suspects.add_argument("--parent", metavar="MODEL", help="one suspect, to test against --controls")
    add("--controls", type=Path, metavar="FILE", help="unrelated models, which are compared but never named")
    add("--fingerprints", type=Path, metavar="DIR", help="more known models, from `samemodel fingerprint`")
    add(
        "--evidence",
        choices=EVIDENCE,
        help="all (default) compares a local child's embeddings too; outputs is the black-box test alone",
    )
    add_asking_flags(parser)
    add(
        "--n-prompts",
        type=int,
        metavar="T",
        help="default: all of --prompts, or 3000 bundled (1000 with --k, --base-url or another tester)",
    )
    add("--k", type=int, help="ask the child only the most telling of each K prompts")
    add("--alpha", type=float, help="the significance level (default: 0.05)")
    add(
        "--tester",
        choices=TESTERS,
        help="weighted (default) uses the listed models' whole distributions; guarded is the paper's tester "
        "with a guard against siblings; paired names more false parents",
    )
    add("--out", type=Path, metavar="DIR", help="write report.html and trace.json there")
    add_model_flags(parser)
    return parser


def add_asking_flags(parser: argparse.ArgumentParser) -> None:
    """Those that `fingerprint` has too."""
    add = parser.add_argument
    add("--skip-unusable", action="store_true", help="go on without listed models that cannot be loaded")
    add("--prompts", type=Path, metavar="FILE", help="unfinished sentences (default: the bundled ones)")
    add("--column", metavar="NAME", help="the column of --prompts, if it has no usual name")


def hide_download_bars_in_logs() -> None:
    if not sys.stderr.isatty():
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
