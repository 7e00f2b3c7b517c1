"""A run's run.json: how each of its experiments was made."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from samemodel.errors import UserError
from samemodel.store.files import write_atomically


@dataclass(frozen=True)
class ExperimentRecord:
    """What it takes to make one experiment's rows again."""

    fingerprint: str  # identifies the settings that the rows depend on
    description: str
    command: str
    config: str  # resolved YAML
    commit: str | None  # None outside a git checkout
    revisions: dict[str, str]
    packages: dict[str, str]
    hardware: list[str]
    seconds_by_stage: dict[str, float]


class _RunFile(BaseModel):
    format: Literal[1]
    experiments: dict[str, ExperimentRecord]


def read_record(run_dir: Path) -> dict[str, ExperimentRecord]:
    """The run's records by experiment name; none if it has no run.json."""
    path = run_dir / "run.json"
    try:
        return _RunFile.model_validate_json(path.read_bytes()).experiments
    except FileNotFoundError:
        return {}
    except ValidationError as error:
        problem = error.errors()[0]
        if problem["loc"] == ("format",) and isinstance(problem["input"], int):
            raise UserError(
                f"{path} is in format {problem['input']}, which this version cannot read. Upgrade samemodel."
            ) from None
        where = ".".join(map(str, problem["loc"])) or "the file"
        raise UserError(
            f"{path} is damaged ({where}: {problem['msg']}). Restore it, or delete it and run again."
        ) from None


def write_record(run_dir: Path, records: Mapping[str, ExperimentRecord]) -> None:
    """Replace the run's run.json in one step."""
    text = _RunFile(format=1, experiments=dict(records)).model_dump_json(indent=2)
    write_atomically(run_dir / "run.json", text + "\n")
