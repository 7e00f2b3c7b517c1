"""The values and defaults of settings, for layers that share them and must not import each other."""

from typing import Literal

RankFormula = Literal["exact", "paper"]
Routing = Literal["constant", "long", "unrepeated", "ordinary", "matched"]
TESTERS = ("paper", "paired", "guarded", "weighted")
EVIDENCE = ("all", "outputs")  # that a trace may use
TRUSTED_SAMPLES = 10  # replies of a trusted endpoint to each prompt, by default
CPU_BATCH_GB = 2  # of memory beside a small model's weights, by default
FULLEST_GPU = 0.75  # the share of a GPU that weights may take
