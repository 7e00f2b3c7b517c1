"""Scored references from whichever checkout is on the path, by that checkout's own benchmark code."""

import json
import sys

import torch
from references import scored_references
from subjects import open_subject

task = json.loads(sys.argv[1])
torch.set_num_threads(task["threads"])
local = open_subject(task["model"], task["dtype"], "cpu").local()
for line in sys.stdin:
    references = scored_references(local, prompts, task["m"]) if (prompts := json.loads(line)) else []
    print(
        json.dumps({"ranks": [trace.ranks.tolist() for group in references for trace in group]}), flush=True
    )
