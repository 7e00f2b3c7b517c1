"""A run's pools/ folder: the part of the cache that its trials read, so that they can be done again anywhere.

`artifacts/` is in the cache's format. `EXPERIMENT.json` lists that experiment's artifacts, and its pins.
"""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from samemodel.errors import UserError
from samemodel.store.cache import MANIFEST, Cache, Manifest
from samemodel.store.files import read_as, sha256, write_atomically, write_json
from samemodel.store.spec import Spec, digest


@dataclass
class Pins:
    """What planning found out from the hub and from files. With it, the same specs follow from a config."""

    values: dict[str, Any] = field(default_factory=dict)  # each model and source of prompts, as JSON
    files: dict[str, str] = field(default_factory=dict)  # where each list or system prompt is
    sizes: dict[str, list[tuple[int, int, int]]] = field(default_factory=dict)  # of each case's pools
    left_out: dict[str, str] = field(default_factory=dict)  # why a model or an artifact could not be had
    is_bundled: bool = True  # all the text that was read ships with samemodel

    def update(self, other: "Pins") -> None:
        self.values |= other.values
        self.files |= other.files
        self.left_out |= other.left_out
        for case, sizes in other.sizes.items():
            self.sizes[case] = sorted({*self.sizes.get(case, []), *sizes})


@dataclass(frozen=True)
class _Listing:
    artifacts: dict[str, str]  # a digest of each one's content
    pins: Pins

    def agrees_with(self, other: "_Listing") -> bool:
        return all(other.artifacts.get(name, content) == content for name, content in self.artifacts.items())


class Pools:
    def __init__(self, run_dir: Path):
        self.run_dir, self._root = run_dir, run_dir / "pools"
        self._stored = Cache(self._root)

    @property
    def experiments(self) -> list[str]:
        return list(self._listings())

    @cached_property
    def pins(self) -> Pins:
        """Those of all its experiments, since any experiment may draw on any pool."""
        pins = Pins()
        for listing in self._listings().values():
            pins.update(listing.pins)
        pins.files = {
            source: str(self._root / "files" / digest(source) / Path(name).name)
            for source, name in pins.files.items()
        }
        return pins

    def cache_within(self, cache_dir: Path) -> Cache:
        """A cache for these pools alone. Another may have other samples under the same names."""
        contents = {pair for listing in self._listings().values() for pair in listing.artifacts.items()}
        return Cache(cache_dir / "from" / digest(sorted(contents)))

    def has(self, spec: Spec) -> bool:
        return self._stored.has(spec)

    def lend(self, specs: Iterable[Spec], cache: Cache) -> None:
        """Put into the cache whichever of these artifacts are here."""
        for spec in specs:
            with cache.lock(spec.name):
                if not cache.has(spec) and self.has(spec):
                    self._require_intact(spec)
                    _copy_tables(spec, self._stored, cache)

    def keep(self, experiment: str, specs: Iterable[Spec], pins: Pins, cache: Cache) -> None:
        """Replace the experiment's pools with those of these artifacts that the cache has."""
        contents = {}
        for spec in filter(cache.has, specs):
            cache.open(spec)
            contents[spec.name] = digest(_copy_tables(spec, cache, self._stored).checksums)
        for source, path in pins.files.items():
            write_atomically(self._root / "files" / digest(source) / Path(path).name, Path(path).read_bytes())
        names = {source: Path(path).name for source, path in pins.files.items()}
        listing = _Listing(contents, replace(pins, files=names))
        write_json(self._root / f"{experiment}.json", listing)
        # The rows of such an experiment came from other samples than are now here.
        self.drop(*(name for name, other in self._listings().items() if not other.agrees_with(listing)))

    def drop(self, *experiments: str) -> None:
        """Remove these experiments' pools, and all else that no experiment lists."""
        for name in experiments:
            (self._root / f"{name}.json").unlink(missing_ok=True)
        listed: set[str] = set()
        for listing in self._listings().values():
            listed |= {*listing.artifacts, *map(digest, listing.pins.files)}
        for folder in (*self._root.glob("artifacts/*/"), *self._root.glob("files/*/")):
            if folder.name not in listed:
                shutil.rmtree(folder)
        for folder in self._stored.artifacts, self._root / "files", self._root:
            with suppress(OSError):
                folder.rmdir()

    def _listings(self) -> dict[str, _Listing]:
        found = {path.stem: read_as(path, _Listing) for path in sorted(self._root.glob("*.json"))}
        return {name: listing for name, listing in found.items() if listing}

    def _require_intact(self, spec: Spec) -> None:
        folder, manifest = self._stored.folder(spec), self._stored.manifest(spec)
        found = {str(path.relative_to(folder)): sha256(path) for path in folder.rglob("*.parquet")}
        if not manifest or found != manifest.checksums:
            raise UserError(f"{folder} is damaged. Restore it from where you got {self.run_dir}.")


def _copy_tables(spec: Spec, source: Cache, target: Cache) -> Manifest:
    """An artifact without its weights. The manifest comes last, so that a part is never taken for whole."""
    manifest, folder = source.manifest(spec), target.folder(spec)
    assert manifest
    manifest = replace(manifest, sizes={name: manifest.sizes[name] for name in manifest.checksums})
    (folder / MANIFEST).unlink(missing_ok=True)
    for name in manifest.checksums:
        write_atomically(folder / name, (source.folder(spec) / name).read_bytes())
    write_json(folder / MANIFEST, manifest)
    return manifest
