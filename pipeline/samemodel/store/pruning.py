"""What in a cache no kept run needs."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from samemodel.errors import UserError
from samemodel.store.cache import MANIFEST, Cache
from samemodel.store.files import read_json
from samemodel.store.receipts import CLAIMS, kept_runs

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
    needed = _needed(cache)
    artifacts = [
        Surplus(path, _title(path), disk_used(path))
        for path in sorted(cache.artifacts.glob("*-*"))
        if path.name not in needed
    ]
    drafts = [Surplus(path, "unfinished", disk_used(path)) for path in sorted(cache.drafts.glob("*-*.*"))]
    launches = [
        Surplus(path.parent, "logs of an old launch", disk_used(path.parent))
        for path in sorted(cache.root.glob("launches/*/launch.json"))
        if time.time() - path.stat().st_mtime > LAUNCH_DAYS * 86400
    ]
    return [each for each in (*artifacts, *drafts, *launches) if not cache.is_locked(each.job)]


def remove(cache: Cache, surplus: Sequence[Surplus]) -> list[Surplus]:
    """Remove what is still surplus, since a run may have started since it was listed."""
    with cache.lock(CLAIMS):
        still = {each.path for each in find_surplus(cache)}
        removed = [each for each in surplus if each.path in still]
        for each in removed:
            (each.path / MANIFEST).unlink(missing_ok=True)  # first, so that the rest is never taken for whole
            shutil.rmtree(each.path)
    return removed


def disk_used(folder: Path) -> int:
    """Bytes in a folder, which may be changing. A link to the Hugging Face cache counts for nothing."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).lstat().st_size
    return total


def _needed(cache: Cache) -> set[str]:
    return {name for receipt in kept_runs(cache) for name in receipt.needs()}


def _title(artifact: Path) -> str:
    try:
        return read_json(artifact / MANIFEST).get("title", "")
    except UserError:
        return "damaged"
