"""The experiments of the rank-based uniformity test."""

from collections.abc import Collection

from samemodel.report.content import Content, Note, Section, Table
from samemodel.report.rank import checks, estimates, matrix, pivots, plots, published, queries, scores
from samemodel.report.rank.experiments import Experiment, read_experiments
from samemodel.report.rank.findings import findings
from samemodel.report.run import Run


def content(run: Run) -> Content:
    experiments = read_experiments(run)
    models = {case.subject.reference for experiment in experiments for case in experiment.cases}
    matches = published.matches(experiments)
    return Content(
        sections=[_section(each, models) for each in experiments if each.cases or each.loss],
        published=published.blocks(experiments, matches),
        left_out=[*checks.prompt_notes(experiments), *checks.prompt_tables(experiments)],
        derived={
            "queries": queries.frame(experiments),
            "scores": scores.frame(experiments),
            "published": published.frame(matches),
        },
    )


def summary(run: Run) -> list[Note | Table]:
    experiments = read_experiments(run)
    blocks: list[Note | Table] = []
    for each in experiments:
        blocks += [
            *pivots.headline_tables(each),
            *pivots.false_alarm_tables(each),
            *estimates.tables(each),
            *queries.tables(each),
            *scores.tables(each),
        ]
        blocks += checks.calibration_notes(each)
    return [*blocks, *checks.prompt_notes(experiments)]


def _section(experiment: Experiment, models: Collection[str]) -> Section:
    notes = [
        *findings(experiment),
        *estimates.notes(experiment),
        *scores.findings(experiment),
        *checks.calibration_notes(experiment),
        *checks.false_alarm_notes(experiment),
    ]
    return Section(
        experiment.name,
        findings=sorted(notes, key=lambda note: not note.warning),
        figures=[
            *matrix.figures(experiment, models),
            *plots.power_figures(experiment),
            *plots.epoch_figures(experiment),
            *plots.loss_figures(experiment),
            *plots.sweep_figures(experiment),
            *scores.figures(experiment),
        ],
        tables=[
            *pivots.headline_tables(experiment),
            *pivots.false_alarm_tables(experiment),
            *estimates.tables(experiment),
            *queries.tables(experiment),
            *scores.tables(experiment),
            *checks.calibration_tables(experiment),
            *pivots.detail_tables(experiment),
        ],
    )
