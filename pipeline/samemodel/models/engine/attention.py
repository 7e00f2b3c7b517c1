"""Attention for packed tokens, plugged into transformers through its AttentionInterface.

The model sees one flat row of tokens, each a node of a tree of prefixes, with their true positions. Only
attention knows how they hang together: a node attends to its own path and to nothing else.
Keys and values are shaped (nodes, key heads, size), and queries (nodes, key heads, group, size).
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

from samemodel.models.engine import kernels
from samemodel.models.engine.compiled import kernels_for
from samemodel.models.engine.kernels import Kernel, Part, Scaling, bias_of

Indices = NDArray[np.int64]

PADDING = 2**30  # as a key's position: after every query's
_CPU_LOGITS, _GPU_LOGITS = 2**22, 2**28  # attention logits at once


@dataclass
class Cache:
    """Each layer's keys and values, with a row for each of the first `capacity` nodes."""

    capacity: int
    layers: list[tuple[Tensor, ...]] = field(default_factory=list)

    def extended(self, layer: int, first: int, *new: Tensor) -> list[Tensor]:
        """Those of all nodes so far, given those of the nodes from `first` on."""
        if layer == len(self.layers):
            self.layers.append(tuple(x.new_empty(self.capacity, *x.shape[1:]) for x in new))
        pairs, end = list(zip(self.layers[layer], new, strict=True)), first + len(new[0])
        if end > self.capacity:
            return [torch.cat([kept[:first], x]) for kept, x in pairs]
        for kept, x in pairs:
            kept[first:end] = x
        return [kept[:end] for kept, _ in pairs]


@dataclass
class Rows:
    """A pass's queries in rows that each have one set of keys, as torch's operators need them."""

    queries: Tensor  # (rows, slots): the query at each place, right-padded with any
    places: Tensor  # (queries,): where each first stands in the flattened `queries`
    positions: Tensor  # (rows, slots)
    keys: Tensor  # (rows, keys): nodes
    key_positions: Tensor  # (rows, keys). A query sees none that is after its own.

    def gathered(self, *packed: Tensor) -> list[Tensor]:
        if self.keys.device != packed[0].device:  # A large model's layers lie on several GPUs.
            vars(self).update({name: x.to(packed[0].device) for name, x in vars(self).items()})
        return [x[self.keys].transpose(1, 2) for x in packed]

    def attend(self, query: Tensor, key: Tensor, value: Tensor, scaling: Scaling, kernel: Kernel) -> Part:
        keys, values = (x.to(query.dtype) for x in self.gathered(key, value))
        _, heads, group, _ = query.shape
        budget = _CPU_LOGITS if query.is_cpu else _GPU_LOGITS
        step, parts = max(1, budget // (len(keys) * heads * group * keys.shape[2])), []
        for tokens, at in zip(self.queries.split(step, 1), self.positions.split(step, 1), strict=True):
            distance = at[..., None] - self.key_positions[:, None]
            hidden = (distance < 0) | (distance >= scaling.window) if scaling.window else distance < 0
            bias = bias_of(hidden.repeat_interleave(group, 1)[:, None], query.dtype)
            part = kernel(query[tokens].transpose(1, 2).flatten(2, 3), keys, values, bias, scaling)
            parts.append(part.map(lambda x: x.unflatten(2, (-1, group)).transpose(1, 2)))
        whole = Part(torch.cat([x.output for x in parts], 1), torch.cat([x.log_sum for x in parts], 1))
        return whole.map(lambda x: x.flatten(0, 1)[self.places])

    def attend_causally(self, query: Tensor, key: Tensor, value: Tensor, scale: float) -> Tensor:
        """For whole prompts, whose keys are their own queries' nodes, with no mask to build."""
        queries, keys, values = (x.to(query.dtype) for x in self.gathered(query.flatten(1, 2), key, value))
        keys, values = (x.repeat_interleave(query.shape[2], dim=1) for x in (keys, values))
        output = scaled_dot_product_attention(queries, keys, values, is_causal=True, scale=scale)
        return output.transpose(1, 2).flatten(0, 1)[self.places].unflatten(1, query.shape[1:3])


@dataclass
class Pass:
    """One pass through the model, of a tree's newest nodes or, once more, of some older ones."""

    parents: Indices  # of every node so far. A parent has a lower number, and a root's is -1.
    positions: Indices
    nodes: Indices
    cache: Cache
    lay_out: Callable[[], Sequence[Rows]]  # in parts which together give each query its path
    is_repeat: bool = False
    layer: int = -1

    @cached_property
    def parts(self) -> Sequence[Rows]:
        return self.lay_out()

    def keys_and_values(self, key: Tensor, value: Tensor) -> list[Tensor]:
        """Called once a layer, in order."""
        self.layer += 1
        if self.is_repeat:
            return list(self.cache.layers[self.layer])
        return self.cache.extended(self.layer, self.nodes[0], key, value)


def _by_operators(
    kernel: Kernel, tree: Pass, query: Tensor, key: Tensor, value: Tensor, scaling: Scaling
) -> Tensor:
    if query.is_cpu and kernel is kernels.plain:
        query = query.float()  # A CPU multiplies small matrices fastest so.
    is_windowed = scaling.window and scaling.window < tree.parts[0].keys.shape[1]
    if len(tree.parts) == 1 and not (is_windowed or scaling.softcap or scaling.sinks is not None):
        return tree.parts[0].attend_causally(query, key, value, scaling.scale)
    first, *others = (rows.attend(query, key, value, scaling, kernel) for rows in tree.parts)
    whole = sum(others, first)
    if scaling.sinks is None:
        return whole.output
    return whole.output * (whole.log_sum - scaling.sinks.view(whole.log_sum.shape[1:])).sigmoid()


def _compiled(tree: Pass, query: Tensor, key: Tensor, value: Tensor, scaling: Scaling) -> Tensor:
    run = kernels_for(query.device, query.dtype)
    if run is None or not query.dtype == key.dtype == value.dtype:
        return _by_operators(kernels.plain, tree, query, key, value, scaling)
    output = query.new_empty(*query.shape[:3], value.shape[2])
    sinks = None if scaling.sinks is None else scaling.sinks.float()
    arrays = output, query.contiguous(), key, value, tree.parents, tree.positions, tree.nodes, sinks
    sizes = *query.shape, value.shape[2], scaling.window or 0
    run("attend", *arrays, *sizes, float(scaling.scale), float(scaling.softcap or 0))
    return output


def _attention(
    attend: Callable[[Pass, Tensor, Tensor, Tensor, Scaling], Tensor],
    module: torch.nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: None,
    *,
    tree: Pass,
    **options: Any,
) -> tuple[Tensor, None]:
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    scaling = Scaling(scale, *map(options.get, ("sliding_window", "softcap", "s_aux")))
    queries, *new = (x[0].transpose(0, 1) for x in (query, key, value))
    keys, values = tree.keys_and_values(*new)
    output = attend(tree, queries.unflatten(1, (keys.shape[1], -1)), keys, values, scaling)
    return output.flatten(1, 2)[None].to(query.dtype), None


AttentionInterface.register("samemodel_compiled", partial(_attention, _compiled))
AttentionInterface.register("samemodel_plain", partial(_attention, partial(_by_operators, kernels.plain)))
AttentionInterface.register("samemodel_fused", partial(_attention, partial(_by_operators, kernels.fused)))
