"""The limit that arithmetic sets: the linear layers' FLOPs, at the best rate of any kernel on the machine."""

from collections.abc import Callable, Iterator
from functools import partial

import torch
from subjects import Subject
from timing import Row, timed

from samemodel.models.engine.linear import has_one_dnn

# Rows, inputs and outputs. Which is fastest depends on the kernel and on the processor's caches.
_CPU_SHAPES, _GPU_SHAPES = [(2048, 2048, 2048), (512, 1024, 1024), (512, 576, 1536)], [(8192, 8192, 8192)]


def best_rate(subject: Subject) -> float:
    """FLOPs a second in the model's precision, in the best of five tries of each kernel on each shape."""
    like = {"dtype": subject.model.dtype, "device": subject.model.device}
    return max(
        2 * rows * inputs * outputs / min(timed(product)[0] for _ in range(5))
        for rows, inputs, outputs in (_CPU_SHAPES if subject.on_cpu else _GPU_SHAPES)
        for product in _products(torch.randn(rows, inputs, **like), torch.randn(outputs, inputs, **like))
    )


def beside_limit(
    subject: Subject, work: str, ours: float, tokens: int, rate: float, target: float | None, note: str
) -> Row:
    layers = [layer for layer in subject.model.modules() if isinstance(layer, torch.nn.Linear)]
    flops = 2 * sum(layer.weight.numel() for layer in layers)
    limit = tokens * flops / rate
    note += f"; {flops / 1e9:.3g} GFLOP each, at {rate / 1e9:,.0f} GFLOP/s"
    aim, met = (f"{target:.0%}", limit / ours >= target) if target else ("", None)
    return Row(work, "the limit", ours, limit, f"{limit / ours:.0%} of its speed", aim, met, note)


def _products(x: torch.Tensor, weight: torch.Tensor) -> Iterator[Callable[[], torch.Tensor]]:
    yield partial(torch.mm, x, weight.T, out=x.new_empty(len(x), len(weight)))
    if x.is_cpu and has_one_dnn() and x.dtype != torch.float16:
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, len(x))
        yield partial(torch.ops.mkldnn._linear_pointwise, x, packed, None, "none", [], "")
