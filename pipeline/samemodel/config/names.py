"""The error for a name that is not known."""

import difflib
from collections.abc import Collection

from samemodel.errors import UserError


def unknown(what: str, name: object, known: Collection[str]) -> UserError:
    close = difflib.get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {close[0]}? " if close else ""
    return UserError(f"Unknown {what} {name!r}. {hint}The choices are: {', '.join(sorted(known))}.")


def require_known(what: str, name: str, known: Collection[str]) -> None:
    if name not in known:
        raise unknown(what, name, known)
