"""The values that a setting can take, where both the config and the statistics need them."""

from typing import Literal

RankFormula = Literal["exact", "paper"]
Routing = Literal["constant", "long", "unrepeated", "ordinary", "matched"]
TESTERS = ("paper", "paired", "guarded", "weighted")
EVIDENCE = ("all", "outputs")  # that a trace may use
TRUSTED_SAMPLES = 10  # replies of a trusted endpoint to each prompt, by default
