"""Made-up tables in the shape of a run's, for testing the report."""

import numpy as np
import pandas as pd

from samemodel.report.tables import write_table

SETTINGS = {
    "epoch": None,
    "routing": "constant",
    "sweep": None,
    "n": 100,
    "m": 100,
    "alpha": 0.05,
    "rank": "exact",
    "temperature": 0.5,
    "max_new_tokens": 30,
    "dtype": "float32",
    "pool_prompts": 200,
    "pool_responses": 10,
    "pool_references": 110,
    "stand_in": False,
    "reference_id": "example/tiny",
}
LABELS = {"experiment": "quantization", "reference": "tiny", "variant": "nf4", "prompts": "chat"}


class Tables:
    """Collects rows, then writes them as a run's folder."""

    def __init__(self):
        self.rows = {}

    def add(self, table, row):
        self.rows.setdefault(table, []).append(row)
        return self

    def curves(self, power=None, q=(0, 0.5, 1), margin=0.04, **case):
        """Power and AUC of one case. `power` gives each test's power at q = 1, or a function of q."""
        case = LABELS | SETTINGS | case
        for test, end in (power or {"rut": 0.95, "mmd": 0.5}).items():
            values = [end(x) if callable(end) else case["alpha"] + x * (end - case["alpha"]) for x in q]
            for x, value in zip(q, values, strict=True):
                self.add(
                    "power", case | {"test": test, "q": x, "trials": 500} | _estimate("power", value, margin)
                )
            area = np.trapezoid(values, q) if (q[0], q[-1]) == (0, 1) else np.nan
            self.add("auc", case | {"test": test} | _estimate("auc", area, margin))
        return self

    def calibration(self, p_value=0.4, **case):
        row = {"ranks": 2000, "references_per_rank": 11, "statistic": 0.1, "p_value": p_value}
        return self.add(
            "calibration", LABELS | SETTINGS | {"variant": "honest", "passed": p_value > 0.001} | row | case
        )

    def auroc(self, values, **case):
        pool = {k: v for k, v in SETTINGS.items() if k not in ("routing", "sweep", "n", "m", "alpha", "rank")}
        for score, trials in values.items():
            for trial, value in enumerate(trials):
                self.add("auroc", LABELS | pool | case | {"score": score, "trial": trial, "auroc": value})
        return self

    def loss(self, epochs=2, steps=8, **labels):
        for step in range(epochs * steps):
            row = {
                "stand_in": False,
                "epoch": step // steps + 1,
                "step": step + 1,
                "loss": 1 + 9 / (step + 5),
            }
            self.add("training_loss", {k: v for k, v in LABELS.items() if k != "prompts"} | row | labels)
        return self

    def prompts(self, **counts):
        row = {
            "read": 400,
            "empty": 0,
            "filtered": 0,
            "duplicate": 0,
            "too_long": 0,
            "max_tokens": 256,
            "used": 200,
        }
        return self.add("prompts", {k: v for k, v in LABELS.items() if k != "variant"} | row | counts)

    def write(self, run_dir):
        for name, rows in self.rows.items():
            write_table(pd.DataFrame(rows), run_dir / "tables" / f"{name}.csv")
        return run_dir


def _estimate(name, value, margin):
    return {name: value, "ci_low": np.clip(value - margin, 0, 1), "ci_high": np.clip(value + margin, 0, 1)}
