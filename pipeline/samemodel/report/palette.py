"""Each test's name, colour and marker, the same in every figure.

The colours are Okabe and Ito's, which colour-blind readers can tell apart. Markers serve in greyscale.
"""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass

GUIDE = "#555555"  # reference lines, such as alpha
NEUTRAL = "#56B4E9"  # whatever is not a test


@dataclass(frozen=True)
class Look:
    label: str
    colour: str
    marker: str


_TESTS = {
    "rut": Look("RUT", "#0072B2", "o"),
    "mmd": Look("MMD", "#D55E00", "s"),
    "ks": Look("KS", "#009E73", "^"),
    "combined": Look("combined", "#E69F00", "v"),
    "lr": Look("LR", "#CC79A7", "D"),
}
_SPARE_COLOURS = ("#882255", "#000000")
_SPARE_MARKERS = "hPX*<>p"


def look(test: str) -> Look:
    """A test that is not listed gets a look from its name, so that it too is the same in every run."""
    code = zlib.crc32(test.encode())
    spare = Look(test, _SPARE_COLOURS[code % len(_SPARE_COLOURS)], _SPARE_MARKERS[code % len(_SPARE_MARKERS)])
    return _TESTS.get(test, spare)


def in_order(tests: Iterable[str]) -> list[str]:
    present = set(tests)
    return [test for test in _TESTS if test in present] + sorted(present - set(_TESTS))
