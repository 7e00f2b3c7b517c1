"""Removing from a cache: what no kept run needs, and what is to be made again."""

import os
import re
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

from samemodel.errors import UserError
from samemodel.store.cache import MANIFEST, Cache
from samemodel.store.files import read_json
from samemodel.store.receipts import CLAIMS, kept_runs
from samemodel.store.spec import Spec

# A launch's jobs can wait in a queue long after their submitter is gone.
LAUNCH_DAYS = 14


@dataclass(frozen=True)
class Surplus:
    path: Path
    title: str
    size: int

    @property
    def job(self) -> str:
        return self.path.name.partition(".")[0]


def find_surplus(cache: Cache) -> list[Surplus]:
    needed = {name for receipt in kept_runs(cache) for name in receipt.needs()}
    artifacts = [
        Surplus(path, str(_described(path).get("title", "damaged")), disk_used(path))
        for path in sorted(cache.artifacts.glob("*-*"))
        if path.name not in needed and os.access(path, os.R_OK)  # Another user's audit is private.
    ]
    drafts = [Surplus(path, "unfinished", disk_used(path)) for path in sorted(cache.drafts.glob("*-*.*"))]
    launches = [
        Surplus(path.parent, "logs of an old launch", disk_used(path.parent))
        for path in sorted(cache.root.glob("launches/*/launch.json"))
        if time.time() - path.stat().st_mtime > LAUNCH_DAYS * 86400
    ]
    prompts = [Surplus(x, "an audit's prompts", x.stat().st_size) for x in cache.root.glob("prompts/*.jsonl")]
    scores = [Surplus(x, "the scores of a log's tokens", disk_used(x)) for x in cache.root.glob("readings/*")]
    pools = [
        Surplus(path, "a copy of a run's pools", disk_used(path))
        for path in sorted(cache.root.glob("from/*"))
        if not any(kept_runs(Cache(path)))
    ]
    found = (*artifacts, *drafts, *launches, *prompts, *scores, *pools)
    return [item for item in found if not cache.is_locked(item.job)]


def remove(cache: Cache, surplus: Sequence[Surplus]) -> list[Surplus]:
    """Remove what is still surplus, since a run may have started since it was listed."""
    with cache.lock(CLAIMS):
        still = {item.path for item in find_surplus(cache)}
        removed = [item for item in surplus if item.path in still]
        for item in removed:
            delete(item.path)
    return removed


def descendants(cache: Cache, names: set[str], planned: Sequence[Spec], spared: str) -> list[str]:
    """These, and all that is cached or planned from them but for the `spared` stage, inputs first."""
    inputs = {
        path.name: re.findall(r"\w+-[0-9a-f]{20}", str(_described(path).get("spec")))
        for path in cache.artifacts.glob("*-*")
    }
    inputs |= {spec.name: [source.name for source in spec.inputs()] for spec in planned}
    found: dict[str, None] = {}
    for name in TopologicalSorter(inputs).static_order():
        if not name.startswith(f"{spared}-") and (name in names or found.keys() & inputs.get(name, [])):
            found[name] = None
    return list(found)


def disk_used(folder: Path) -> int:
    """Bytes in a folder, which may be changing. A link to the Hugging Face cache counts for nothing."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total


def delete(path: Path) -> None:
    # The manifest goes first, so that the rest is never taken for whole.
    (path / MANIFEST if path.is_dir() else path).unlink(missing_ok=True)
    with suppress(FileNotFoundError):
        shutil.rmtree(path)


def _described(artifact: Path) -> dict[str, Any]:
    with suppress(UserError, PermissionError):
        return read_json(artifact / MANIFEST)
    return {}
