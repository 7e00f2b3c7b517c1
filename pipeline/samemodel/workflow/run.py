"""A run, from its overrides to its results."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from samemodel.config.names import require_known
from samemodel.errors import UserError
from samemodel.progress import Progress, quiet
from samemodel.report import summary
from samemodel.report.tables import read_table
from samemodel.store.cache import disk_errors_explained
from samemodel.workflow.snakemake import Options, execute, prepare


@dataclass(frozen=True, repr=False)
class Results:
    """A run's folder. Printing it gives the command's summary."""

    folder: Path

    @property
    def names(self) -> list[str]:
        return sorted(path.stem for path in self.folder.glob("tables/*.csv"))

    def table(self, name: str) -> pd.DataFrame:
        """One of `names`, as docs/reference/results.md describes it."""
        require_known("table", name, self.names)
        return read_table(self.folder / "tables" / f"{name}.csv")

    def __repr__(self) -> str:
        return f"{summary.recorded(self.folder).export_text()}Tables: {', '.join(self.names)}"

    def _repr_html_(self) -> str:
        return summary.recorded(self.folder).export_html(inline_styles=True, code_format="<pre>{code}</pre>")


def load_results(folder: str | PathLike[str]) -> Results:
    """The results of an earlier run, such as results/small. It needs no cache."""
    results = Results(Path(folder).expanduser().absolute())
    if not results.names:
        raise UserError(f"{folder} has no tables/*.csv. Name a run's folder, such as results/small.")
    return results


def run(
    overrides: Sequence[str] = (),
    *,
    config_dir: str | PathLike[str] | Sequence[str | PathLike[str]] = (),
    snakemake: Sequence[str] = (),
    progress: Progress = quiet,
) -> Results:
    """Do what is not cached, as `samemodel run OVERRIDES --config-dir DIR -- SNAKEMAKE` does.

    >>> run(["experiment=quantization", "q=[0,0.5,1]"]).table("power")  # doctest: +SKIP
    """
    if isinstance(overrides, str) or isinstance(snakemake, str):
        raise UserError("Give the overrides, and Snakemake's arguments, as lists: run(['scale=small']).")
    if (options := Options.parse(snakemake)).only_prints:
        raise UserError("These arguments make Snakemake print, not run. Give them to `samemodel run --`.")
    folders = list(map(str, [config_dir] if isinstance(config_dir, str | PathLike) else config_dir))
    log, notices = logging.getLogger("samemodel"), logging.Handler(logging.WARNING)
    notices.emit = lambda record: progress(record.getMessage(), None)  # type: ignore[method-assign]
    log.addHandler(notices)  # Without one, Python would print what planning logs.
    try:
        with disk_errors_explained():
            plan, launch = prepare([*overrides, *([f"config_dir={folders}"] if folders else [])], options)
            execute(plan, launch, options, progress)
    finally:
        log.removeHandler(notices)
    return Results(plan.run_dir)
