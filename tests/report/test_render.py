import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest
from matplotlib.image import imread

from report_runs import Tables
from samemodel.config.style import Style
from samemodel.errors import UserError
from samemodel.report.render import render
from samemodel.store.record import ExperimentRecord, write_record

SVG = Style(formats=["svg"])
ODD = r"<i>a&b</i> $\x{$ 5%_#|"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Page(HTMLParser):
    def __init__(self, run_dir):
        super().__init__()
        self.tags, self.addresses, self.text = set(), [], ""
        self.feed((run_dir / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_a_fresh_process_makes_the_same_bytes_without_torch(tmp_path):
    here = Tables().curves().calibration().prompts(too_long=3).write(tmp_path / "here")
    there = shutil.copytree(here, tmp_path / "there")
    render(here, Style(formats=["pdf", "png", "svg"]))
    script = (
        "import pathlib, sys; from samemodel.report.render import Style, render;"
        "render(pathlib.Path(sys.argv[1]), Style(formats=['pdf', 'png', 'svg']));"
        "assert 'torch' not in sys.modules"
    )
    (tmp_path / "matplotlibrc").write_text("axes.grid: True\ntext.usetex: True\n")
    environment = os.environ | {"PYTHONHASHSEED": "1", "SOURCE_DATE_EPOCH": "0"}
    subprocess.run([sys.executable, "-c", script, there], check=True, env=environment, cwd=tmp_path)
    assert contents(here) == contents(there)
    assert {"figures/quantization_power.pdf", "tables/auc.md", "tables/power.tex"} <= set(contents(here))


def test_stale_outputs_go_and_the_users_files_stay(tmp_path):
    Tables().curves(experiment="old").curves(experiment="old", sweep="n", n=10).write(tmp_path)
    render(tmp_path, SVG)
    assert (tmp_path / "figures/old_sweep_n.svg").exists()
    shutil.copy(tmp_path / "figures/old_power.svg", tmp_path / "figures/mine_power.svg")
    (tmp_path / "tables/notes.md").write_text("mine")

    Tables().curves(experiment="new", variant="honest").write(tmp_path)
    render(tmp_path, Style(formats=["pdf"]))
    assert {path.name for path in (tmp_path / "figures").iterdir()} == {"mine_power.svg", "new_power.pdf"}
    assert {path.stem for path in (tmp_path / "tables").iterdir()} == {"auc", "power", "notes", "scorecard"}


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    Tables().curves(experiment=f"../{ODD}", variant=ODD, reference=ODD).write(tmp_path)
    record = ExperimentRecord(
        "f", ODD, "samemodel run seed=7", ODD, "c0ffee", {ODD: "abc"}, {}, [], {"fit": 300}
    )
    write_record(tmp_path, {f"../{ODD}": record})
    render(tmp_path, SVG)
    page = Page(tmp_path)
    assert "i" not in page.tags
    assert all(address.startswith(("#", "data:")) for address in page.addresses)
    for text in (f"{ODD}: ", "samemodel run seed=7", "c0ffee", "fit: 5.0 min"):
        assert text in page.text
    assert (
        page.text.index("Of the papers' ")
        < page.text.index("The share of trials")
        < page.text.rindex(f"{ODD}: AUC")
    )
    assert len(list(tmp_path.glob("figures/*_power.svg"))) == 1


def test_experiments_whose_names_differ_slightly_get_their_own_files(tmp_path):
    tables = Tables()
    for name in ("a b", "a/b", "A b"):
        tables.curves(experiment=name, variant="honest")
    render(tables.write(tmp_path), SVG)
    assert len({path.name.lower() for path in (tmp_path / "figures").iterdir()}) == 3


def test_unknown_tables_are_left_alone(tmp_path):
    (tmp_path / "tables").mkdir()
    (tmp_path / "tables/mine.csv").write_bytes(b'\xff"')
    render(tmp_path, SVG)
    assert "no run.json" in Page(tmp_path).text
    assert (tmp_path / "tables/mine.csv").read_bytes() == b'\xff"'


def test_the_style_sets_the_size_and_font(tmp_path):
    render(Tables().curves().write(tmp_path), Style(width=3, dpi=100, font="serif"))
    assert imread(tmp_path / "figures/quantization_power.png").shape[1] == 300
    assert b"DejaVuSerif" in (tmp_path / "figures/quantization_power.pdf").read_bytes()


def test_too_many_panels_for_a_page_are_split(tmp_path):
    tables = Tables()
    for number in range(6):
        tables.curves(variant=f"v{number}")
    render(tables.write(tmp_path), Style(width=2.5, formats=["svg"]))
    assert sorted(path.stem[-7:] for path in tmp_path.glob("figures/*power*")) == ["power_1", "power_2"]


def test_a_folder_without_tables_is_refused(tmp_path):
    with pytest.raises(UserError, match="has no tables"):
        render(tmp_path / "missing", SVG)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-40],
        lambda text: text + text.splitlines(keepends=True)[-1],
        lambda text: text.replace(",constant,,", ",constant,colour,"),
        lambda text: text.replace("ci_low", "low"),
    ],
    ids=["cut short", "repeated row", "unknown sweep", "renamed column"],
)
def test_a_damaged_table_is_named_and_nothing_is_written(damage, tmp_path):
    path = Tables().curves().write(tmp_path) / "tables/power.csv"
    path.write_text(damage(path.read_text()))
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r"power\.csv is damaged"):
        render(tmp_path, SVG)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    "setting",
    [{"width": 0}, {"font_size": float("nan")}, {"dpi": 10**5}, {"formats": ["gif"]}, {"font": "Nope"}],
)
def test_a_bad_style_is_refused_by_name(setting, tmp_path):
    with pytest.raises(UserError, match=rf"style\.{next(iter(setting))}"):
        render(Tables().curves().write(tmp_path), Style(**setting))
