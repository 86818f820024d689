"""`heldout.split`: a holdout of a table or of arrays, with no study and no seal."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.parts import Part
from heldout.phrases import Phrase
from heldout.splitting.codes import Rows
from heldout.splitting.contents import structure_of_contents
from heldout.splitting.options import (
    Duplicates,
    Duration,
    SplitOptions,
    ValidationFrom,
    duration_text,
    parse_sizes,
)
from heldout.splitting.outcome import Outcome, split_rows
from heldout.splitting.plain_numbers import Frame
from heldout.splitting.results import Parts
from heldout.splitting.role_arrays import (
    columns_of,
    common_length,
    needs_keys,
    with_group_arrays,
    with_time_arrays,
)
from heldout.splitting.role_columns import Pointers, as_pointers, as_table, open_table
from heldout.splitting.structure import Structure
from heldout.splitting.tables import TableSplit, split_table, without_row_names
from heldout.tables.labels import read_labels
from heldout.tables.options import GUESS, ReadOptions
from heldout.tables.roles import Roles, Task, as_names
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
    id: Any = None,
    drop: Any = None,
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
    dropped = as_pointers(drop)
    if data is None or _is_no_table(data):
        if near_duplicates or test_data is not None or id is not None or dropped:
            raise InputError("id, drop, near_duplicates and test_data need a table to be given.")
        arrays = {role: columns_of(values, role) for role, values in given.items()}
        structure = _structure_of_rows(data, arrays, known_groups, duplicates)
        structure = with_time_arrays(
            structure, arrays["time"], arrays["label_time"], horizon, embargo, arrays["target"]
        )
        return _parts(_split_arrays(structure, arrays, options, task, positive))

    id = None if id is None else str(id)
    data, pointers, unread = as_table(data, given, id), None, None
    told = Roles(
        id=id,
        known_groups=known_groups,
        horizon=duration_text(horizon),
        embargo=duration_text(embargo),
    )
    if not (near_duplicates or reading or test_data is not None) and (frame := Frame.of(data)):
        pointers = Pointers.of(given, dropped, frame)
        labels = pointers.bare_labels(frame) if told == Roles() else None
        if labels is not None and (keys := frame.hashes([labels.name])) is not None:
            arrays = {"target": [labels], "stratify": []}
            return _parts(_split_arrays(Structure(keys), arrays, options, task, positive))
        if (named := {*pointers.named(frame.columns), *as_names(id)}) <= set(frame.columns):
            # With an id, a row's contents serve only to find its copies.
            data, unread = frame.set_aside(named, exact=id is None)

    read = partial(open_table, given=given, reading=reading or GUESS, id=id, dropped=dropped)
    table, second = read(data), None
    pointers = pointers or Pointers.of(given, dropped, table)
    if test_data is not None:
        if pointers.arrays:
            raise InputError("With test_data, name columns that both tables have; give no arrays.")
        second = read(as_table(test_data, given, id), like=table.layout.columns)
    table = pointers.added_to(table)
    roles = without_row_names(pointers.roles(table.columns, told), table)
    made = split_table(
        table,
        roles,
        options,
        task=task,
        positive=positive,
        second=second,
        linked=_near_links(table, roles) if near_duplicates else None,
        unread=unread,
    )
    return _table_parts(made, table.notes)


def _is_no_table(data: Any) -> bool:
    """A sparse matrix, or an array with a picture or a sequence for each row."""
    return hasattr(data, "tocsr") or len(getattr(data, "shape", ())) > 2


def _structure_of_rows(
    data: Any, arrays: dict[str, list[pl.Series]], known_groups: bool, duplicates: Duplicates
) -> Structure:
    columns = [column for role in arrays.values() for column in role]
    rows = common_length(columns, None if data is None else data.shape[0])
    keyed = needs_keys(arrays["group"], known_groups, arrays["time"])
    structure = structure_of_contents(data, arrays["target"], [], duplicates, keyed)
    return with_group_arrays(structure or Structure.plain(rows), arrays["group"], known_groups)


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


def _table_parts(made: TableSplit, guesses: Sequence[str]) -> Parts:
    late = made.late_rows()
    rows = {
        "duplicate-rows": made.shared_copies,
        "shared-groups": made.shared_groups,
        "time-order": late,
    }
    remark = f"{late:,} training labels are not known before the second source begins."
    return _parts(
        made, [code for code in rows if rows[code]], [remark, *guesses] if late else guesses
    )


def _parts(outcome: Outcome, findings: Sequence[str] = (), remarks: Sequence[str] = ()) -> Parts:
    parts, margin, highest = outcome.parts, outcome.margin, outcome.parts.max()
    rows = {
        str(part): np.flatnonzero(parts == part.value) if part <= highest else np.arange(0)
        for part in Part
        if part != Part.FORWARD
    }
    notes = [outcome.why, *([margin.message] if margin else []), *outcome.notes]
    spellings = outcome.target.notes if outcome.target else ()
    notes += [Phrase("{remark}", {"remark": remark}) for remark in (*remarks, *spellings)]
    small = ["small-test"] if margin and margin.small else []
    return Parts(**rows, notes=notes, findings=[*small, *findings])
