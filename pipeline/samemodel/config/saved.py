"""Reading a run's saved config.yaml."""

from collections.abc import Sequence
from pathlib import Path
from typing import cast

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from samemodel.config.style import Style, with_presets
from samemodel.errors import UserError, first_line


def saved_style(run_dir: Path, overrides: Sequence[str]) -> Style:
    """The style that the run was drawn in, with overrides such as style.font=serif."""
    overrides = with_presets(overrides)
    if stray := [override for override in overrides if not override.startswith("style.")]:
        raise UserError(
            f"Only style.* can change without a run, not {stray[0]}. Use `samemodel run` for that."
        )
    path = run_dir / "config.yaml"
    try:
        saved = OmegaConf.select(OmegaConf.load(path), "style", default={}) if path.is_file() else {}
        changes = OmegaConf.from_dotlist([override.removeprefix("style.") for override in overrides])
        return cast(Style, OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Style), saved, changes)))
    except (OmegaConfBaseException, yaml.YAMLError) as error:
        reason = first_line(error).rstrip(".")
        raise UserError(f"Bad style, in {path} or an override: {reason}.") from None
