"""`heldout.split`: a holdout of a table or of arrays, with no study and no seal."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.parts import Part
from heldout.phrases import Phrase
from heldout.splitting.arrays import columns_of, common_length, with_group_arrays, with_time_arrays
from heldout.splitting.codes import Rows
from heldout.splitting.contents import structure_of_contents
from heldout.splitting.naming import open_table, with_roles
from heldout.splitting.options import (
    Duplicates,
    Duration,
    SplitOptions,
    ValidationFrom,
    duration_text,
    parse_sizes,
)
from heldout.splitting.outcome import Outcome, split_rows
from heldout.splitting.results import Parts
from heldout.splitting.structure import Structure
from heldout.splitting.tables import TableSplit, split_table, without_row_names
from heldout.tables.labels import read_labels
from heldout.tables.options import ReadOptions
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
        A pandas, Polars or Arrow table, a column, a dense or sparse array, a path or a glob.
        With it, the parts do not depend on the order of the rows, and copies stay together.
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
    if data is None or _is_no_table(data):
        if test_data is not None or id is not None or drop or near_duplicates:
            raise InputError("id, drop, near_duplicates and test_data need a table to be given.")
        arrays = {role: columns_of(values, role) for role, values in given.items()}
        structure = _structure_of_rows(data, arrays, duplicates)
        structure = with_group_arrays(structure, arrays["group"], known_groups)
        structure = with_time_arrays(
            structure, arrays["time"], arrays["label_time"], horizon, embargo, arrays["target"]
        )
        return _parts(_split_arrays(structure, arrays, options, task, positive))

    read = partial(open_table, given=given, reading=reading or ReadOptions(), id=id)
    first = read(data)
    table, names = with_roles(first, given)
    if test_data is not None and table is not first:
        raise InputError("With test_data, name columns that both tables have; give no arrays.")
    labels = names["target"]
    roles = Roles(
        target=labels[0] if len(labels) == 1 else None,
        groups=group_keys(names["group"], table.columns),
        known_groups=known_groups,
        time=_one(names["time"]),
        horizon=duration_text(horizon),
        label_time=_one(names["label_time"]),
        embargo=duration_text(embargo),
        stratify=(*labels, *names["stratify"]),
        id=id,
        drop=(*as_names(drop), *(labels if len(labels) > 1 else ())),
    )
    roles, second = without_row_names(roles, table), None
    if test_data is not None:
        second = read(test_data, like=table.layout.columns)
    linked = _near_links(table, roles) if near_duplicates else None
    made = split_table(
        table, roles, options, task=task, positive=positive, second=second, linked=linked
    )
    late = f"{made.late_rows:,} training labels are not known before the second source begins."
    return _parts(made, [*([late] if made.late_rows else []), *table.notes])


def _is_no_table(data: Any) -> bool:
    """A sparse matrix, or an array with a picture or a sequence for each row."""
    return hasattr(data, "tocsr") or len(getattr(data, "shape", ())) > 2


def _structure_of_rows(
    data: Any, arrays: dict[str, list[pl.Series]], duplicates: Duplicates
) -> Structure:
    columns = [column for role in arrays.values() for column in role]
    rows = common_length(columns, None if data is None else data.shape[0])
    return structure_of_contents(data, arrays["target"], [], duplicates) or Structure.plain(rows)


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


def _near_links(table: Table, roles: Roles) -> tuple[Rows, Rows]:
    from heldout.similarity.links import near_links

    roles.check(table.columns, table.name)
    return near_links(table.frame(roles.features(table.columns)))


def _one(names: tuple[str, ...]) -> str | None:
    if len(names) > 1:
        raise InputError(f"A time is one column, but {len(names)} were given.")
    return names[0] if names else None


def _parts(outcome: Outcome | TableSplit, remarks: Sequence[str] = ()) -> Parts:
    parts, margin = outcome.parts, outcome.margin
    found = {"small-test": margin is not None and margin.small}
    if isinstance(outcome, TableSplit):
        found["duplicate-rows"] = outcome.shared_copies > 0
        found["shared-groups"] = outcome.shared_groups > 0
        found["time-order"] = outcome.late_rows > 0
    highest = parts.max()
    rows = {
        str(part): np.flatnonzero(parts == part.value) if part <= highest else np.arange(0)
        for part in Part
        if part != Part.FORWARD
    }
    notes = [outcome.why, *([margin.message] if margin else []), *outcome.notes]
    notes += [Phrase("{remark}", {"remark": remark}) for remark in remarks]
    return Parts(**rows, notes=notes, findings=[code for code in found if found[code]])
