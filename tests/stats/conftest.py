from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from samemodel.stats.hypothesis import Bonferroni
from samemodel.stats.ks import ks
from samemodel.stats.lr import lr
from samemodel.stats.mmd import mmd
from samemodel.stats.pool import Design, Pool
from samemodel.stats.power import power_curves
from samemodel.stats.rut import rut
from samemodel.stats.sequential import sequential
from samemodel.stats.surprise import Fisher

COMBINED = Bonferroni({"rut": (rut, 0.5), "surprise": (Fisher("surprise"), 0.5)})
TESTS = {"rut": rut, "mmd": mmd, "ks": ks, "combined": COMBINED, "lr": lr, "sequential": sequential}


@pytest.fixture
def curves_of():
    def run(pool, design, seed, tests=("rut", "mmd", "ks")):
        return power_curves({name: TESTS[name] for name in tests}, pool, design, seed)

    return run


@pytest.fixture
def make_pool():
    """Responses of eight letters, scored by their number of "b", which ties heavily."""

    def make(prompts=40, responses=4, references=24, shift=0.0, seed=0):
        rng = np.random.default_rng(seed)
        chance = rng.uniform(0.05, 0.4, (prompts, 1, 1))
        reference = rng.random((prompts, references, 8)) < chance
        target = rng.random((prompts, responses, 8)) < chance + shift
        texts = [np.where(side, "b", "a").view("U8")[..., 0].tolist() for side in (reference, target)]
        return Pool(reference.mean(-1), target.mean(-1), *texts, rng.integers(1, 12, prompts))

    return make


@pytest.fixture
def make_design():
    base = Design(
        n=32,
        m=20,
        alpha=0.05,
        q=(0, 0.5, 1),
        trials=100,
        rank="exact",
        routing="constant",
        mmd_samples=4,
        permutations=39,
    )
    return partial(replace, base)
