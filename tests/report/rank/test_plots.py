import numpy as np
import pytest

from report_runs import Tables
from samemodel.config.style import Style
from samemodel.report import canvas, rank
from samemodel.report.run import Run


def section(tables, folder):
    return rank.content(Run(tables.write(folder))).sections[0]


def panels(tables, folder, kind):
    (figure,) = (
        figure for figure in section(tables, folder).figures if figure.name == f"quantization_{kind}"
    )
    with canvas.styled(Style()):
        sheet = canvas.draw(figure, Style())
        canvas.save(sheet, ["svg"])
    return sheet.axes


def lines(axes):
    return {line.get_label(): line for line in axes.lines}


@pytest.mark.parametrize(
    ("tables", "kinds"),
    [
        (Tables().curves(), ["power", "queries"]),
        (Tables().curves(epoch=1).curves(epoch=2).loss(), ["power", "queries", "epochs", "loss"]),
        (
            Tables().curves(variant="big").curves(reference="big", variant="tiny"),
            ["matrix", "power", "queries"],
        ),
        (
            Tables().curves().curves(sweep="n", n=5).curves(sweep="m", m=5),
            ["power", "queries", "sweep_n", "sweep_m"],
        ),
        (Tables().auroc({"rank": [0.5, 0.6]}), ["auroc"]),
    ],
)
def test_figures_follow_the_shape_of_the_rows(tables, kinds, tmp_path):
    assert [
        figure.name.removeprefix("quantization_") for figure in section(tables, tmp_path).figures
    ] == kinds


def test_a_power_panel_shows_the_curve_its_band_and_alpha(tmp_path):
    tables = Tables().curves({"rut": 0.9}, alpha=0.1).curves(alpha=0.1, routing="long")
    first, second = panels(tables, tmp_path, "power")
    np.testing.assert_allclose(lines(first)["RUT"].get_xydata(), [[0, 0.1], [0.5, 0.5], [1, 0.9]])
    assert list(lines(first)["α"].get_ydata()) == [0.1, 0.1]
    band = first.collections[0].get_paths()[0].vertices
    assert {y for x, y in band if x == 0.5} == {0.46, 0.54}
    assert second.get_title() == "nf4\nlong routing"


def test_a_test_keeps_its_look_whatever_tests_are_beside_it(tmp_path):
    every = dict.fromkeys(["rut", "mmd", "ks", "lr", "mine"], 0.5)
    tables = Tables().curves(every).curves({"mine": 1, "lr": 1}, variant="b")
    all_, some = (
        {name: (line.get_color(), line.get_marker()) for name, line in lines(axes).items()}
        for axes in panels(tables, tmp_path, "power")
    )
    assert some.items() < all_.items()
    assert [len(set(column)) for column in zip(*all_.values(), strict=True)] == [6, 6]


def test_the_base_row_is_a_point_of_each_sweep(tmp_path):
    tables = Tables().curves({"rut": 0.75}).curves({"rut": 0.95}, sweep="n", n=200)
    tables.curves({"rut": 0.15}, sweep="n", n=10).curves({"rut": 0.35}, sweep="m", m=5)
    for kind, points in {"n": [[10, 0.1], [100, 0.4], [200, 0.5]], "m": [[5, 0.2], [100, 0.4]]}.items():
        (axes,) = panels(tables, tmp_path, f"sweep_{kind}")
        np.testing.assert_allclose(lines(axes)["RUT"].get_xydata(), points)


def test_power_takes_the_place_of_a_blank_auc(tmp_path):
    tables = (
        Tables()
        .curves({"rut": lambda q: 0.3}, q=[0.5], epoch=1)
        .curves({"rut": lambda q: 0.6}, q=[0.5], epoch=2)
    )
    (axes,) = panels(tables, tmp_path, "epochs")
    assert axes.figure.get_supylabel() == "power at q = 0.5"
    assert lines(axes)["RUT"].get_xydata().tolist() == [[1, 0.3], [2, 0.6]]
    assert len(panels(tables, tmp_path, "power")) == 1


def test_a_matrix_has_references_in_rows_and_served_models_in_columns(tmp_path):
    tables = (
        Tables().curves({"rut": 0.95}, variant="big").curves({"rut": 0.15}, reference="big", variant="tiny")
    )
    (axes,) = panels(tables, tmp_path, "matrix")
    columns, rows = (
        [label.get_text() for label in axis.get_ticklabels()] for axis in (axes.xaxis, axes.yaxis)
    )
    cells = {
        (rows[text.get_position()[1]], columns[text.get_position()[0]]): text.get_text()
        for text in axes.texts
    }
    assert cells == {("tiny", "big"): "0.50", ("big", "tiny"): "0.10"}


def test_a_matrix_of_one_row_has_cells_behind_its_white_numbers(tmp_path):
    axes, _ = panels(Tables().curves(variant="big").curves(variant="tiny"), tmp_path, "matrix")
    assert axes.collections[0].get_coordinates()[:, 0, 1].tolist() == [-0.5, 0.5]


def test_a_score_that_never_varies_is_drawn(tmp_path):
    (axes,) = panels(Tables().auroc({"rank": [0.5] * 3, "lrr": [0.2, 0.3]}), tmp_path, "auroc")
    assert [label.get_text() for label in axes.get_yticklabels()] == ["rank", "lrr"]


def test_a_stand_in_is_labelled_in_every_table_figure_and_finding(tmp_path):
    case = {"variant": "terse", "stand_in": True}
    tables = Tables().curves(epoch=1, **case).curves(epoch=2, **case).curves(epoch=2, sweep="n", n=5, **case)
    result = section(tables.loss(**case).auroc({"rank": [0.6]}, **case), tmp_path)
    texts = [panel.title for figure in result.figures for panel in figure.panels]
    texts += [" ".join(labels) for table in result.tables for labels, _ in table.rows]
    texts += [note.text for note in result.findings]
    assert len(result.figures) == 6
    assert all("terse (stand-in" in text for text in texts)
