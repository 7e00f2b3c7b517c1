"""The experiments of the rank-based uniformity test."""

from samemodel.report.content import Content, Note, Section, Table
from samemodel.report.rank import checks, pivots, plots
from samemodel.report.rank.experiments import Experiment, read_experiments
from samemodel.report.rank.measure import Measure
from samemodel.report.run import Run


def content(run: Run) -> Content:
    experiments = read_experiments(run)
    return Content(
        sections=[_section(experiment) for experiment in experiments if experiment.cases or experiment.loss],
        left_out=[*checks.prompt_notes(experiments), *checks.prompt_tables(experiments)],
    )


def summary(run: Run) -> list[Note | Table]:
    experiments = read_experiments(run)
    blocks: list[Note | Table] = []
    for experiment in experiments:
        blocks += [*_headline(experiment), *checks.calibration_notes(experiment)]
    return [*blocks, *checks.prompt_notes(experiments)]


def _headline(experiment: Experiment) -> list[Table]:
    if not experiment.base:
        return []
    if Measure.of(experiment.base).q is None:
        return [pivots.auc_table(experiment)]
    return [pivots.power_table(experiment, every_q=True)]


def _section(experiment: Experiment) -> Section:
    return Section(
        experiment.name,
        findings=[*checks.calibration_notes(experiment), *checks.false_alarm_notes(experiment)],
        figures=[
            *plots.power_figures(experiment),
            *plots.epoch_figures(experiment),
            *plots.loss_figures(experiment),
            *plots.sweep_figures(experiment),
        ],
        tables=[
            *_headline(experiment),
            *(pivots.sweep_table(experiment, setting) for setting in experiment.sweeps),
            *checks.calibration_tables(experiment),
        ],
    )
