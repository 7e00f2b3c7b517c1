"""How figures look. No number depends on it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import yaml

from samemodel.bundle import CONF
from samemodel.config.names import require_known
from samemodel.config.validate import between, check_keys


@dataclass
class Style:
    width: Annotated[float, between(2, 20)] = 6.5  # inches
    font: str = "DejaVu Sans"  # an installed family, or serif, sans-serif or monospace
    font_size: Annotated[float, between(4, 24)] = 8.0  # points
    dpi: Annotated[int, between(50, 600)] = 200
    formats: Annotated[list[str], ("pdf", "png", "svg")] = field(default_factory=lambda: ["pdf", "png"])
    height: Annotated[float | None, between(1, 30)] = None  # inches; by default it follows from the panels
    columns: Annotated[int | None, between(1, 20)] = None  # of panels; by default as many as fit

    def __post_init__(self) -> None:
        check_keys(self, "style.")


def presets() -> list[str]:
    return sorted(path.stem for path in CONF.glob("style/*.yaml"))


def with_presets(overrides: Sequence[str]) -> list[str]:
    """Each style=NAME as the keys that it sets. They come first, so that any other override wins."""
    others = [override for override in overrides if not override.startswith("style=") or "{" in override]
    keys = []
    for name in (override.removeprefix("style=") for override in overrides if override not in others):
        require_known("style", name, presets())
        preset = yaml.safe_load((CONF / "style" / f"{name}.yaml").read_bytes())
        keys += [f"style.{key}={value}" for key, value in preset.items()]
    return [*keys, *others]
