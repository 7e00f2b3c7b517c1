"""Artifacts: one folder for each spec, which appears whole or not at all. See docs/reference/cache.md."""

import errno
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from samemodel.errors import UserError, disk_full, is_disk_full
from samemodel.store import machine
from samemodel.store.files import read_as, read_json, sha256, write_json
from samemodel.store.spec import Spec, ancestry

FORMAT = 1
MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Manifest:
    format: int
    title: str
    spec: dict[str, Any]
    sizes: dict[str, int]
    checksums: dict[str, str]  # of the tables; hashing weights would cost every job many seconds
    seconds: float
    hardware: str
    packages: dict[str, str]
    code_hash: str = ""  # of a cheap stage


class Cache:
    def __init__(self, root: Path, *, private: bool = False):
        """With `private`, whatever is written that holds prompts or replies is for its owner alone."""
        self.root, self.private = root, private
        self.artifacts = root / "artifacts"
        self.drafts = root / "drafts"

    def folder(self, spec: Spec) -> Path:
        return self.artifacts / spec.name

    def manifest(self, spec: Spec) -> Manifest | None:
        """The artifact's manifest, or None if the artifact is missing or any file of it is cut short."""
        folder = self.folder(spec)
        written_in = FORMAT
        with suppress(UserError, FileNotFoundError):
            written_in = read_json(folder / MANIFEST).get("format", FORMAT)
            found = read_as(folder / MANIFEST, Manifest) if written_in == FORMAT else None
            if found and all((folder / name).stat().st_size == n for name, n in found.sizes.items()):
                return found
        if isinstance(written_in, int) and written_in > FORMAT:
            raise UserError(f"{folder} was written by a newer samemodel. Upgrade, or use another cache_dir.")
        return None

    def stamp(self, spec: Spec) -> int | None:
        """What tells an artifact from one that is made again under its name."""
        with suppress(FileNotFoundError):
            return (self.folder(spec) / MANIFEST).stat().st_mtime_ns
        return None

    def has(self, spec: Spec) -> bool:
        return spec.cached and self.manifest(spec) is not None

    def open(self, spec: Spec) -> Path:
        """The folder of an artifact that is about to be read."""
        folder, manifest = self.folder(spec), self.manifest(spec)
        if manifest and all(sha256(folder / name) == value for name, value in manifest.checksums.items()):
            return folder
        if manifest:  # Otherwise it may be whole, and only out of this node's sight.
            (folder / MANIFEST).unlink(missing_ok=True)
        raise UserError(f"{folder} is missing or damaged. Run the same command again to rebuild it.")

    def build(self, spec: Spec, write: Callable[[Path], None]) -> None:
        """Have `write` fill a folder, unless the artifact exists. The first writer wins.

        Samples differ between devices, so a second job must not replace responses that were scored.
        """
        with self.lock(spec.name):
            if self.has(spec):
                return
            for leftover in [self.folder(spec), *self.drafts.glob(f"{spec.name}.*")]:
                shutil.rmtree(leftover, ignore_errors=True)
            draft = self.drafts / f"{spec.name}.{uuid.uuid4().hex}"
            is_private = self.private and any(source.holds_prompts for source in ancestry([spec]))
            draft.mkdir(0o700 if is_private else 0o777, parents=True)
            self.artifacts.mkdir(exist_ok=True)
            try:
                started, stamps = time.monotonic(), list(map(self.stamp, spec.inputs()))
                write(draft)
                if any(old and old != self.stamp(x) for old, x in zip(stamps, spec.inputs(), strict=True)):
                    raise UserError("Another run is remaking this job's inputs. Run the same command again.")
                write_json(draft / MANIFEST, _manifest(spec, draft, time.monotonic() - started))
                draft.rename(self.folder(spec))
            except OSError:
                # Where locks do not reach between nodes, the rename decides: it never replaces a folder.
                if not self.has(spec):
                    raise
            finally:
                shutil.rmtree(draft, ignore_errors=True)

    def lock(self, name: str) -> FileLock:
        return FileLock(self.root / "locks" / name)

    def is_locked(self, name: str) -> bool:
        try:
            with self.lock(name).acquire(blocking=False):
                return False
        except Timeout:
            return True


@contextmanager
def disk_errors_explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if is_disk_full(error):
            raise UserError(disk_full("the cache")) from None
        if error.errno in (errno.EACCES, errno.EPERM, errno.EROFS):
            raise UserError(
                f"Cannot use {error.filename}: {error.strerror}. Change its permissions or, "
                "if it is in the cache, name a cache_dir that you can write to."
            ) from None
        raise UserError(str(error)) from error


def _manifest(spec: Spec, folder: Path, seconds: float) -> Manifest:
    files = {str(path.relative_to(folder)): path for path in sorted(folder.rglob("*")) if path.is_file()}
    return Manifest(
        format=FORMAT,
        title=spec.title(),
        spec=spec.identity(),
        sizes={name: path.stat().st_size for name, path in files.items()},
        checksums={name: sha256(path) for name, path in files.items() if path.suffix == ".parquet"},
        seconds=round(seconds, 2),
        hardware=machine.hardware(),
        packages=machine.packages(),
        code_hash=spec.code_hash,
    )
