"""What the cache remembers of each run: the artifacts that it needs, and the files that it was left with."""

from collections.abc import Collection, Iterator
from pathlib import Path

from samemodel.store.cache import Cache
from samemodel.store.files import editing_json, read_json
from samemodel.store.record import read_record
from samemodel.store.spec import digest

CLAIMS = "claims"  # the lock that keeps a run from claiming what `prune` is removing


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
        with self._cache.lock(CLAIMS), editing_json(self._path) as receipt:
            receipt["run_dir"] = str(self.run_dir)
            claims = receipt.setdefault("needs", {}).get(experiment, {})
            kept = {old: names for old, names in claims.items() if published and old == published.fingerprint}
            receipt["needs"][experiment] = kept | {fingerprint: sorted(artifacts)}

    def needs(self) -> set[str]:
        """For each experiment, what the latest claim names, and what is behind the published rows."""
        published = {record.fingerprint for record in read_record(self.run_dir).values()}
        return {
            name
            for claims in read_json(self._path).get("needs", {}).values()
            for fingerprint in {list(claims)[-1], *published}
            for name in claims.get(fingerprint, [])
        }

    def seal(self, style: str) -> None:
        """Note that the run's figures and report are true to its tables."""
        with editing_json(self._path) as receipt:
            receipt["seal"] = self._state(style)

    def is_sealed(self, style: str) -> bool:
        return read_json(self._path).get("seal") == self._state(style)

    def _state(self, style: str) -> str:
        patterns = ("tables/*", "figures/*", "report.html", "run.json", "config.yaml")
        files = sorted(path for pattern in patterns for path in self.run_dir.glob(pattern))
        return digest([style, [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in files]])


def kept_runs(cache: Cache) -> Iterator[Receipt]:
    """The runs made with this cache whose folders still exist."""
    for path in sorted(cache.root.glob("runs/*.json")):
        run_dir = read_json(path).get("run_dir")
        if run_dir and Path(run_dir).is_dir():
            yield Receipt(cache, Path(run_dir))
