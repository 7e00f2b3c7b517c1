"""How figures look. No number depends on it."""

from dataclasses import dataclass, field


@dataclass
class Style:
    """Size, font and file formats of the figures."""

    width: float = 6.5  # inches; a figure's height follows from its panels
    font: str = "DejaVu Sans"  # an installed family, or serif, sans-serif or monospace
    font_size: float = 8.0  # points
    dpi: int = 200
    formats: list[str] = field(default_factory=lambda: ["pdf", "png"])  # any of pdf, png, svg
