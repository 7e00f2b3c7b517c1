"""Where the files that ship with samemodel are, in a checkout or in an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent

ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parents[1]
CONF = ROOT / "conf"
DATA = ROOT / "benchmarks" / "data"
PROFILES = ROOT / "pipeline" / "profiles"
SNAKEFILE = ROOT / "Snakefile"


def locate(path: str) -> Path:
    """A path from the config. `bundled:NAME` is a file that ships in benchmarks/data."""
    if path.startswith("bundled:"):
        return DATA / path.removeprefix("bundled:")
    return Path(path).expanduser().absolute()
