"""How figures look. No number depends on it."""

from dataclasses import dataclass, field

from samemodel.errors import UserError

FORMATS = ("pdf", "png", "svg")
_LIMITS = {"width": (2, 20), "font_size": (4, 24), "dpi": (50, 600)}


@dataclass
class Style:
    """Size, font and file formats of the figures."""

    width: float = 6.5  # inches; a figure's height follows from its panels
    font: str = "DejaVu Sans"  # an installed family, or serif, sans-serif or monospace
    font_size: float = 8.0  # points
    dpi: int = 200
    formats: list[str] = field(default_factory=lambda: ["pdf", "png"])  # any of FORMATS

    def __post_init__(self) -> None:
        for name, (low, high) in _LIMITS.items():
            if not low <= getattr(self, name) <= high:
                raise UserError(
                    f"style.{name} is {getattr(self, name)}. Choose a value from {low} to {high}."
                )
        for name in self.formats:
            if name not in FORMATS:
                raise UserError(f"style.formats has {name!r}. Choose among {', '.join(FORMATS)}.")
