"""MMD beside `model-equality-testing`, its authors' package, on real responses."""

import json
import math
import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from peer import PEERS
from references import by_prompt, respond
from subjects import Subject
from timing import Row, faster, timed

from samemodel.stats import mmd_test
from samemodel.stats.mmd import mmd
from samemodel.stats.pool import Design, Pool
from samemodel.stats.power import power_curves

PROMPTS, SAMPLES, M, PERMUTATIONS, TRIALS = 10, 10, 100, 500, 500


def compare_mmd(subject: Subject) -> Iterator[Row]:
    if not PEERS.exists():
        return
    exchanges = respond(subject.local(), subject.prompts[:PROMPTS], M + 2 * SAMPLES)
    texts = by_prompt(
        [subject.codec.normalise(exchange.response or "") for exchange in exchanges], M + 2 * SAMPLES
    )
    served, sampled = [group[:SAMPLES] for group in texts], [group[SAMPLES:] for group in texts]
    reference = [group[:M] for group in sampled]
    pool = Pool(
        np.zeros(np.shape(sampled)), np.zeros(np.shape(served)), sampled, served, np.zeros(PROMPTS, int)
    )
    design = Design(
        n=PROMPTS * SAMPLES,
        m=M,
        alpha=0.05,
        q=(1,),
        trials=TRIALS,
        rank="exact",
        routing="constant",
        mmd_samples=SAMPLES,
        permutations=PERMUTATIONS,
    )

    single, ours = timed(lambda: mmd_test(served, reference, permutations=PERMUTATIONS, seed=0))
    task = json.dumps({"target": served, "reference": reference, "permutations": PERMUTATIONS})
    command = [PEERS / "bin" / "python", Path(__file__).parent / "peers" / "mmd_peer.py"]
    theirs = json.loads(
        subprocess.run(command, input=task, capture_output=True, text=True, check=True).stdout
    )
    trials, _ = timed(lambda: power_curves({"mmd": mmd}, pool, design, seed=0))

    work = f"MMD: {PROMPTS} prompts, {SAMPLES} against {M} samples, {PERMUTATIONS} permutations"
    if not math.isclose(ours.statistic, theirs["statistic"], abs_tol=1e-9):
        raise SystemExit(f"The statistics differ: {ours.statistic} against {theirs['statistic']}.")
    beside, seconds = "`model-equality-testing`", theirs["seconds"]
    yield faster(f"{work}; one test", beside, single, seconds, None, f"both give {ours.statistic:.6f}")
    yield faster(
        f"{work}; a trial", beside, trials / TRIALS, seconds, 1000, f"of {TRIALS}, with their interval"
    )
