import subprocess
import sys

from rich.console import Console

from report_runs import Tables
from samemodel.report.summary import summary


def shown(tables, folder, experiments=("quantization",)):
    console = Console(width=80, color_system=None)
    with console.capture() as capture:
        console.print(summary(tables.write(folder), experiments))
    return " ".join(capture.get().split())


def test_it_shows_the_auc_of_the_chosen_experiments_only(tmp_path):
    text = shown(Tables().curves({"rut": 0.95}).curves(experiment="other", variant="pirate"), tmp_path)
    assert "nf4 0.50 [0.46,0.54]" in text
    assert "pirate" not in text


def test_it_shows_power_at_each_q_where_auc_is_blank(tmp_path):
    text = shown(Tables().curves({"rut": lambda q: 2 * q}, q=(0.1, 0.25)), tmp_path)
    assert "nf4 0.1 0.20 [0.16,0.24] nf4 0.25 0.50 [0.46,0.54]" in text
    assert "AUC" not in text


def test_it_gives_the_calibration_verdict(tmp_path):
    assert "honest passes the calibration check (p = 0.4" in shown(Tables().calibration(0.4), tmp_path)
    assert "FAILED for honest (p = 1e-05)" in shown(Tables().calibration(1e-5), tmp_path)


def test_prompts_left_out_are_told_once(tmp_path):
    tables = Tables().prompts(too_long=12).prompts(too_long=12, experiment="sft").prompts(prompts="code")
    text = shown(tables, tmp_path, ["quantization", "sft"])
    assert text.count("12 too long (over 256 tokens)") == 1
    assert "code" not in text


def test_names_steer_neither_rich_nor_the_terminal(tmp_path):
    assert "[/b]:cat: [2J" in shown(Tables().curves(variant="[/b]:cat:\x1b[2J"), tmp_path)


def test_it_does_not_import_matplotlib(tmp_path):
    script = (
        "import pathlib, sys; from samemodel.report.summary import summary;"
        "summary(pathlib.Path(sys.argv[1]), ['quantization']); print('matplotlib' in sys.modules)"
    )
    run_dir = Tables().curves().write(tmp_path)
    assert subprocess.check_output([sys.executable, "-c", script, run_dir], text=True) == "False\n"
