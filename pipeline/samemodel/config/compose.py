"""From command-line overrides to a checked Config."""

import re
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import islice
from pathlib import Path
from typing import Any, cast

import hydra
import yaml
from hydra.core.config_store import ConfigStore
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override, Quote, QuotedString, ValueType
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from samemodel.bundle import CONF, locate
from samemodel.config.earlier import earlier_config
from samemodel.config.names import require_known, unknown
from samemodel.config.schema import Config, SweepConfig
from samemodel.config.smoke import shrink
from samemodel.config.style import with_presets
from samemodel.config.validate import MAX_VALUES, validate
from samemodel.errors import UserError, first_line

# Every file of these groups is loaded, so that a run can use several of each.
CATALOGUES = {
    "model": "models",
    "variant": "variants",
    "prompts": "prompt_sets",
    "benchmark": "benchmarks",
    "endpoint": "endpoints",
    "test": "test_definitions",
    "score": "score_definitions",
    "experiment": "experiments",
}
# `model=NAME` and its like set this field of each chosen experiment.
SHORTHANDS = {
    "model": "references",
    "variant": "variants",
    "prompts": "prompts",
    "routing": "routing",
    "benchmark": "benchmarks",
    "endpoint": "endpoints",
}
SWEEPS = [setting.name for setting in fields(SweepConfig)]
_PATH_KEYS = (
    "from_run",
    "file",
    "system_prompt_file",
    "cache_dir",
    "config_dir",
    "lists",
    "folder",
    "source",
    "adapter",
)
_HYDRA = threading.Lock()  # Its state is global.

ConfigStore.instance().store(name="schema", node=Config)


@dataclass
class _Request:
    """The overrides, parted into those that Hydra takes as they are and those that mean more here."""

    scale: str = ""
    from_run: str | None = None
    experiments: list[str] | None = None
    folders: list[str] = field(default_factory=list)
    in_experiments: dict[str, list[Any]] = field(default_factory=dict)
    additions: dict[str, Any] = field(default_factory=dict)
    plain: list[str] = field(default_factory=list)


def compose(overrides: Sequence[str]) -> Config:
    try:
        config = _compose(_parse(overrides))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise _explain(error) from None
    validate(config)
    return shrink(config) if config.smoke else config


def groups(overrides: Sequence[str]) -> dict[str, list[str]]:
    """Each config group's options, with those of the config folders that the overrides name."""
    folders = _parse(overrides).folders
    return {group: _options(group, folders) for group in ("scale", "style", *CATALOGUES)}


def to_yaml(config: Config) -> str:
    """Only the endpoints that the run queries are checked for secrets, so only those are saved."""
    chosen = [config.experiments[name] for name in config.experiment]
    queried = {
        name for experiment in chosen if experiment.family == "providers" for name in experiment.endpoints
    }
    served = {
        name for experiment in chosen if experiment.family != "provenance" for name in experiment.variants
    }
    queried |= served - set(config.variants)
    endpoints = {name: entry for name, entry in config.endpoints.items() if name in queried}
    return yaml.safe_dump(asdict(replace(config, endpoints=endpoints)), allow_unicode=True, sort_keys=False)


def parse_override(text: str) -> Override:
    try:
        return OverridesParser.create().parse_override(_quoted(text))
    except HydraException:
        raise UserError(
            f"Cannot read the override {text!r}. Write key=value or key=[a,b]; quote a value that has "
            "signs such as ( = , twice, as in \"key='a (1).csv'\". Snakemake's options go after --."
        ) from None


def swept_values(override: Override) -> list[str]:
    """Those of a sweep such as a,b or range(0,1,0.25)."""
    if override.value_type in (ValueType.GLOB_CHOICE_SWEEP, ValueType.INTERVAL_SWEEP):
        raise UserError(f"Cannot sweep {override.input_line}. List the values, or use range().")
    values = list(islice(override.sweep_string_iterator(), MAX_VALUES + 1))
    if not 0 < len(values) <= MAX_VALUES:
        raise UserError(f"{override.input_line} must have from 1 to {MAX_VALUES} values.")
    return values


