"""Run the Monte Carlo trials on one pool."""

from dataclasses import asdict, fields
from pathlib import Path

import numpy as np
import pandas as pd

from samemodel.specs.trials import Trials
from samemodel.stages.context import Context
from samemodel.stages.frames import write_tables
from samemodel.stages.responses import read_blocks
from samemodel.stats.calibration import LEVEL, calibration
from samemodel.stats.pool import Design, Pool
from samemodel.stats.power import power_curves


def run(spec: Trials, out: Path, context: Context) -> None:
    columns = ["log_rank", "text"]
    references = read_blocks([context.open(block) for block in spec.references], columns)
    targets = read_blocks([context.open(block) for block in spec.targets], [*columns, "prompt"])
    pool = Pool(
        reference_scores=references["log_rank"],
        target_scores=targets["log_rank"],
        reference_texts=references["text"].tolist(),
        target_texts=targets["text"].tolist(),
        prompt_lengths=np.array([len(prompt) for prompt in targets["prompt"][:, 0]]),
    )
    design = Design(**{field.name: getattr(spec, field.name) for field in fields(Design)})
    curves = power_curves(pool, design, spec.seed)
    power = [
        pd.DataFrame({key: getattr(curve, key) for key in ("test", "q", "power", "ci_low", "ci_high")})
        for curve in curves
    ]
    auc = [(curve.test, curve.auc, curve.auc_low, curve.auc_high) for curve in curves]
    write_tables(
        out,
        power=pd.concat(power).assign(trials=spec.trials),
        auc=pd.DataFrame(auc, columns=["test", "auc", "ci_low", "ci_high"]),
    )
    if spec.calibrate:
        check = calibration(pool.reference_scores, pool.target_scores, spec.seed)
        row = asdict(check) | {"passed": check.pvalue >= LEVEL}
        write_tables(out, calibration=pd.DataFrame([row]).rename(columns={"pvalue": "p_value"}))
