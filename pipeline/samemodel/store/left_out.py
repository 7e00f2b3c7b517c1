"""Why a listed model could not be used. A cause is no artifact: it blocks nothing, and success voids it."""

from pathlib import Path

from samemodel.store.cache import Cache
from samemodel.store.files import read_json, write_json
from samemodel.store.spec import Spec


def record(cache: Cache, name: str, cause: str) -> None:
    write_json(_path(cache, name), {"cause": cause})


def clear(cache: Cache, name: str) -> None:
    _path(cache, name).unlink(missing_ok=True)


def recorded(cache: Cache, name: str) -> str | None:
    return read_json(_path(cache, name)).get("cause")


def cause(cache: Cache, spec: Spec) -> str | None:
    """Why the spec's job ended without an artifact, if it did."""
    found = recorded(cache, spec.name)
    return found if found and not cache.has(spec) else None


def _path(cache: Cache, name: str) -> Path:
    return cache.root / "left_out" / f"{name}.json"
