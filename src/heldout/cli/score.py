"""The commands that work without a study: `score` and `plan`."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from heldout.cli.options import GUESS, Folder, Json, Language, Reading, Report, given, opened
from heldout.cli.output import show, show_notes
from heldout.cli.search_options import NO_GOAL, Goal
from heldout.errors import InputError, errors_in
from heldout.scoring.results import Comparison, Score
from heldout.tables.roles import Task, as_names, key_columns


def score(
    file: Path,
    /,
    *,
    truth: str,
    predicted: list[str] | None = None,
    probability: list[str] | None = None,
    positive: str | None = None,
    group: str | None = None,
    time: str | None = None,
    weight: str | None = None,
    by: str | None = None,
    metric: list[str] | None = None,
    confidence: float = 0.95,
    task: Task | None = None,
    classes: Annotated[list[str] | None, Parameter(consume_multiple=True)] = None,
    threshold: float | None = None,
    goal: Goal = NO_GOAL,
    report: Report = None,
    lang: Language = None,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Score any model's predictions, with intervals and a baseline; or compare several models.

    Parameters
    ----------
    file
        A table with the truth and the predictions. Columns named prediction and
        probability_<class> are found by themselves.
    truth
        The column of true classes or numbers.
    predicted
        A column of predicted classes or numbers. Repeat it to compare models.
    probability
        A column with the probability of the positive class, or a prefix such as p_ of one column
        for each class. Repeat it to compare models.
    positive
        The class that precision and recall are about. By default, the rarer one.
    group
        Rows that share this column (or a+b) are not independent. Intervals are then by group.
    time
        The rows' times. Intervals are then by blocks of time.
    weight
        A column of sample weights.
    by
        Also score each slice of this column.
    metric
        Compute only this metric; repeat it for more. Models are compared on the first.
    confidence
        The share of intervals that should hold the true score.
    task
        The kind of task, if the guess is wrong.
    classes
        All the classes, if the truth lacks some that the model predicts.
    threshold
        Call a row positive from this probability. One chosen for a goal instead is chosen on the
        scored rows, and flatters them.
    """
    from heldout.scoring import api
    from heldout.scoring.reading.prediction_table import PredictionTable
    from heldout.tables.reading import read_table

    if report:
        from heldout.report.writing import check_report

        check_report(report, lang)
    keys = key_columns(filter(None, (group, by)))
    table = read_table(
        file, reading.options(), groups=keys, times=as_names(time), has_features=False
    )
    show_notes(table.notes)
    columns = PredictionTable(
        table, truth, predicted or [], probability or [], group, (time, weight, by)
    )
    show_notes(columns.notes)
    said, chances = columns.models()
    shared: dict[str, Any] = {
        "positive": positive,
        "group": columns.group(),
        "time": columns.column(time),
        "metrics": metric,
        "weight": columns.column(weight),
        "by": columns.column(by),
        "confidence": confidence,
        "task": task,
        "classes": classes,
        "threshold": threshold,
        **given(goal),
    }
    result: Score | Comparison
    with errors_in(table.name):
        if len(said or chances) > 1:
            result = api.compare(columns.truth, said, chances, **shared)
        else:
            only = [next(iter(each.values()), None) for each in (said, chances)]
            result = api.score(columns.truth, *only, **shared)
    if report:
        from heldout.report.writing import write_report

        write_report(result, report, lang)
    show(result, json)


def plan(
    *,
    margin: float | None = None,
    gain: float | None = None,
    rows: int | None = None,
    metric: str | None = None,
    expected: float | None = None,
    positive_share: float | None = None,
    disagreement: float | None = None,
    group_size: float | None = None,
    correlation: float = 0.5,
    pilot_margin: float | None = None,
    pilot_rows: int | None = None,
    pilot_groups: int | None = None,
    confidence: float = 0.95,
    study: Folder = None,
    json: Json = False,
) -> None:
    """Say how many test rows a margin or a gain needs, or what margin a test will have.

    With no question, or with --study, the answer is for a study's test rows.

    Parameters
    ----------
    margin
        The wanted half-width of the interval, such as 0.02.
    gain
        The difference between two models that the test should be able to show.
    rows
        The number of test rows, to get their margin.
    metric
        Accuracy (the default), precision, recall or roc_auc; with a pilot, any metric.
    expected
        The score that you expect.
    positive_share
        The share of rows that are positive.
    disagreement
        For --gain: the share of rows that just one of the two models gets right.
    group_size
        The mean number of rows in a group, to count groups.
    correlation
        How alike the rows of a group fare, from 0 to 1.
    pilot_margin
        The margin that an earlier score had, to scale from.
    pilot_rows
        The rows behind that earlier score.
    pilot_groups
        The groups behind that earlier score.
    confidence
        The share of intervals that should hold the true score.
    """
    from heldout.scoring import sizing

    question: dict[str, Any] = {"metric": metric, "margin": margin, "gain": gain, "rows": rows}
    guesses: dict[str, Any] = {
        "expected": expected,
        "positive_share": positive_share,
        "disagreement": disagreement,
        "group_size": group_size,
    }
    if (pilot_margin, pilot_rows, pilot_groups) != (None, None, None):
        guesses["pilot"] = sizing.Pilot(pilot_margin or 0, pilot_rows, pilot_groups, confidence)
    guessed = any(value is not None for value in guesses.values())
    if study and guessed:
        raise InputError(
            "A study is planned from its own validation score. Leave out --study, or give only "
            "--metric, --margin, --gain or --rows with it."
        )
    if study or not (guessed or (margin, gain, rows) != (None, None, None)):
        with opened(study) as own:
            show(own.plan(**question, confidence=confidence), json)
    else:
        planned = sizing.plan(**question, **guesses, correlation=correlation, confidence=confidence)
        show(planned, json)
