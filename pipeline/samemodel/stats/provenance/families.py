"""Where outputs name no parent, they may still name a family: one maker's series of models."""

import re
from collections.abc import Sequence

import numpy as np

from samemodel.stats.provenance.blend import Blend


def family_of(blend: Blend, names: Sequence[str], alpha: float) -> tuple[str, ...]:
    """The heaviest model's series, heaviest first, if it clearly outweighs all other models together."""
    members = np.array([_series(name) == _series(names[blend.best]) for name in names])
    contrasts = np.stack([members, np.where(members, 1, -1)])
    if members.all() or blend.pvalue(contrasts) > alpha:
        return ()
    return tuple(names[index] for index in np.argsort(-blend.weights) if members[index])


def _series(name: str) -> str:
    """The owner or folder, and the name up to its first hyphen: EleutherAI/pythia."""
    return re.sub(r"-[^/]*$", "", str(name).rstrip("/"))