def _parse(overrides: Sequence[str]) -> _Request:
    request = _Request()
    for override in map(parse_override, with_presets(overrides)):
        key, text = override.key_or_group, str(override.input_line)
        if override.is_sweep_override():
            listed = ",".join(swept_values(override))
            raise UserError(
                f"Write a list in brackets, {key}=[{listed}], or add -m for a run with each value."
            )
        value = override.value()
        values = value if isinstance(value, list) else [value]
        if key == "scale":
            request.scale = str(value)
        elif key == "from_run":
            request.from_run = None if value is None else str(value)
        elif key == "experiment":
            request.experiments = list(map(str, values))
        elif key in ("config_dir", "hydra.searchpath"):
            request.folders += [str(folder).removeprefix("file://") for folder in values]
        elif key in SHORTHANDS:
            request.in_experiments[SHORTHANDS[key]] = values
        elif text.startswith("+") and key.partition(".")[0] in CATALOGUES.values():
            request.additions[key] = value
        elif key == "seed" and isinstance(value, list):
            request.plain.append(f"seeds={text.partition('=')[2]}" if value else text)
        elif key == "seed":
            request.plain += [text, "seeds=[]"]
        elif key in SWEEPS and isinstance(value, list):
            request.in_experiments[f"sweep.{key}"] = values
        elif key in ("q", "tests") and not isinstance(value, list):
            request.plain.append(f"{key}=[{value}]")
        else:
            request.plain.append(text)
    if not (request.scale or request.from_run):
        request.scale = "quick"
    return request


def _quoted(override: str) -> str:
    """Hydra takes letters beyond ASCII, and a path's commas and brackets, only in quotes."""
    key, _, value = override.partition("=")
    is_path = key.rpartition(".")[2] in _PATH_KEYS or _exists(value)
    if is_path and re.match(r"""(?!\$\{)[^[{'"].*[^\w./-]""", value):
        return f"{key}={QuotedString(value, Quote.single).with_quotes()}"
    if value.isascii() or {"'", '"'} & set(value):
        return override
    return f"{key}=" + re.sub(r"[^\[\],]+", lambda x: x[0] if x[0].isascii() else f"'{x[0].strip()}'", value)


def _exists(path: str) -> bool:
    try:
        return Path(path).expanduser().exists()
    except (OSError, RuntimeError):  # too long for a name, or in no user's home
        return False


def _by_hydra(request: _Request) -> DictConfig:
    scale = _scale(request)
    # One defaults list names every entry. An override for each would cost Hydra quadratic time.
    entries = [
        f"/{group}/{name}@_global_.{catalogue}.{name}"
        for group, catalogue in CATALOGUES.items()
        for name in _options(group, request.folders)
    ]
    search = f"hydra.searchpath={[f'file://{locate(folder)}' for folder in request.folders]}"
    with _HYDRA, hydra.initialize_config_dir(str(CONF), version_base="1.3"):
        ConfigStore.instance().store("all", {"defaults": entries}, group="catalogues", package="_global_")
        if request.from_run:
            earlier = earlier_config(request.from_run, request.experiments)
            ConfigStore.instance().store("run", earlier, group="earlier", package="_global_")
        # The scale comes last, since it changes what the experiments' own files say.
        return hydra.compose("config", [search, "+catalogues=all", scale, *request.plain])


def _scale(request: _Request) -> str:
    """The override that adds the scale, or the earlier run that stands in its place."""
    if not request.from_run:
        require_known("scale", request.scale, _options("scale", request.folders))
        return f"+scale={request.scale}"
    if request.scale:
        raise UserError(f"--from takes its scale from {request.from_run}. Leave out scale={request.scale}.")
    return "+earlier=run"


