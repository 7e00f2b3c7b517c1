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
from subjects import LARGE, REAL, SHAPES, Subject, open_subject
from table import record
from timing import Row

from samemodel.models.engine.linear import has_bfloat16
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
    parser.add_argument("--only", nargs="+", choices=every, help="the comparisons to make")
    parser.add_argument(
        "--models", nargs="+", help=f"default: {REAL} {LARGE}, or on a GPU {' '.join(SHAPES)}"
    )
    parser.add_argument("--dtype", help="default: those that suit each model and the processor")
    parser.add_argument("--device", choices=["auto", "cpu", "cuda"], default="auto")
    parser.add_argument("--out", type=Path, default=Path("results/speed"), help="default: %(default)s")
    options = parser.parse_args()
    device = choose_device(options.device)
    table = options.out / f"{device}.md"
    for model in options.models or ([REAL, LARGE] if device == "cpu" else SHAPES):
        for dtype in [options.dtype] if options.dtype else _precisions(model, device):
            subject = open_subject(model, dtype, device)
            for name in options.only or _comparisons(model, dtype, device):
                print(f"{subject.name}, {dtype}: {name}", flush=True)
                record(table, f"{subject.name}, {dtype}", name, list(every[name](subject)), device)
            del subject
            torch.cuda.empty_cache()
    print(f"\n{table.read_text('utf-8')}\nThat is {table}.")


def _precisions(model: str, device: str) -> list[str]:
    """The small model in both, and any other in the faster."""
    if device == "cpu" and not has_bfloat16():
        return ["float32"]
    return ["float32", "bfloat16"] if device == "cpu" and model == REAL else ["bfloat16"]


def _comparisons(model: str, dtype: str, device: str) -> list[str]:
    if device != "cpu":
        return list(ENGINE)
    return list(ENGINE | PIPELINE) if (model, dtype) == (REAL, "float32") else ["references"]


if __name__ == "__main__":
    main()
