"""The sizes of difference that public pairs of endpoints show, as a scale for a user's own."""

import csv
from collections import defaultdict

from samemodel.bundle import DATA
from samemodel.report.content import listed

_KINDS = {"two providers": "one model at two providers"}


def known_sizes() -> dict[str, list[float]]:
    """By the kind of pair, from the nearest kind to the furthest."""
    sizes = defaultdict(list)
    with (DATA / "known_pairs.csv").open(encoding="utf-8", newline="") as file:
        for pair in csv.DictReader(file):
            sizes[_KINDS.get(pair["kind"], pair["kind"])].append(float(pair["effect"]))
    return dict(sorted(sizes.items(), key=lambda kind: max(kind[1])))


def worded_scale() -> str:
    ranges = (
        f"{' to '.join(dict.fromkeys([f'{min(sizes):.2f}', f'{max(sizes):.2f}']))} for {kind}"
        for kind, sizes in known_sizes().items()
    )
    return f"public pairs give {listed(ranges)}"
