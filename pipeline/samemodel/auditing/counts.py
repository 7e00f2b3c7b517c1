"""What a server's counts of prompt tokens show. A gap is its count less the reference's, or NaN with none."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from samemodel.auditing.result import Finding
from samemodel.stats.observed import Mask

MISCOUNTED = "whose count of prompt tokens shows another input, such as a prompt cut to the server's context"
_LONGEST_TEMPLATE = 256  # tokens that the reference's template may have, and the server's lack
_OTHER_TOKENIZER = 0.35  # the share of a prompt's tokens that another tokenizer may save


def miscounted(counts: pd.Series, gaps: pd.Series, groups: Iterable[Mask] = ()) -> Mask:
    """The rows whose input was not what we have.

    A gap that most rows share, or most of a group's, comes from a template or a tokenizer. It sets nothing
    aside, or another model would escape by it. The diagnosis tests what it would explain.
    """
    found = _odd(counts, gaps)
    for rows in groups if found.any() else ():
        found[rows] &= _odd(counts[rows], gaps[rows])
    return found


def _odd(counts: pd.Series, gaps: pd.Series) -> Mask:
    is_off = gaps.notna() & (gaps != 0)
    at_most = (counts == counts.max()) & (gaps < 0)
    is_cut = (gaps < -_LONGEST_TEMPLATE) | (at_most & (gaps[at_most].nunique() >= 3))
    if (steady := _steady(gaps)) is not None and is_off.sum() > gaps.count() / 2:
        is_off &= (gaps - steady).abs() > max(abs(steady) / 2, 2)
    elif is_off.sum() >= 0.75 * gaps.count():
        is_off &= gaps < -_OTHER_TOKENIZER * (counts - gaps)
    return (is_off | is_cut).to_numpy(copy=True)


def added_tokens(gaps: pd.Series) -> int | None:
    """Those of a hidden system prompt, or of another template."""
    # A count that leaves out a cached prefix is right at least once.
    return None if gaps.max() == 0 else _steady(gaps)


def count_findings(gaps: pd.Series, usual: str = "the reference") -> list[Finding]:
    """Added text changes every count alike. Another tokenizer changes each by its own amount."""
    if (off := np.count_nonzero(gaps := gaps.dropna())) <= len(gaps) / 20:
        return []
    if gap := added_tokens(gaps):
        text = (
            f"For {off} of {len(gaps)} queries the endpoint counts about {abs(gap)} "
            f"{'more' if gap > 0 else 'fewer'} prompt tokens than {usual}. It may be "
            f"{'adding a hidden' if gap > 0 else 'dropping a'} system prompt, or using another chat template."
        )
        return [Finding("template", text)]
    text = (
        f"For {off} of {len(gaps)} queries the endpoint's count of prompt tokens is off, by "
        f"{gaps.min():+.0f} to {gaps.max():+.0f}. It may use another tokenizer, estimate its counts, or "
        "leave a cached prefix out of them."
    )
    return [Finding("tokenizer", text)]


def _steady(gaps: pd.Series) -> int | None:
    """The gap, if it is about the same wherever there is one."""
    gaps = gaps.dropna()
    if not len(gaps) or (gaps != 0).mean() <= 0.05:
        return None
    gaps = gaps[gaps != 0]
    gap, times = Counter(gaps.tolist()).most_common(1)[0]
    low, middle, high = np.quantile(gaps, [0.1, 0.5, 0.9], method="nearest")
    if abs(middle) > 3 * (high - low):  # Counts may be estimates, and added text may vary a little.
        return int(middle)
    return int(gap) if times >= 0.8 * len(gaps) else None
