"""What an audit showed of the substitutes that its user named."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from samemodel.stats.near_ties import NAME, Lean

if TYPE_CHECKING:
    from samemodel.auditing.result import Share, Verdict


def leans(audit: Verdict) -> dict[str, Lean]:
    """Toward each suspect, the largest first."""
    found = audit.details.leans if audit.details else {}
    return dict(sorted(found.items(), key=lambda pair: -pair[1].value))


def share_found(audit: Verdict) -> Share | None:
    """The likeliest suspect's, if the test for suspects rejects and some share of it fits."""
    rejects = "lr" in audit.tests and audit.tests["lr"].rejects
    return audit.share if rejects and audit.share and audit.share.fits else None


def pointed_to(audit: Verdict) -> str | None:
    """The suspect that fits best, of those whose own test rejects."""
    if share := share_found(audit):
        return share.suspect
    by_evidence = sorted(audit.tests.items(), key=lambda pair: pair[1].p_value)
    shown = [name.partition(": ")[2] for name, part in by_evidence if part.rejects]
    return next((name for name in (*leans(audit), *shown) if name and name in shown), None)


def shows_in_near_ties(audit: Verdict) -> bool:
    return any(name.startswith(NAME) and part.rejects for name, part in audit.tests.items())


def limits(audit: Verdict) -> dict[str, int]:
    """The most percent of the queries that a suspect can have answered, for those that have such a limit."""
    percents = {name: math.ceil(100 * share - 1e-6) for name, share in audit.ruled_out.items()}
    return {name: percent for name, percent in percents.items() if 0 < percent < 100}
