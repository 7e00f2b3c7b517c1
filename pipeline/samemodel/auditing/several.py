"""Several endpoints or files in one command. They share alpha."""

import shlex
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from samemodel.auditing.api import options_of
from samemodel.auditing.assembly import audited
from samemodel.auditing.result import Verdict
from samemodel.errors import UserError
from samemodel.progress import Progress
from samemodel.report.audit.text import as_table
from samemodel.report.call import flag
from samemodel.store.files import write_atomically


def audit_together(targets: Sequence[Mapping[str, str]], *, progress: Progress, **flags: Any) -> Verdict:
    """With no reference, each is compared with each other."""
    if any(targets.count(target) > 1 for target in targets):
        raise UserError("One provider is given twice, and would be compared with its own replies.")
    options = [options_of(**flags, **target) for target in targets]
    names, call = dict.fromkeys(name for target in targets for name in target), options[0].call
    shared = replace(call, given={name: value for name, value in call.given.items() if name not in names})
    own = shlex.join(f"{flag(name)}={target.get(name, '')}" for target in targets for name in names)
    with audited(options, f"{shared} {own}", progress) as verdict:
        return verdict


def audit_each(
    targets: Sequence[Mapping[str, str]], *, out: Path, progress: Progress, alpha: float = 0.05, **flags: Any
) -> list[tuple[str, Verdict | str]]:
    """Each target's name, with its verdict or with the trouble that it gave. One's trouble ends no other."""
    found: list[tuple[str, Verdict | str]] = []
    with ExitStack() as unfinished:  # After a kill, the same command pays no endpoint twice.
        for number, target in enumerate(targets, start=1):
            own = {"alpha": alpha / len(targets), "out": out / str(number)}
            own |= {"series": f"{flags['series']}.{number}"} if "series" in flags else {}
            try:
                options = options_of(**{**flags, **target, **own})
                verdict = unfinished.enter_context(audited([options], str(options.call), progress))
                found.append((verdict.target, verdict))
            except UserError as error:
                name = f"{target.get('model') or 'the model'} at endpoint {number}"
                found.append((str(target.get("responses", name)), str(error)))
        if all(isinstance(result, str) and result == found[0][1] for _, result in found):
            raise UserError(str(found[0][1]))
        write_atomically(out / "audit.txt", as_table(found, alpha) + "\n", private=True)
    return found
