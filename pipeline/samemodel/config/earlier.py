"""--from: the config of an earlier run, as the base of a new one."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import II

from samemodel.bundle import locate
from samemodel.errors import UserError

# These belong to the machine, name code to run or publish prompts. No one else's folder may choose them.
_NOT_INHERITED = (
    "cache_dir",
    "overwrite",
    "keep_pools",
    "config_dir",
    "resources",
    "trust",
    "test_definitions",
    "score_definitions",
)


def earlier_config(folder: str, asked: Sequence[str] | None) -> dict[str, Any]:
    """That of the first experiment asked for that has pools. By default, all that have them are chosen."""
    configs = _pooled_configs(locate(folder))
    config = configs[next(name for name in (*(asked or ()), *configs) if name in configs)]
    config["experiments"] |= {name: own["experiments"][name] for name, own in configs.items()}
    return {key: value for key, value in config.items() if key not in _NOT_INHERITED} | {
        "experiment": list(configs),
        "run": f"{locate(folder).resolve().name}-again",
        "compute": {"block": config["compute"]["block"]},
    }


def _pooled_configs(folder: Path) -> dict[str, dict[str, Any]]:
    record = folder / "run.json"
    if not record.is_file():
        raise UserError(f"{folder} has no run.json. Give --from a run's folder, such as results/small.")
    if not (names := sorted(path.stem for path in folder.glob("pools/*.json"))):
        raise UserError(
            f"{folder} has no pools. A run keeps them only if its prompts are the bundled ones. For others, "
            "or for an older run, repeat its command with keep_pools=all. What is cached is not made again."
        )
    try:
        records = json.loads(record.read_bytes())["experiments"]
        return {name: _linked(_literal(yaml.safe_load(records[name]["config"]))) for name in names}
    except (ValueError, KeyError, TypeError, yaml.YAMLError):
        raise UserError(f"{record} is damaged. Restore it from where you got that folder.") from None


def _literal(value: Any) -> Any:
    """Hydra would resolve an interpolation in it, which could copy the environment into the new run."""
    if isinstance(value, dict):
        return {key: _literal(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def _linked(config: dict[str, Any]) -> dict[str, Any]:
    """A saved config is resolved. What an experiment took from the run must follow an override again."""
    for experiment in config["experiments"].values():
        if experiment["references"] == [config["reference"]]:
            experiment["references"] = [II("reference")]
        if experiment["prompts"] == [config["prompts"]["name"]]:
            experiment["prompts"] = [II("prompts.name")]
        for key, value in config["pool"].items():
            if experiment["pool"][key] == value:
                experiment["pool"][key] = II(f"pool.{key}")
    return config