def _compose(request: _Request) -> Config:
    merged = _by_hydra(request)
    if request.additions or any(text.startswith(("+", "~")) for text in request.plain):
        merged = _in_schema(merged, request.additions)
    merged.scale = request.scale or merged.scale
    merged.config_dir, merged.from_run = request.folders, request.from_run
    merged.seed = next(iter(merged.seeds), merged.seed)
    chosen = list(merged.experiment) if request.experiments is None else request.experiments
    if "all" in chosen and request.from_run:
        chosen = [*merged.experiment, *(name for name in chosen if name != "all")]
    elif "all" in chosen:  # One that needs a provider, a server or thousands of files must be named.
        free = [
            name
            for name, experiment in merged.experiments.items()
            if experiment.family not in ("providers", "hosted", "audits")
        ]
        chosen = [*free, *(name for name in chosen if name != "all")]
    merged.experiment = list(dict.fromkeys(chosen))
    for name in merged.experiment:
        require_known("experiment", name, [*merged.experiments, "all"])
        for key, values in request.in_experiments.items():
            OmegaConf.update(merged.experiments[name], key, values, merge=False)
    config = cast(Config, OmegaConf.to_object(merged))
    _require_keys_named(request, config)
    return config


def _require_keys_named(request: _Request, config: Config) -> None:
    """An endpoint's file names a key for its own address, and for no other."""
    overridden = {text.lstrip("+").partition("=")[0] for text in request.plain} | request.additions.keys()
    for name, endpoint in config.endpoints.items():
        address, key = f"endpoints.{name}.base_url", f"endpoints.{name}.key_variable"
        if endpoint.key_variable and address in overridden and key not in overridden:
            raise UserError(
                f"{address} would send {endpoint.key_variable} to another host. Give {key} too, or null."
            )


def _in_schema(composed: DictConfig, additions: dict[str, Any]) -> DictConfig:
    """Hydra lets `+typo=1` through, and cannot add an entry to a typed catalogue. A merge mends both."""
    added = OmegaConf.create()
    for key, value in additions.items():
        OmegaConf.update(added, key, value)
    schema = OmegaConf.structured(Config)
    return cast(DictConfig, OmegaConf.unsafe_merge(schema, OmegaConf.to_container(composed), added))


def _options(group: str, folders: Sequence[str]) -> list[str]:
    if missing := [folder for folder in folders if not locate(folder).is_dir()]:
        raise UserError(f"The config folder {missing[0]} does not exist.")
    names = sorted(
        {file.stem for root in (CONF, *map(locate, folders)) for file in root.glob(f"{group}/*.yaml")}
    )
    if odd := [name for name in names if not re.fullmatch(r"[A-Za-z][\w-]*", name)]:
        raise UserError(f"Rename {group}/{odd[0]}.yaml: a name is a letter, then letters, digits, - or _.")
    return names


def _explain(error: BaseException) -> UserError:
    """Hydra wraps the error that names the key in one that does not."""
    cause = error
    while not isinstance(cause, OmegaConfBaseException) and (inner := cause.__cause__ or cause.__context__):
        cause = inner
    if not isinstance(cause, OmegaConfBaseException):
        return UserError(f"Cannot read the config: {' '.join(str(error).split())}")
    if isinstance(cause, KeyError | AttributeError) and isinstance(cause.parent_node, DictConfig):
        section = str(cause.full_key).removesuffix(str(cause.key))
        if section.rstrip(".") in CATALOGUES.values():
            return UserError(f"There is no {cause.full_key}. To add it, start the override with +.")
        if (key := cause.full_key) in SHORTHANDS:
            return UserError(
                f"{key} is a shorthand for the command line, as in {key}=NAME, not a config key."
            )
        known = [*cause.parent_node, *([] if section else SHORTHANDS)]
        return unknown("config key", cause.full_key, {f"{section}{key!s}" for key in known})
    reason = first_line(cause).rstrip(".")
    return UserError(
        f"Bad value for {cause.full_key}: {reason}." if cause.full_key else f"{error}: {reason}."
    )
