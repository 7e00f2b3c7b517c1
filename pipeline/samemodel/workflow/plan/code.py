"""Tying a cheap job to the code that it runs."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TypeVar

from samemodel.plugins.source import source_digest
from samemodel.store.files import sha256
from samemodel.store.spec import Spec, Value, digest

S = TypeVar("S", bound=Spec)


def with_code(spec: S, *definitions: Value, files: Iterable[Path] = ()) -> S:
    """The spec, named also by its stage's source, and by the tests, scores and files that it is given."""
    given = [
        *(definition.key for definition in definitions),
        *map(sha256, sorted(filter(Path.is_file, files))),
    ]
    return replace(spec, code_hash=digest([stage_source(spec.module()), given]))


@cache
def stage_source(module: str) -> str | None:
    """Remembered for one plan only, since a notebook lives through many edits."""
    return source_digest(f"{module}.run")
