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
    models = {
        row["reference"] for experiment in experiments for row in (*experiment.power, *experiment.auroc)
    }
    compared = published.compare([row for experiment in experiments for row in experiment.auc])
    sections = [
        Section(
            experiment.name,
            findings=[*checks.calibration_notes(experiment), *checks.false_alarm_notes(experiment)],
            figures=[
                *sizes.figures(experiment, model_sizes(run), palette),
                *plots.figures(experiment, models, palette),
            ],
            slider=pivots.slider(experiment),
            tables=[
                *pivots.main_tables(experiment),
                *checks.calibration_table(experiment),
                *pivots.detail_tables(experiment),
            ],
        )
        for experiment in experiments
    ]
    return Content(
        sections=[section for section in sections if section.tables],
        published=published.blocks(compared),
        left_out=checks.prompt_table([row for experiment in experiments for row in experiment.prompts]),
        derived={
            "queries": pd.DataFrame(row for experiment in experiments for row in derived.queries(experiment)),
            "scores": pd.DataFrame(
                row for experiment in experiments for row in derived.scores(experiment.auroc)
            ),
            "false_alarms": pd.DataFrame(
                row for experiment in experiments for row in pivots.honest_rows(experiment)
            ),
            "published": pd.DataFrame(compared),
        },
    )


def summary(run: Run) -> list[Note | Table]:
    experiments = read_experiments(run)
    blocks: list[Note | Table] = []
    for experiment in experiments:
        blocks += [*pivots.main_tables(experiment), *checks.calibration_notes(experiment)]
        if "n" in experiment.sweeps:
            blocks += pivots.queries_table(experiment)
    return [*blocks, *checks.prompt_notes([row for experiment in experiments for row in experiment.prompts])]
