"""Small text files that planning reads, from a path or an https address."""

import logging
import urllib.request
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from samemodel.bundle import locate
from samemodel.errors import UserError
from samemodel.inputs.text import MAX_BYTES, check_size
from samemodel.jobs.plan.sources import Sources
from samemodel.report.files import write_file
from samemodel.store.spec import digest

log = logging.getLogger(__name__)


def local_copies(addresses: Sequence[str], sources: Sources, remedy: str) -> list[Path] | None:
    """As `local_copy`. A dry run tells only of the first that it would have to download."""
    paths = []
    for address in addresses:
        if not (path := local_copy(address, sources, remedy)):
            return None
        paths.append(path)
    return paths


def local_copy(source: str, sources: Sources, remedy: str) -> Path | None:
    """An address is downloaded once, so it should name a commit. None if a dry run would have to.

    `remedy` is what a user can do if the download fails.
    """
    is_address = source.startswith(("https://", "http://"))
    return sources.file(source, lambda: _download(source, sources, remedy) if is_address else locate(source))


def _download(source: str, sources: Sources, remedy: str) -> Path | None:
    path = sources.cache.root / "fetched" / f"{digest(source)}-{PurePosixPath(urlsplit(source).path).name}"
    if path.exists():
        return path
    if sources.earlier:
        raise UserError(f"The pools that --from names have no copy of {source}. Run without --from.")
    if sources.dry_run:
        log.warning("A real run would download %s.", source)
        return None
    try:
        with urllib.request.urlopen(source, timeout=60) as response:
            content = response.read(MAX_BYTES + 1)
            check_size(Path(source), len(content))
            response.read()  # raises if the connection was cut short
    except (OSError, HTTPException) as error:
        raise UserError(f"Cannot download {source}: {error}. Try again, or {remedy}.") from None
    write_file(path, content)
    return path
