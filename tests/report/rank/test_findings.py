import pytest

from report_runs import Tables
from samemodel.report import rank
from samemodel.report.run import Run


def findings(tables, folder):
    return rank.content(Run(tables.write(folder))).sections[0].findings


def text(tables, folder):
    return " ".join(note.text for note in findings(tables, folder))


@pytest.mark.parametrize(
    ("power", "claim"),
    [
        (0.08, "no test is shown to reject more often than α"),
        (0.10, "rejected more often than α by RUT"),
        (0.83, "rejected more often than α by RUT"),
        (0.85, "detected with at least 80% power by RUT from q = 1"),
    ],
)
def test_detection_is_claimed_by_the_interval_not_the_estimate(power, claim, tmp_path):
    assert text(Tables().curves({"rut": power}, margin=0.04), tmp_path).startswith(f"nf4: {claim}")


def test_good_power_is_claimed_only_from_where_it_lasts(tmp_path):
    curve = {0: 0.05, 0.25: 0.9, 0.5: 0.7, 0.75: 0.9, 1: 0.9}
    assert "RUT from q = 0.75" in text(Tables().curves({"rut": curve.get}, q=list(curve)), tmp_path)


@pytest.mark.parametrize(("margin", "wins"), [(0.04, True), (0.06, False)])
def test_a_test_wins_only_if_its_interval_is_clear_of_the_others(margin, wins, tmp_path):
    tables = Tables().curves({"rut": 0.7, "mmd": 0.9, "ks": 0.1}, margin=margin)
    assert ("MMD has the highest AUC on nf4" in text(tables, tmp_path)) == wins
    cells = rank.content(Run(tmp_path)).sections[0].tables[0].rows[0][1]
    assert [cell.strong for cell in cells] == [False, wins, False]


def test_many_cases_are_counted(tmp_path):
    tables = Tables().curves({"rut": 0.05}, variant="bf16")
    for number in range(5):
        tables.curves({"rut": 1}, variant=f"v{number}")
    many, one = findings(tables, tmp_path)
    assert many.text.startswith("5 of 6 cases: detected")
    assert one.text.startswith("bf16: no test")


def test_doubts_come_first_and_honest_is_never_called_detected(tmp_path):
    tables = Tables().curves().curves({"rut": 0.95}, variant="honest").calibration(1e-6)
    failed, alarms, *rest = findings(tables, tmp_path)
    assert failed.warning and "FAILED" in failed.text
    assert alarms.warning and "1 of 3 rejection rates" in alarms.text
    assert not any("honest" in note.text for note in rest)


def test_the_first_epoch_with_good_power_is_named(tmp_path):
    tables = Tables()
    for epoch, power in ((3, 1), (1, 0.82), (2, 0.9)):
        tables.curves({"rut": power}, epoch=epoch)
    assert "by RUT after epoch 2" in text(tables, tmp_path)


def test_a_sweep_changes_only_where_its_ends_are_apart(tmp_path):
    tables = Tables().curves({"rut": 0.9, "mmd": 0.5, "ks": 0.2})
    tables.curves({"rut": 0.3, "mmd": 0.4, "ks": 0.8}, sweep="m", m=5)
    expected = "from m = 5 to 100, AUC rises for RUT, and is not shown to change for MMD, and falls for KS"
    assert expected in text(tables, tmp_path)


@pytest.mark.parametrize(
    ("best", "claim"),
    [([0.1, 0.2], "further out"), ([0.1, 0.45], "overlaps that of rank"), ([0, 0.6], "include 0.5")],
)
def test_the_best_score_is_the_furthest_from_a_half_on_either_side(best, claim, tmp_path):
    found = text(Tables().auroc({"rank": [0.6, 0.62], "lrr": best}), tmp_path)
    assert "lrr lies furthest" in found
    assert claim in found
