"""Whether the tree gives a model's own logits."""

from itertools import cycle, islice

import numpy as np
import torch
from transformers import PreTrainedModel

from samemodel.models.engine import plain
from samemodel.models.engine.linear import int8_layers
from samemodel.models.engine.patch import Patch, replaced
from samemodel.models.engine.tree import Tree
from samemodel.models.engine.vocabulary import Tokens

# Error allowed, relative to the spread of the logits: a few times what rounding alone gives.
TOLERANCE = {torch.float32: 2e-3, torch.float16: 0.03, torch.bfloat16: 0.08}


def mismatch(model: PreTrainedModel, patch: Patch, text: Tokens, length: int) -> str | None:
    """Why the tree cannot serve sequences of this length, or None if it can.

    Two prompts of unequal length, made of `text`, are decoded for two steps, the longer with a fork.
    The last step is repeated, and the same tokens are then taken in one teacher-forced pass.
    """
    long = list(islice(cycle(text), max(length - 2, 2)))
    short, a, b = long[: min(len(long) - 1, 5)], text[0], text[-1]
    paths = [[*short, a, b], [*long, b, a]]
    with replaced(unrounded := int8_layers(model)):
        expected = torch.cat([plain.last_logits(model, [path], 3)[0] for path in paths]).float()
    try:
        with patch(), replaced(unrounded):
            tree = Tree(model, [short, long], width=3, depth=2)
            steps = [tree.logits]
            rows = tree.grow(np.array([0, 1, 1]), np.array([a, b, a]))
            steps.append(tree.logits[rows[:2]])
            rows = tree.grow(rows, np.array([b, a, a]))
            steps.append(tree.logits[rows[:2]])
            again = tree.again(tree.living[rows[:2]])
            logits, nodes = tree.teacher_forced(np.array([0, 1, 1]), [[a, b], [b, a], [a, a]])
        walked = torch.stack(steps, dim=1)
        forced = torch.cat([walked[:, :1], logits[nodes[:2]]], dim=1)
        repeated = torch.cat([walked[:, :2], again[:, None]], dim=1)
        found = torch.stack([walked, forced, repeated]).flatten(1, 2).float()
        error = ((found - expected).std(-1) / expected.std(-1)).max().item()
    except torch.OutOfMemoryError:
        raise
    except Exception as failure:  # An architecture that was not written for this can fail in any way.
        return f"it does not take packed tokens ({type(failure).__name__})"
    return (
        None
        if error <= TOLERANCE[model.dtype]
        else f"its packed logits are off by {error:.2g} of their spread"
    )
