"""Finding a `_target_`, and calling it so that any fault is told under its name."""

import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import invalidate_caches
from pathlib import Path
from typing import Any

from samemodel.bundle import locate
from samemodel.config.schema import Config
from samemodel.errors import UserError, first_line
from samemodel.plugins.source import source_digest
from samemodel.store.spec import Value

_searched: set[Path] = set()  # the config folders that this process has put on its path


@dataclass(frozen=True, kw_only=True)
class Plugin(Value):
    target: str
    source: str  # a hash of its code
    label: str = field(compare=False)  # such as "test mine"
    folders: tuple[str, ...] = field(compare=False)

    @classmethod
    def find(cls, kind: str, name: str, target: str, config: Config) -> "Plugin":
        folders, label = tuple(str(locate(folder)) for folder in config.config_dir), f"{kind} {name}"
        try:
            source = source_digest(target, folders)
        except SyntaxError as error:
            raise UserError(
                f"The {label} has a syntax error in {error.filename}, line {error.lineno}."
            ) from None
        if source is None:
            raise UserError(
                f"The {label} names {target}, which is not found. Write `_target_: MODULE.FUNCTION`, for a "
                "MODULE.py at the top of the config folder, or an installed one."
            )
        return cls(target=target, source=source, label=label, folders=folders)

    @property
    def is_ours(self) -> bool:
        return self.target.startswith("samemodel.")

    @cached_property
    def function(self) -> Any:
        if source_digest(self.target, self.folders) != self.source:
            raise self.error("has changed since this run was planned. Run the same command again")
        if not self.is_ours:
            _search(self.folders)
        with self._blamed():
            return pkgutil.resolve_name(self.target)

    def __call__(self, *arguments: object) -> Any:
        function = self.function
        with self._blamed():
            return function(*arguments)

    def error(self, problem: str) -> UserError:
        return UserError(f"The {self.label} ({self.target}) {problem}.")

    @contextmanager
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except UserError:
            raise
        except (Exception, SystemExit) as error:
            frames = traceback.extract_tb(error.__traceback__)
            theirs = [frame for frame in frames if frame.filename.startswith(self.folders)]
            where = "".join(f" in {Path(frame.filename).name}, line {frame.lineno}" for frame in theirs[-1:])
            said = first_line(error).rstrip(".")
            raise self.error(f"raised {type(error).__name__}{where}: {said}") from error


def _search(folders: tuple[str, ...]) -> None:
    """Make these folders' modules importable as they are now: a notebook lives through many edits."""
    for name, module in list(sys.modules.items()):
        file, path = getattr(module, "__dict__", {}).get("__file__"), Path(*name.split("."))
        if any(file in (f"{folder / path}.py", str(folder / path / "__init__.py")) for folder in _searched):
            del sys.modules[name]
    sys.path[:] = [*folders, *(entry for entry in sys.path if Path(entry) not in _searched)]
    _searched.update(map(Path, folders))
    sys.dont_write_bytecode = True  # Python would miss an edit of the same size within a second.
    invalidate_caches()
