"""Checking each key against the range or choices in its annotation, and how settings bear on each other."""

import datetime
import math
import re
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass, replace
from typing import TYPE_CHECKING, Any

from samemodel.config.names import require_known
from samemodel.errors import UserError

if TYPE_CHECKING:
    from samemodel.config.schema import Config

DTYPES = ("float32", "bfloat16", "float16")
QUANTIZATIONS = ("int8", "nf4", "fp4", "rtn8", "q8_0", "q4_k_m", "fp8", "w4a16", "kv_fp8")
MAX_VALUES = 101  # in a list of numbers: enough for q in steps of 0.01

Range = tuple[Callable[[Any], bool], str]
POSITIVE: Range = (lambda value: 0 < value < math.inf, "above 0")
LEVEL: Range = (lambda value: 0 < value < 1, "between 0 and 1")


def between(low: float, high: float) -> Range:
    return (lambda value: low <= value <= high, f"from {low:,} to {high:,}")


def validate(config: "Config") -> None:
    check_keys(replace(config, experiments={name: config.experiments[name] for name in config.experiment}))
    for key in ("experiment", "q", "tests"):
        if not getattr(config, key):
            raise UserError(f"{key} is empty. List at least one value.")
    if not re.fullmatch(r"\w[\w\u0300-\u036f.+-]*", config.run) or config.run == "cache":
        raise UserError(f"run={config.run} cannot name a folder in results/. Use letters, digits, - and _.")
    try:
        datetime.date.fromisoformat(config.template_date)
    except ValueError:
        raise UserError(f"template_date must look like 2024-07-26, not {config.template_date}.") from None
    if config.prompts.column and not config.prompts.file:
        raise UserError("prompts.column names a column of prompts.file, which is not set.")
    for name, recipe in config.provenance.recipes.items():
        key = f"provenance.recipes.{name}"
        if recipe.rank and not recipe.learning_rate:
            raise UserError(f"{key} has a LoRA's rank, so it needs a learning_rate.")
        if (recipe.rank or recipe.quantization) and (
            recipe.after or recipe.derive or recipe.distill or recipe.epochs > 1
        ):
            raise UserError(
                f"{key}: after, derive, distill and epochs go with neither a LoRA nor quantization."
            )
        if recipe.quantization and recipe.learning_rate and not recipe.rank:
            raise UserError(f"{key} cannot both train every weight and quantize. Give it a LoRA's rank.")


def check_keys(section: Any, prefix: str = "") -> None:
    """Check a dataclass of the schema, or a catalogue of them, and all within it. Null is always allowed."""
    if isinstance(section, dict):
        for name, entry in section.items():
            check_keys(entry, f"{prefix}{name}.")
    for field in fields(section) if is_dataclass(section) else ():
        key, value = prefix + field.name, getattr(section, field.name)
        check_keys(value, f"{key}.")
        for allowed in getattr(field.type, "__metadata__", ()) if value is not None else ():
            if callable(allowed[0]):
                require_range(key, value, allowed)
            else:
                for item in value if isinstance(value, list) else [value]:
                    require_known(key, item, allowed)


def require_range(key: str, value: object, allowed: Range) -> None:
    holds, wording = allowed
    if isinstance(value, list) and len(value) > MAX_VALUES:
        raise UserError(f"{key} lists {len(value):,} values. List {MAX_VALUES} at most.")
    for item in value if isinstance(value, Iterable) else [value]:
        if isinstance(item, Iterable) or not holds(item):
            raise UserError(f"{key} must be {wording}, not {item}.")
