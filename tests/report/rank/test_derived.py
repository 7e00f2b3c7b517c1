import pandas as pd
import pytest
from scipy.stats import norm

from report_runs import Tables
from samemodel.report import rank
from samemodel.report.content import Table
from samemodel.report.run import Run

PAPER = {
    "reference": "gemma-9b",
    "reference_id": "google/gemma-2-9b-it",
    "prompts": "wildchat",
    "dtype": "bfloat16",
    "rank": "paper",
}


def content(tables, folder):
    return rank.content(Run(tables.write(folder)))


def z_test(n, effect):
    """The power of a two-sided z-test, whose mean is effect × q × √n. It needs 7.85 / (effect q)² queries."""
    return lambda q: norm.sf(1.959964 - effect * q * n**0.5) + norm.cdf(-1.959964 - effect * q * n**0.5)


def test_queries_are_measured_between_the_n_tried_and_extrapolated_past_them(tmp_path):
    tables = Tables().curves({"rut": 0.9}, variant="honest", q=(0, 0.1, 0.5, 1))
    for n in 20, 50, 100:
        tests = {"rut": z_test(n, 0.7), "mmd": z_test(n, 0.2), "ks": z_test(n, 0.01)}
        tables.curves(tests, q=(0, 0.1, 0.5, 1), n=n, sweep=None if n == 100 else "n")
    result = content(tables, tmp_path)
    rows = result.derived["queries"].set_index(["test", "q"]).sort_index()
    assert set(rows["variant"]) == {"nf4"}
    assert rows.loc["rut", "queries"].tolist() == pytest.approx([1602, 65, 20], abs=1)
    assert rows.loc["rut", "extrapolated"].tolist() == [True, False, False]
    assert rows.loc["mmd", "queries"].tolist() == pytest.approx([19622, 785, 197], abs=2)
    assert rows.loc["ks", "queries"].isna().all()
    (table,) = (table for table in result.sections[0].tables if table.name == "queries")
    assert [cells[0].text for _, cells in table.rows] == ["≈1,600", "65", "≤20"]
    assert [cell.text[0] for cell in table.rows[-1][1]] == ["≤", "≈", ">"]


def test_the_score_summary_agrees_with_pandas(tmp_path):
    values = {"rank": [0.5, 0.61, 0.7, 0.52], "lrr": [0.2, 0.3, 0.15, 0.4]}
    summary = content(Tables().auroc(values), tmp_path).derived["scores"].set_index("score")
    expected = pd.DataFrame(values)[["lrr", "rank"]]
    assert summary["mean"].tolist() == pytest.approx(expected.mean().tolist())
    assert summary["low"].tolist() == pytest.approx(expected.quantile(0.025).tolist())
    assert summary["distance"].tolist() == pytest.approx([0.2375, 0.0825])


def test_published_values_stand_beside_matching_rows(tmp_path):
    tables = Tables()
    for variant in ("nf4", "fp4", "int8"):
        tables.curves({"rut": 0.95, "lr": 1}, variant=variant, **PAPER)
    result = content(tables, tmp_path)
    rows = result.derived["published"]
    assert rows[["variant", "test", "published_auc", "difference", "approximate"]].to_numpy().tolist() == [
        ["nf4", "rut", 0.392, 0.108, False],
        ["fp4", "rut", 0.392, 0.108, False],
        ["int8", "rut", 0.05, 0.45, True],
    ]
    assert set(rows.comparison) == {"setting assumed"}
    assert "setting assumed" in result.published[0].title


@pytest.mark.parametrize(
    "change",
    [
        {"reference_id": "google/gemma-2-2b-it"},
        {"variant": "nf4+pirate"},
        {"prompts": "chat"},
        {"n": 50},
        {"temperature": 1},
        {"routing": "long"},
        {"dtype": "float32"},
        {"q": (0, 0.5)},
    ],
)
def test_nothing_is_compared_where_the_model_or_setting_differs(change, tmp_path):
    result = content(Tables().curves(**PAPER | change), tmp_path)
    assert result.derived["published"].empty
    assert not any(isinstance(block, Table) for block in result.published)


def test_false_alarms_are_tabled_for_honest_precisions_and_no_substitute(tmp_path):
    tables = Tables().curves({"rut": 0.9}).curves({"rut": 0.04}, variant="honest")
    assert "false_alarms" not in [table.name for table in content(tables, tmp_path / "a").sections[0].tables]
    tables.curves({"rut": 0.07}, variant="fp16+honest").curves({"rut": 0.5}, variant="fp16+cool")
    found = {table.name: table for table in content(tables, tmp_path / "b").sections[0].tables}
    rates = {labels[0]: cells[0].text for labels, cells in found["false_alarms"].rows}
    assert rates == {"honest": "0.04", "fp16+honest": "0.07"}
