"""What the cache remembers of each run: the artifacts that it needs, and the files that it was left with."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from samemodel.store.cache import Cache
from samemodel.store.files import editing_json, read_as
from samemodel.store.record import read_record
from samemodel.store.spec import digest

CLAIMS = "claims"  # the lock that keeps a run from claiming what `prune` is removing


@dataclass
class _Notes:
    __pydantic_config__ = {"extra": "forbid"}  # noqa: RUF012  A damaged key must not pass for "needs nothing".

    run_dir: str = ""
    needs: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by experiment, then fingerprint
    editions: dict[str, str] = field(default_factory=dict)  # of each experiment's rows
    seal: str = ""


class Receipt:
    def __init__(self, cache: Cache, run_dir: Path):
        self.run_dir = run_dir
        self._cache = cache
        self.name = f"run-{digest(str(run_dir))}"
        self._path = cache.root / "runs" / f"{self.name}.json"

    def claim(self, experiment: str, fingerprint: str, artifacts: Collection[str]) -> None:
        """Keep these artifacts from `prune`, along with those behind the experiment's published rows."""
        published = read_record(self.run_dir).get(experiment)
        self.run_dir.mkdir(parents=True, exist_ok=True)
        with self._cache.lock(CLAIMS), editing_json(self._path, _Notes) as notes:
            notes.run_dir, claims = str(self.run_dir), notes.needs.get(experiment, {})
            kept = {old: names for old, names in claims.items() if published and old == published.fingerprint}
            notes.needs[experiment] = kept | {fingerprint: sorted(artifacts)}

    def needs(self) -> set[str]:
        """For each experiment, what the latest claim names, and what is behind the published rows."""
        published = {record.fingerprint for record in read_record(self.run_dir).values()}
        return {
            name
            for claims in _read(self._path).needs.values()
            for fingerprint in {*list(claims)[-1:], *published}
            for name in claims.get(fingerprint, [])
        }

    def publish(self, experiment: str, edition: str) -> None:
        """Note which code and artifacts the experiment's rows were made from."""
        with editing_json(self._path, _Notes) as notes:
            notes.editions[experiment] = edition

    def seal(self, drawn_by: str) -> None:
        """Note that the run's figures and report are true to its tables."""
        with editing_json(self._path, _Notes) as notes:
            notes.seal = self._state(drawn_by)

    def is_sealed(self, editions: dict[str, str], drawn_by: str) -> bool:
        notes = _read(self._path)
        return editions.items() <= notes.editions.items() and notes.seal == self._state(drawn_by)

    def _state(self, drawn_by: str) -> str:
        patterns = ("tables/*", "figures/*", "pools/**/*.*", "report.html", "run.json", "config.yaml")
        files = sorted(path for pattern in patterns for path in self.run_dir.glob(pattern))
        return digest([drawn_by, [(x.name, x.stat().st_size, x.stat().st_mtime_ns) for x in files]])


def kept_runs(cache: Cache) -> Iterator[Receipt]:
    """The runs made with this cache whose folders still exist."""
    for path in sorted(cache.root.glob("runs/*.json")):
        if (run_dir := _read(path).run_dir) and Path(run_dir).is_dir():
            yield Receipt(cache, Path(run_dir))


def _read(path: Path) -> _Notes:
    return read_as(path, _Notes) or _Notes()
