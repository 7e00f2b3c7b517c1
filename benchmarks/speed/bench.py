"""Time samemodel beside the alternatives, and write the table results/speed/DEVICE.md.

Each comparison replaces its own rows as it ends. On a GPU this needs only torch and transformers.
"""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from cold_run import compare_cold_runs
from first_tokens import compare_first_tokens
from mmd import compare_mmd
from references import compare_references, compare_responses, compare_scoring
from scaling import compare_sizes
from subjects import REAL, SHAPES, Subject, open_subject
from table import record
from timing import Row

from samemodel.models.loading import choose_device

ENGINE: dict[str, Callable[[Subject], Iterator[Row]]] = {
    "references": compare_references,
    "responses": compare_responses,
    "scoring": compare_scoring,
    "first_tokens": compare_first_tokens,
    "scaling": compare_sizes,
}
PIPELINE: dict[str, Callable[[Subject], Iterator[Row]]] = {"mmd": compare_mmd, "overhead": compare_cold_runs}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    every = ENGINE | PIPELINE
    parser.add_argument("--only", nargs="+", choices=every, help="default: all, or on a GPU the engine's")
    parser.add_argument("--models", nargs="+", help=f"default: {REAL}, or on a GPU {' '.join(SHAPES)}")
    parser.add_argument("--dtype", help="default: float32, or on a GPU bfloat16")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--out", type=Path, default=Path("results/speed"), help="default: %(default)s")
    options = parser.parse_args()
    device = choose_device(options.device)
    names, models, dtype = (every, [REAL], "float32") if device == "cpu" else (ENGINE, SHAPES, "bfloat16")
    dtype, table = options.dtype or dtype, options.out / f"{device}.md"
    for model in options.models or models:
        subject = open_subject(model, dtype, device)
        for name in options.only or names:
            print(f"{subject.name}: {name}", flush=True)
            record(table, f"{subject.name}, {dtype}", name, list(every[name](subject)), device)
        del subject
        torch.cuda.empty_cache()
    print(f"\n{table.read_text('utf-8')}\nThat is {table}.")


if __name__ == "__main__":
    main()
