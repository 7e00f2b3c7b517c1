"""Small files that several processes read and replace."""

import hashlib
import json
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from samemodel.errors import UserError


def write_atomically(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any]:
    """The object in a file; empty if there is no such file."""
    try:
        return json.loads(path.read_bytes())
    except FileNotFoundError:
        return {}
    except ValueError:
        raise UserError(f"{path} is damaged. Restore or delete it, and run again.") from None


def write_json(path: Path, data: object) -> None:
    write_atomically(path, json.dumps(data, indent=1) + "\n")


@contextmanager
def editing_json(path: Path) -> Iterator[dict[str, Any]]:
    """Change a file's object in place, one process at a time."""
    with FileLock(path.with_suffix(".lock")):
        data = read_json(path)
        yield data
        write_json(path, data)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
