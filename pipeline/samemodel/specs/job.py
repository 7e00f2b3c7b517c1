"""A job's file: its spec, and how it is to run."""

import json
import pkgutil
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from samemodel import specs
from samemodel.store.spec import Spec, Value, from_json, to_json


@dataclass(frozen=True, kw_only=True)
class Runtime(Value):
    """Settings that change a result by rounding at most, and so are in no key."""

    cache_dir: str
    device: str = "auto"
    memory_gb: float = 1.0
    remote_code: bool = False
    pickle: bool = False


@dataclass(frozen=True, kw_only=True)
class Job(Value):
    spec: Spec
    runtime: Runtime

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(to_json(self)))

    @staticmethod
    def load(path: Path) -> "Job":
        for module in pkgutil.iter_modules(specs.__path__):
            import_module(f"{specs.__name__}.{module.name}")  # defines the types that the file names
        return from_json(json.loads(path.read_text()))
