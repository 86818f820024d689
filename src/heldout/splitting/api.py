"""`heldout.split`: a holdout of a table or of arrays, with no study and no seal."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.parts import Part
from heldout.phrases import Phrase
from heldout.similarity.pairs import Pairs
from heldout.splitting.inputs.contents import structure_of_contents
from heldout.splitting.inputs.plain_numbers import Frame
from heldout.splitting.inputs.role_arrays import (
    columns_of,
    common_length,
    needs_keys,
    with_group_arrays,
    with_time_arrays,
)
from heldout.splitting.inputs.role_columns import Given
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
from heldout.splitting.rows.structure import Structure
from heldout.splitting.table_split import TableSplit, split_table, without_row_names
from heldout.tables.labels import read_labels
from heldout.tables.options import ReadOptions
from heldout.tables.roles import Roles, Task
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
    told = Roles(
        id=None if id is None else str(id),
        known_groups=known_groups,
        horizon=duration_text(horizon),
        embargo=duration_text(embargo),
    )
    values = {"target": target, "group": group, "time": time}
    given = Given(values | {"label_time": label_time, "stratify": stratify}, drop, told, reading)
    job = _Job(given, options, task, positive)
    # A sparse matrix is no table, nor is an array with a picture or a sequence for each row.
    if data is not None and not hasattr(data, "tocsr") and len(getattr(data, "shape", ())) <= 2:
        return job.split_table(given.as_table(data), test_data, near_duplicates)
    if near_duplicates or test_data is not None or id is not None or given.dropped:
        raise InputError("id, drop, near_duplicates and test_data need a table to be given.")
    return job.split_arrays(data)


@dataclass(frozen=True)
class _Job:
    given: Given
    options: SplitOptions
    task: Task | None
    positive: object

    def split_arrays(self, data: Any) -> Parts:
        told = self.given.told
        arrays = {role: columns_of(values, role) for role, values in self.given.values.items()}
        labels, groups, time = arrays["target"], arrays["group"], arrays["time"]
        rows = common_length(chain(*arrays.values()), None if data is None else data.shape[0])
        keyed = needs_keys(groups, told.known_groups, time)
        structure = structure_of_contents(data, labels, [], self.options.duplicates, keyed)
        structure = with_group_arrays(structure or Structure.plain(rows), groups, told.known_groups)
        structure = with_time_arrays(
            structure, time, arrays["label_time"], told.horizon, told.embargo, labels
        )
        return self._split(structure, labels, arrays["stratify"])

    def split_table(self, data: Any, test_data: Any, near_duplicates: bool) -> Parts:
        given, pointers, unread = self.given, None, None
        reads_all = near_duplicates or test_data is not None or given.reading is not None
        if not reads_all and (frame := Frame.of(data)):
            pointers = given.pointers(frame)
            labels = pointers.bare_labels(frame)
            if labels is not None and (keys := frame.hashes([labels.name])) is not None:
                return self._split(Structure(keys), [labels], [])
            data, unread, pointers = pointers.narrowed(frame)
        table = given.read(data)
        pointers = pointers or given.pointers(table)
        if test_data is not None and pointers.arrays:
            raise InputError("With test_data, name columns that both tables have; give no arrays.")
        table, second = pointers.added_to(table), None
        roles = without_row_names(pointers.roles(table.columns), table)
        if test_data is not None:
            second = given.read(given.as_table(test_data), like=table.layout.columns)
        made = split_table(
            table,
            roles,
            self.options,
            task=self.task,
            positive=self.positive,
            second=second,
            linked=_near_links(table, roles) if near_duplicates else None,
            unread=unread,
        )
        return _table_parts(made, table.notes)

    def _split(
        self, structure: Structure, labels: list[pl.Series], extra: list[pl.Series]
    ) -> Parts:
        if len(labels) != 1:
            return _parts(split_rows(structure, None, None, labels + extra, self.options))
        target, encoded = read_labels(labels[0], self.task, self.positive)
        return _parts(split_rows(structure, encoded, target, extra, self.options))


def _near_links(table: Table, roles: Roles) -> Pairs:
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
