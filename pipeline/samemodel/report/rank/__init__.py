"""The experiments of the rank-based uniformity test."""

import pandas as pd

from samemodel.report.content import Content, Note, Section, Table
from samemodel.report.palette import palette_of
from samemodel.report.rank import checks, derived, pivots, plots, published, sizes
from samemodel.report.rank.experiments import read_experiments
from samemodel.report.run import Run
from samemodel.report.setting import model_sizes


def content(run: Run) -> Content:
    experiments, palette = read_experiments(run), palette_of(run)
    models = {row["reference"] for each in experiments for row in (*each.power, *each.auroc)}
    compared = published.compare([row for each in experiments for row in each.auc])
    sections = [
        Section(
            each.name,
            findings=[*checks.calibration_notes(each), *checks.false_alarm_notes(each)],
            figures=[*sizes.figures(each, model_sizes(run), palette), *plots.figures(each, models, palette)],
            slider=pivots.slider(each),
            tables=[*pivots.main_tables(each), *checks.calibration_table(each), *pivots.detail_tables(each)],
        )
        for each in experiments
    ]
    return Content(
        sections=[section for section in sections if section.tables],
        published=published.blocks(compared),
        left_out=checks.prompt_table([row for each in experiments for row in each.prompts]),
        derived={
            "queries": pd.DataFrame(row for each in experiments for row in derived.queries(each)),
            "scores": pd.DataFrame(row for each in experiments for row in derived.scores(each.auroc)),
            "false_alarms": pd.DataFrame(row for each in experiments for row in pivots.honest_rows(each)),
            "published": pd.DataFrame(compared),
        },
    )


def summary(run: Run) -> list[Note | Table]:
    experiments = read_experiments(run)
    blocks: list[Note | Table] = []
    for each in experiments:
        blocks += [*pivots.main_tables(each), *checks.calibration_notes(each)]
        if "n" in each.sweeps:
            blocks += pivots.queries_table(each)
    return [*blocks, *checks.prompt_notes([row for each in experiments for row in each.prompts])]
