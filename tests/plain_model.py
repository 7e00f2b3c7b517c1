"""The slow and obvious way to read a model, one unpadded sequence a pass: what the engine must equal."""

import numpy as np
import torch


@torch.no_grad()
def logits_of(model, tokens):
    return model(input_ids=torch.tensor([list(tokens)], device=model.device)).logits[0].cpu().double()


def assert_traces(model, prompt, trace, temperature, tolerance=2e-3):
    """The trace holds the rank, log-probability and entropy that a forward pass gives each token."""
    logits = logits_of(model, [*prompt, *trace.tokens])[len(prompt) - 1 : -1]
    tokens = torch.as_tensor(trace.tokens)
    distribution = torch.distributions.Categorical(logits=logits / temperature, validate_args=False)
    np.testing.assert_allclose(trace.log_probs, distribution.log_prob(tokens), atol=tolerance)
    np.testing.assert_allclose(trace.entropies, distribution.entropy(), atol=tolerance)
    # Two logits within rounding of each other may come in either order.
    own = logits.gather(1, tokens[:, None])
    assert (trace.ranks >= 1 + (logits > own + tolerance).sum(-1).numpy()).all()
    assert (trace.ranks <= (logits > own - tolerance).sum(-1).numpy()).all()


def random_prompts(*lengths):
    """Prompts that begin alike, as they do under a chat template."""
    rng = np.random.default_rng(0)
    return [[1, 3, 270, *rng.integers(5, 340, length).tolist()][:length] for length in lengths]
