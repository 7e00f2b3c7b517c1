"""samemodel prune"""

import sys
from collections.abc import Sequence

from rich.filesize import decimal
from rich.prompt import Confirm

from samemodel.bundle import locate
from samemodel.cli import say
from samemodel.cli.arguments import new_parser, parse_with_overrides
from samemodel.config.compose import compose
from samemodel.store.cache import Cache
from samemodel.store.pruning import find_surplus, remove
from samemodel.store.receipts import kept_runs


def main(arguments: Sequence[str]) -> int:
    parser = new_parser(
        "prune", epilog="A run is kept while its folder in results/ exists. cache_dir=DIR names the cache."
    )
    parser.add_argument("--yes", action="store_true", help="remove without asking")
    options = parse_with_overrides(parser, arguments)
    cache = Cache(locate(compose(options.overrides).cache_dir))
    print("Kept runs:", ", ".join(str(receipt.run_dir) for receipt in kept_runs(cache)) or "none")
    surplus = find_surplus(cache)
    if not surplus:
        print(f"Nothing in {cache.root} is surplus.")
        return 0
    for item in surplus:
        say(f"{decimal(item.size):>10}  {item.path.relative_to(cache.root)}  {item.title}", sys.stdout)
    if any(item.job.startswith("download-") for item in surplus):
        print("A download's weights stay in the Hugging Face cache; `hf cache rm` removes them.")
    total = f"{len(surplus)} items, {decimal(sum(item.size for item in surplus))}"
    if options.yes or (sys.stdin.isatty() and Confirm.ask(f"Remove these {total}?", default=False)):
        removed = remove(cache, surplus)
        print(f"Removed {len(removed)} items, {decimal(sum(item.size for item in removed))}.")
    else:
        print(f"Nothing was removed. With --yes, these {total} would be.")
    return 0
