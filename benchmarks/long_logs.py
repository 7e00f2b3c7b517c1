"""Audit long honest logs, as text alone, by the test of tokens; with each audit's time and memory.

    python benchmarks/long_logs.py TABLE.csv SOURCE:ROWS...

A source is `llama-server`, which needs `make servers`, or one of GENERATED. Each audit adds its row.
"""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import count, islice
from os import wait4
from pathlib import Path

import pandas as pd
from pools import Row, write
from servers import REFERENCE, served

from samemodel.bundle import DATA
from samemodel.exchange import Exchange
from samemodel.inputs.files import read_prompts
from samemodel.models.endpoint.access import Access
from samemodel.models.engine import Engine
from samemodel.models.loading import load_model, load_tokenizer
from samemodel.models.local import LocalModel
from samemodel.models.text import Codec
from samemodel.progress import quiet
from samemodel.store.cache import Cache

WORK, SLOTS = Path("results/audits/logs").absolute(), 32
# By transformers' `generate`. The second is small enough to show how time and memory grow.
GENERATED = {"bfloat16": (REFERENCE, "bfloat16"), "pythia-14m": ("EleutherAI/pythia-14m", "float32")}


def queries(rows: int) -> list[Exchange]:
    """The bundled prompts, shortest first. Only a prompt's first row counts, so they are numbered."""
    prompts = [x for path in sorted((DATA / "prompts").iterdir()) for x in read_prompts(path, None)]
    prompts.sort(key=len)
    numbered = (f"{turn}. {each}" for turn in count(1) for each in prompts[:2000])
    return [Exchange(each, temperature=0.5, max_tokens=16) for each in islice(numbered, rows)]


def replies(source: str, asked: list[Exchange]) -> list[Exchange]:
    if source in GENERATED:
        name, dtype = GENERATED[source]
        engine = Engine(load_model(Path(name), dtype=dtype, device="cpu"))
        model = LocalModel(engine, Codec(load_tokenizer(Path(name)), "2024-07-26"), use_generate=True)
        return model.sample([replace(each, seed=seed) for seed, each in enumerate(asked)])
    with served("llama", "honest", WORK / "llama", SLOTS) as server:
        access = Access(server.base_url, server.model, None, "{}", SLOTS, 600, 4, None, f"long-{len(asked)}")
        (remote := access.connect("chat", len(asked), Cache(WORK), quiet)).begin(asked)
        return remote.sample(asked)


def audited(source: str, rows: int) -> Row:
    """By the command, in a process of its own and with no stored readings."""
    (folder := WORK / f"{source}-{rows}").mkdir(parents=True, exist_ok=True)
    if not (log := folder / "log.jsonl").exists():
        with ProcessPoolExecutor(1) as apart:  # or the command would inherit this process's peak memory
            answered = apart.submit(replies, source, queries(rows)).result()
        lines = [{"prompt": each.prompt, "response": each.response} for each in answered]
        log.write_text("".join(json.dumps(line) + "\n" for line in lines))
    shutil.rmtree(folder / "results", ignore_errors=True)
    reference = GENERATED.get(source, [REFERENCE])[0]
    command = [str(Path(sys.executable).with_name("samemodel")), "audit", "--test=tokens", "--json"]
    command += [f"--reference={reference}", f"--responses={log}"]
    with (folder / "verdict.json").open("w") as file:
        _, _, usage = wait4(subprocess.Popen(command, cwd=folder, stdout=file).pid, 0)
    found = json.loads((folder / "verdict.json").read_bytes() or sys.exit(f"The audit of {log} failed."))
    row = {"source": source, "rows": rows, "verdict": found["verdict"], "p_value": found["p_value"]}
    cost = {"cpu_seconds": round(usage.ru_utime + usage.ru_stime), "peak_gib": usage.ru_maxrss / 2**20}
    return row | found["details"]["effects"]["tokens"] | cost


def main(table: str, *cases: str) -> None:
    for source, _, rows in (case.partition(":") for case in cases):
        row, path = audited(source, int(rows)), Path(table)
        write([*(pd.read_csv(path).to_dict("records") if path.exists() else ()), row], path)


if __name__ == "__main__":
    main(*sys.argv[1:])
