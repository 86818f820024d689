"""The commands between a split and its score: export, audit, select, validate, test, predict."""

import time
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from heldout.cli.options import (
    GUESS,
    Accept,
    Folder,
    Json,
    Language,
    Reading,
    Report,
    Trust,
    given,
    opened,
)
from heldout.cli.output import progress_bar, show
from heldout.cli.search_options import NO_GOAL, NO_SEARCHING, Goal, Searching
from heldout.cli.split_options import NO_COLUMNS, Columns
from heldout.errors import InputError, RefusedError


def export(*, out: Path, reveal: bool = False, study: Folder = None, json: Json = False) -> None:
    """Write each part to a file in the input's format. The test file has no labels.

    Parameters
    ----------
    out
        The folder to write into.
    reveal
        Include the test labels. That spends the test.
    """
    with opened(study) as own:
        result = own.export(out, reveal=reveal)
    show(result, json)


def audit(
    *parts: Path,
    accept: Accept = None,
    check: list[str] | None = None,
    group_pattern: str | None = None,
    report: Report = None,
    lang: Language = None,
    study: Folder = None,
    columns: Columns = NO_COLUMNS,
    reading: Reading = GUESS,
    json: Json = False,
) -> int:
    """Look for leaks, and say what each one costs. Exits with 3 if one blocks.

    Parameters
    ----------
    parts
        TRAIN [VALIDATION] TEST: the files or image folders of any split. With none, the study.
    check
        Run only this check. Repeatable.
    group_pattern
        For images: a regular expression that finds the group in a file's name.
    """
    from heldout.report.writing import check_report, write_report

    if report:
        check_report(report, lang)
    if parts:
        options = {"checks": check, "group_pattern": group_pattern, "reading": reading.options()}
        result = found = _audit_files(parts, accept or [], {**given(columns), **options})
    elif given(columns):
        raise InputError(
            "A study is audited with the columns it was split by. Change them with `heldout "
            "resplit`, or name the files of another split: heldout audit TRAIN TEST"
        )
    else:
        with opened(study) as own:
            result = own.audit(accept=accept, checks=check)
        found = result.audit()
    if report:
        write_report(found, report, lang)
    show(result, json)
    return RefusedError.exit_code if found.blocking else 0


def _audit_files(parts: tuple[Path, ...], accept: list[str], options: dict[str, Any]) -> Any:
    from msgspec.structs import replace

    from heldout.auditing import api
    from heldout.auditing.accepting import check_accept, unblocked

    if len(parts) not in (2, 3):
        raise InputError("Name two or three parts: heldout audit TRAIN [VALIDATION] TEST")
    with progress_bar() as progress:
        found = api.audit(parts[0], parts[-1], *parts[1:-1], progress=progress, **options)
    check_accept(accept, found.findings)
    return replace(found, findings=unblocked(found.findings, set(accept)))


def select(
    *,
    folds: int | None = None,
    study: Folder = None,
    searching: Searching = NO_SEARCHING,
    goal: Goal = NO_GOAL,
    json: Json = False,
) -> None:
    """Choose a model on the training and validation rows, going on from earlier trials.

    Parameters
    ----------
    folds
        Cross-validate in this many folds, instead of as the split says; 0 for a plain holdout.
    """
    started = time.monotonic()
    with opened(study) as own:
        result = own.select(**searching.arguments(goal), folds=folds, started=started)
    show(result, json)


def validate(
    *,
    predictions: Path,
    name: str | None = None,
    metric: str | None = None,
    study: Folder = None,
    goal: Goal = NO_GOAL,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Score an outside model on the validation rows. Each look is counted.

    Parameters
    ----------
    predictions
        A table with the id column, and prediction or probability_<class> columns.
    name
        What to call the model. By default, the file's name.
    metric
        The metric that the verdict and the history rest on.
    """
    with opened(study) as own:
        result = own.validate(
            predictions, name, metric=metric, reading=reading.options(), **given(goal)
        )
    show(result, json)


def test(
    *,
    predictions: list[Path] | None = None,
    name: str | None = None,
    again: bool = False,
    accept: Accept = None,
    trust: Trust = False,
    study: Folder = None,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Score the test rows, once: with the selected model, or with a file of predictions.

    Parameters
    ----------
    predictions
        A table with the id column, and prediction or probability_<class> columns. Repeat it for
        models that share the sitting; the first is the headline.
    name
        What to call the first model. A threshold that `validate` chose under this name applies.
    again
        Score spent test rows anyway. The figure is marked `reused`, and is no test score.
    """
    with opened(study, trust) as own:
        result = own.test(predictions, name, again=again, accept=accept, reading=reading.options())
    show(result, json)


def predict(
    new: list[Path],
    /,
    *,
    out: Path,
    log: Annotated[bool, Parameter(negative="--no-log")] = True,
    accept: Accept = None,
    trust: Trust = False,
    study: Folder = None,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Predict new rows with the selected model, in their order.

    Parameters
    ----------
    new
        A table with the study's features.
    out
        The file to write. Its suffix gives the format.
    log
        Keep unlabelled rows and their predictions, to be scored when their labels come.
    """
    with opened(study, trust) as own:
        result = own.predict(new, out, log=log, accept=accept, reading=reading.options())
    show(result, json)
