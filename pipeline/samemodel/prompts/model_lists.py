"""Lists of models: one name a line, or a child and its true parent."""

import csv
import re
from pathlib import Path

from samemodel.errors import UserError
from samemodel.prompts.rows import listed
from samemodel.prompts.text import read_text

_COMMENT = re.compile(r"(^|\s)#.*")
_SEPARATOR = re.compile(r"[;\t]")
_HUB_ID = re.compile(r"[\w./@+-]+")
_HEADINGS = {"model", "name", "parent", "child", "candidate", "control"}


def read_models(path: Path) -> list[str]:
    """Hub ids or local folders, each once, in the file's order."""
    return list(dict.fromkeys(name for (name,) in _read_names(path, 1, "one model")))


def read_lineage(path: Path) -> list[tuple[str, str | None]]:
    """Each `child,parent` line, with None for `child,None`. A child that is listed twice comes twice."""
    pairs = _read_names(path, 2, "child,parent or child,None")
    return [(child, None if parent.casefold() == "none" else parent) for child, parent in pairs]


def _read_names(path: Path, width: int, form: str) -> list[list[str]]:
    rows: list[list[str]] = []
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        names = _split(line)
        is_header = not rows and {name.casefold().removesuffix("s") for name in names} <= _HEADINGS
        if not names or is_header:
            continue
        if len(names) != width or not all(map(_is_model, names)):
            raise UserError(
                f"{path}, line {number}: expected {form}, but found {listed(names)}. "
                "A model is a hub id or a local folder; start any other line with #."
            )
        rows.append(names)
    if not rows:
        raise UserError(f"{path} lists no models. Write {form} on each line.")
    return rows


def _split(line: str) -> list[str]:
    cells = next(csv.reader([_SEPARATOR.sub(",", _COMMENT.sub("", line))], skipinitialspace=True))
    return [cell.strip() for cell in cells if cell.strip()]


def _is_model(name: str) -> bool:
    """Anything with a slash may be a folder on the machine that runs the job; a title has none."""
    return bool(_HUB_ID.fullmatch(name)) or "/" in name
