"""The commands for life after the first test: new rows, late labels, new jobs, new columns."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from heldout.cli.options import GUESS, Accept, Folder, Json, Reading, Trust, given, opened
from heldout.cli.output import show
from heldout.cli.split_options import NO_COLUMNS, NO_SPLITTING, Columns, Splitting

Job = Literal["train", "validation", "test"]
Force = Annotated[bool, Parameter(help="Take test rows even if they are unspent.")]


def add(
    new: list[Path],
    /,
    *,
    to: Annotated[Literal["auto", Job], Parameter(name="--as")] = "auto",
    all_new: bool = False,
    accept: Accept = None,
    trust: Trust = False,
    study: Folder = None,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Bring new rows into the study. No earlier row moves; rows without a label are pending.

    Parameters
    ----------
    new
        A table with the study's columns. Rows that the study has already are skipped.
    to
        The part that labelled rows join. `auto` shares them out.
    all_new
        Every row is a new observation, even if it equals an earlier one.
    """
    with opened(study, trust) as own:
        result = own.add(new, to, all_new=all_new, accept=accept, reading=reading.options())
    show(result, json)


def labels(
    file: list[Path],
    /,
    *,
    accept: Accept = None,
    study: Folder = None,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Join late labels to pending rows, and score the predictions logged for them.

    Parameters
    ----------
    file
        A table with the id column and the target.
    """
    with opened(study) as own:
        result = own.labels(file, accept=accept, reading=reading.options())
    show(result, json)


def move(
    part: Literal[Job, "train_dev", "forward", "purged"],
    /,
    *,
    to: Job,
    force: Force = False,
    study: Folder = None,
    json: Json = False,
) -> None:
    """Give a part's rows a new job: spent test rows to validation, say.

    Parameters
    ----------
    part
        The rows to move.
    to
        Their new part. Only rows that were never used can become test rows.
    """
    with opened(study) as own:
        result = own.move(part, to, force=force)
    show(result, json)


def refit(
    *,
    on: Literal["train+validation", "all"] = "train+validation",
    force: Force = False,
    trust: Trust = False,
    study: Folder = None,
    json: Json = False,
) -> None:
    """Fit the chosen model again on more rows, with the same hyperparameters.

    Parameters
    ----------
    on
        The rows to fit on. With `all`, no test rows are left until new data arrive.
    """
    with opened(study, trust) as own:
        result = own.refit(on, force=force)
    show(result, json)


def columns(
    *,
    add: Path | None = None,
    drop: list[str] | None = None,
    study: Folder = None,
    reading: Reading = GUESS,
    json: Json = False,
) -> None:
    """Add or drop features, keeping the parts and the history.

    Parameters
    ----------
    add
        A table with the id column and new columns.
    drop
        A column that models must no longer read. Repeatable.
    """
    with opened(study) as own:
        result = own.columns(add, drop, reading=reading.options())
    show(result, json)


def resplit(
    *,
    forget: list[Literal["group", "known-groups", "time", "stratify", "drop"]] | None = None,
    study: Folder = None,
    columns: Columns = NO_COLUMNS,
    splitting: Splitting = NO_SPLITTING,
    json: Json = False,
) -> None:
    """Start over from all rows, drawing the test from unused ones where it can.

    Options that are not given stay as they were; groups and dropped columns add up.

    Parameters
    ----------
    forget
        An earlier option that no longer holds. Repeatable.
    """
    with opened(study) as own:
        result = own.resplit(forget=forget, **given(columns, splitting))
    show(result, json)
