"""The options that say what the columns are, and how the rows are split."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from heldout.splitting.options import Duplicates, Scheme, ValidationFrom
from heldout.tables.roles import Task


@Parameter(name="*", group="Columns")
@dataclass(frozen=True, kw_only=True)
class Columns:
    target: str | None = None
    "The column to predict."
    task: Task | None = None
    "The kind of task, if the guess is wrong."
    positive: str | None = None
    "The class that precision and recall are about. By default, the rarer one."
    id: str | None = None
    "A column that names each row."
    drop: list[str] | None = None
    "A column that models must not read. Repeatable."
    group: list[str] | None = None
    "Rows that share this column (or a+b) stay in one part. Repeatable."
    known_groups: bool | None = None
    "The model will meet the same groups again, so they may cross parts."
    time: str | None = None
    "The rows' times. Later rows are then held out."
    horizon: str | None = None
    "How long after a row's time its label is known, such as 30d."
    label_time: str | None = None
    "A column that says when each label was known."


@Parameter(name="*", group="Splitting")
@dataclass(frozen=True, kw_only=True)
class Splitting:
    sizes: str | None = None
    "Train, validation and test: 0.6,0.2,0.2 or 800,100,100."
    seed: int | None = None
    "Another seed gives another split."
    stratify: list[str] | None = None
    "Balance the parts in this column as well as in the target. Repeatable."
    embargo: str | None = None
    "A further gap before each cut in time."
    duplicates: Duplicates | None = None
    "By default, copies stay together, but rows that are equal by chance need not."
    near_duplicates: Annotated[bool | None, Parameter(negative="--no-near-duplicates")] = None
    "Keep near-copies of rows, texts and images together. `run` does by default."
    folds: int | None = None
    "The folds that `select` cross-validates in; 0 for a plain holdout."
    scheme: Scheme | None = None
    "How the folds are cut."
    repeats: int | None = None
    "How many times k-fold is repeated."
    window: str | None = None
    "The length of a sliding training period."


@Parameter(name="*", group="Splitting")
@dataclass(frozen=True, kw_only=True)
class Sources:
    test_data: Path | None = None
    "A second source, which gives the test rows."
    validation_from: ValidationFrom | None = None
    "With --test-data: the source of the validation rows."
    group_pattern: str | None = None
    "For images: a regular expression that finds the group in a file's name."


NO_COLUMNS, NO_SPLITTING, NO_SOURCES = Columns(), Splitting(), Sources()
