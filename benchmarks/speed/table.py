"""The table of results, in Markdown, and the JSON file beside it that keeps its rows between runs."""

import json
import os
import platform
import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
import transformers
from timing import Row

_METHOD = (
    "Written by `make bench`. The two sides of a row took turns on the same cores, and its seconds are "
    "wall time, from one run. [The method](../../docs/speed.md) says what each side includes."
)
_COLUMNS = ["work", "beside", "ours, s", "theirs, s", "result", "target", "met", "note"]


def record(table: Path, subject: str, comparison: str, rows: Sequence[Row], device: str) -> None:
    """Rows from another machine are dropped, so that one line can describe it."""
    kept, machine = table.with_suffix(".json"), _machine(device)
    saved = json.loads(kept.read_bytes()) if kept.exists() else {}
    subjects = saved["subjects"] if saved.get("machine") == machine else {}
    subjects.setdefault(subject, {})[comparison] = list(map(asdict, rows))
    table.parent.mkdir(parents=True, exist_ok=True)
    kept.write_text(json.dumps({"machine": machine, "subjects": subjects}, indent=1) + "\n")
    lines = [f"# Speed on {'a CPU' if device == 'cpu' else 'a GPU'}", "", f"{machine}.", "", _METHOD]
    for name, comparisons in subjects.items():
        lines += [
            "",
            f"## {name}",
            "",
            *_lines([Row(**row) for rows in comparisons.values() for row in rows]),
        ]
    table.write_text("\n".join([*lines, ""]), "utf-8")


def _lines(rows: Sequence[Row]) -> Iterator[str]:
    body = [
        [
            *(row.work, row.beside, f"{row.ours:.3g}", f"{row.theirs:.3g}", row.result, row.target),
            *({True: "yes", False: "**no**", None: ""}[row.met], row.note),
        ]
        for row in rows
    ]
    return (f"| {' | '.join(cells)} |" for cells in [_COLUMNS, ["---"] * len(_COLUMNS), *body])


def _machine(device: str) -> str:
    if device == "cpu":
        names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
        hardware = (
            f"{(names or [platform.machine()])[0]} ({torch.backends.cpu.get_cpu_capability()}), "
            f"{len(os.sched_getaffinity(0))} cores, {torch.get_num_threads()} threads"
        )
    else:
        hardware = torch.cuda.get_device_name()
    return f"{hardware}; torch {torch.__version__}, transformers {transformers.__version__}"
