import numpy as np
import pytest

from samemodel.auditing.scorers.suspects import shares
from samemodel.stats.observed import Observed
from samemodel.stats.pool import Ratios


@pytest.mark.parametrize(("served", "fits"), [(-1, True), (-5, False)])
def test_a_share_is_ruled_out_only_if_some_share_fits(served, fits):
    """Text that is far less like the suspect's than the reference's own is some third model's."""
    rng = np.random.default_rng(0)
    honest, target, own = (rng.normal(mean, 1, (100, k, 1)) for mean, k in ((-1, 8), (served, 1), (1, 3)))
    found = shares(["nf4"], Observed({}, np.zeros(100, bool), Ratios((honest,), target, own)))
    assert found["share"].fits == fits
    assert found["ruled_out"]["nf4"] < 0.3 if fits else found["ruled_out"]["nf4"] == 1
