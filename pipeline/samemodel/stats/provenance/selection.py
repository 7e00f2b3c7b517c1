"""Algorithm 3: choose prompts on which the known models disagree."""

import numpy as np

from samemodel.stats.provenance.tokens import Codes, Indices

SHARPNESS = 10.0


def select_prompts(known: Codes, order: Indices, k: int, sharpness: float = SHARPNESS) -> Indices:
    """The best of each `k` prompts in `order`. Any leading part of the result is a selection too.

    A prompt scores exp(tau (old - new)) for each pair of models whose similarity it lowers. Where the
    pair disagrees on prompt i, old - new = old / i, so under any fixed tau every weight tends to 1 and
    similar pairs lose their priority. The paper gives no tau; here it is `sharpness` * i, which makes
    the weight exp(sharpness * old) throughout.

    The child plays no part. Unlike the printed algorithm, this one counts agreements as it goes and
    picks a prompt in every round; before the first, every pair's similarity is taken to be 1.
    """
    rounds = order[: len(order) // k * k].reshape(-1, k)
    if k == 1:
        return rounds[:, 0]
    first, second = np.triu_indices(len(known), 1)
    same, old = np.zeros(len(first)), np.ones(len(first))
    chosen = np.empty(len(rounds), order.dtype)
    for done, prompts in enumerate(rounds):
        tokens = known[:, prompts]
        differ = tokens[first] != tokens[second]
        best = ((np.exp(sharpness * old) * (old > 0)) @ differ).argmax()
        chosen[done] = prompts[best]
        same += ~differ[:, best]
        old = same / (done + 1)
    return chosen
