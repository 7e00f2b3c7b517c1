"""Arguments that several commands share."""

import argparse
from collections.abc import Sequence
from typing import Any

from samemodel.cli import COMMANDS


def new_parser(command: str, **options: Any) -> argparse.ArgumentParser:
    description = f"{COMMANDS[command].capitalize()}."
    return argparse.ArgumentParser(f"samemodel {command}", description=description, **options)


def add_from(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--from",
        dest="from_run",
        metavar="DIR",
        help="use that run's config and stored responses, with no model and no network",
    )


def parse_with_overrides(parser: argparse.ArgumentParser, arguments: Sequence[str]) -> argparse.Namespace:
    """Parse Hydra's overrides too. A config folder or an earlier run becomes an override."""
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="a change to conf/config.yaml")
    parser.add_argument(
        "--config-dir",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder with your own config files and plug-ins",
    )
    options = parser.parse_intermixed_args(arguments)
    if options.config_dir:
        options.overrides.append(f"config_dir={options.config_dir}")
    if from_run := getattr(options, "from_run", None):
        options.overrides.insert(0, f"from_run={from_run}")
    return options
