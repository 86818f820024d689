"""`heldout.split`: a holdout of a table or of arrays, with no study and no seal."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.parts import Part
from heldout.splitting.arrays import columns_of, common_length, with_group_arrays, with_time_arrays
from heldout.splitting.codes import Rows
from heldout.splitting.options import (
    Duplicates,
    Duration,
    SplitOptions,
    ValidationFrom,
    parse_sizes,
)
from heldout.splitting.outcome import Outcome, split_rows
from heldout.splitting.results import Parts
from heldout.splitting.structure import Structure
from heldout.splitting.tables import TableSplit, split_table, without_row_names
from heldout.tables.labels import read_labels
from heldout.tables.options import ReadOptions
from heldout.tables.reading import read_table
from heldout.tables.roles import Roles, Task, as_names, group_keys
from heldout.tables.table import Table


def split(
    data: Any = None,
    *,
    target: Any = None,
    group: Any = None,
    known_groups: bool = False,
    time: Any = None,
    horizon: Duration | None = None,
    label_time: Any = None,
    embargo: Duration | None = None,
    stratify: Any = None,
    id: str | None = None,
    drop: str | Sequence[str] | None = None,
    task: Task | None = None,
    positive: object = None,
    sizes: str | Sequence[float] | None = None,
    seed: int = 0,
    duplicates: Duplicates = "auto",
    near_duplicates: bool = False,
    test_data: Any = None,
    validation_from: ValidationFrom = "a",
    reading: ReadOptions | None = None,
) -> Parts:
    """The positions of the training, validation and test rows.

    Parameters
    ----------
    data
        A pandas, Polars or Arrow table, a matrix, a path or a glob. With it, the parts do not
        depend on the order of the rows, and copies stay together.
    target, group, time, label_time, stratify
        Names or positions of columns, or arrays with a value for each row. `group` and `stratify`
        take several. Rows that share any one group are linked; `"lat+lon"` is one key.
    known_groups
        The model will meet the same groups again, so they may cross parts.
    horizon, embargo
        How long a label takes to be known, and a further gap before each cut: `"30d"`, a
        `timedelta`, or a number if the times are numbers.
    sizes
        Fractions or counts of train, validation and test, or of train and test.
    duplicates, near_duplicates
        `"auto"` keeps copies together but not coincidences; `"together"` and `"apart"` treat all
        equal rows alike. `near_duplicates` also links rows and texts that differ a little.
    test_data, validation_from
        A second table, like what the model will meet, and which source validates.
    """
    options = SplitOptions(
        sizes=parse_sizes(sizes), seed=seed, duplicates=duplicates, validation_from=validation_from
    )
    given = {"target": target, "group": group, "time": time}
    given |= {"label_time": label_time, "stratify": stratify}
    if data is None:
        if test_data is not None or id is not None or drop or near_duplicates:
            raise InputError("id, drop, near_duplicates and test_data need a table to be given.")
        arrays = {role: columns_of(values, role) for role, values in given.items()}
        plain = Structure.plain(common_length(c for role in arrays.values() for c in role))
        structure = with_group_arrays(plain, arrays["group"], known_groups)
        structure = with_time_arrays(
            structure, arrays["time"], arrays["label_time"], horizon, embargo
        )
        return _parts(_split_arrays(structure, arrays, options, task, positive))

    reading = reading or ReadOptions()
    table, names = _with_arrays(read_table(data, reading, as_text=as_names(id)), given)
    labels = names["target"]
    roles = Roles(
        target=labels[0] if len(labels) == 1 else None,
        groups=group_keys(names["group"], table.columns),
        known_groups=known_groups,
        time=_one(names["time"]),
        horizon=_as_text(horizon),
        label_time=_one(names["label_time"]),
        embargo=_as_text(embargo),
        stratify=(*labels, *names["stratify"]),
        id=id,
        drop=(*as_names(drop), *(labels if len(labels) > 1 else ())),
    )
    roles, second = without_row_names(roles, table), None
    if test_data is not None:
        second = read_table(test_data, reading, like=table.layout.columns, as_text=as_names(id))
    linked = _near_links(table, roles) if near_duplicates else None
    return _parts(
        split_table(
            table, roles, options, task=task, positive=positive, second=second, linked=linked
        )
    )


def _split_arrays(
    structure: Structure,
    arrays: dict[str, list[pl.Series]],
    options: SplitOptions,
    task: Task | None,
    positive: object,
) -> Outcome:
    if len(arrays["target"]) != 1:
        return split_rows(structure, None, None, arrays["target"] + arrays["stratify"], options)
    target, labels = read_labels(arrays["target"][0], task, positive)
    return split_rows(structure, labels, target, arrays["stratify"], options)


def _with_arrays(table: Table, given: dict[str, Any]) -> tuple[Table, dict[str, tuple[str, ...]]]:
    """The table with a column for each role that was given as an array, and each role's names."""
    names: dict[str, tuple[str, ...]] = {}
    added: list[pl.Series] = []
    for role, values in given.items():
        if isinstance(values, int) and -len(table.columns) <= values < len(table.columns):
            names[role] = (str(values) if str(values) in table.columns else table.columns[values],)
            continue
        if values is None or isinstance(values, str) or _are_names(values, table):
            names[role] = as_names(values)
            continue
        columns = columns_of(values, role)
        names[role] = tuple(f"{role} (array {number + 1})" for number in range(len(columns)))
        added += map(pl.Series.alias, columns, names[role])
    if not added:
        return table, names
    common_length(added, table.rows)
    return table.with_columns(read_table(pl.DataFrame(added)).frame()), names


def _near_links(table: Table, roles: Roles) -> tuple[Rows, Rows]:
    from heldout.similarity.links import near_links

    roles.check(table.columns, table.name)
    return near_links(table.frame(roles.features(table.columns)))


def _are_names(values: Any, table: Table) -> bool:
    is_short_list = isinstance(values, list | tuple) and len(values) <= len(table.columns)
    return is_short_list and all(isinstance(value, str) for value in values)


def _one(names: tuple[str, ...]) -> str | None:
    if len(names) > 1:
        raise InputError(f"A time is one column, but {len(names)} were given.")
    return names[0] if names else None


def _as_text(duration: Duration | None) -> str | None:
    if isinstance(duration, timedelta):
        return f"{duration // timedelta(microseconds=1)}us"
    return None if duration is None else str(duration)


def _parts(outcome: Outcome | TableSplit) -> Parts:
    parts, margin = outcome.parts, outcome.margin
    found = {"small-test": margin is not None and margin.small}
    if isinstance(outcome, TableSplit):
        found["duplicate-rows"] = outcome.shared_copies > 0
        found["shared-groups"] = outcome.shared_groups > 0
    highest = parts.max()
    rows = {
        str(part): np.flatnonzero(parts == part.value) if part <= highest else np.arange(0)
        for part in Part
        if part != Part.FORWARD
    }
    notes = [outcome.why, *([margin.message] if margin else []), *outcome.notes]
    return Parts(**rows, notes=notes, findings=[code for code in found if found[code]])
