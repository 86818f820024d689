"""Split a table, or two, by the columns that a user has named."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError, errors_in, listed
from heldout.numeric import Array
from heldout.parts import Part
from heldout.phrases import say
from heldout.results import Progress, no_progress
from heldout.similarity.pairs import Pairs
from heldout.splitting.options import SplitOptions
from heldout.splitting.outcome import Outcome, split_rows
from heldout.splitting.rows.codes import Codes, Keys, repeats_in
from heldout.splitting.rows.copies import with_copies
from heldout.splitting.rows.index import check_index, row_index, stratum_columns, structure_of
from heldout.splitting.rows.structure import Structure
from heldout.tables.labels import encode_labels, label_text, read_labels
from heldout.tables.roles import Roles, Task
from heldout.tables.table import Table
from heldout.tables.target import Target


@dataclass(frozen=True)
class TableSplit(Outcome):
    """With two sources, the rows of the second follow those of the first.

    `shared_copies` and `shared_groups` count the second's rows that are tied to the first.
    """

    index: pl.DataFrame
    structure: Structure
    shared_copies: int
    shared_groups: int

    @property
    def keys(self) -> Keys:
        return self.structure.keys

    def late_rows(self) -> int:
        """The first source's training rows whose label comes after the second's test begins."""
        structure = self.structure
        if structure.time is None or structure.source is None:
            return 0
        start = structure.time[self.parts == Part.TEST.value].min()
        return int(np.count_nonzero(structure.settled()[self.parts == Part.TRAIN.value] >= start))


def split_table(
    table: Table,
    roles: Roles,
    options: SplitOptions,
    *,
    task: Task | None = None,
    positive: object = None,
    second: Table | None = None,
    linked: Pairs | None = None,
    unread: Keys | None = None,
    progress: Progress = no_progress,
) -> TableSplit:
    """`second` must have been read like `table`. `linked` pairs rows that stay together.

    `unread` is each row's hash over further features, which the table leaves out.
    """
    roles.check(table.columns, table.name)
    index = row_index(table, roles, progress, unread)
    target, labels = None, None
    if roles.target is not None:
        target, labels = read_labels(index["label"].alias(roles.target), task, positive)
    names = roles.features(table.columns)
    if second is not None:
        index, labels = _stacked(index, names, second, roles, progress), None
    if linked is not None or len(repeats_in(index["twin"].to_numpy())):
        features = [source.values(names) for source in (table, second) if source is not None]
        stacked = pl.concat(features, how="vertical_relaxed")
        index = with_copies(index, stacked, options.duplicates, linked)
    return split_index(index, roles, target, options, labels=labels)


def without_row_names(roles: Roles, table: Table) -> Roles:
    """The roles with a nameless column of row numbers dropped: it would hide every copy."""
    name = table.row_names
    if name is None or name in (roles.id, roles.time, roles.target, *roles.drop):
        return roles
    return replace(roles, drop=(name, *roles.drop))


def split_index(
    index: pl.DataFrame,
    roles: Roles,
    target: Target | None,
    options: SplitOptions,
    *,
    keys: Keys | None = None,
    labels: Array | None = None,
    not_for_test: Codes | None = None,
) -> TableSplit:
    """Split rows whose index, with its copies, is at hand. Keys and labels may be, too."""
    structure = structure_of(index, roles, keys)
    if target is not None and labels is None:
        labels = labels_of(index, target)
    outcome = split_rows(structure, labels, target, stratum_columns(index), options, not_for_test)
    copies = _shared(structure.copies, structure.source)
    groups = 0 if structure.known_groups else _shared(structure.groups, structure.source)
    notes = list(outcome.notes)
    if copies:
        notes.append(say("Rows of the second source that copy the first: {rows}.", rows=copies))
    if groups:
        notes.append(say("Rows of the second source in a group of the first: {rows}.", rows=groups))
    return TableSplit(
        target, outcome.parts, outcome.why, outcome.margin, notes, index, structure, copies, groups
    )


def _stacked(
    first: pl.DataFrame, features: list[str], second: Table, roles: Roles, progress: Progress
) -> pl.DataFrame:
    if missing := [name for name in features if name not in second.columns]:
        raise InputError(
            f"{second.name} lacks {listed(missing)}. Give both sources the same columns, or "
            "leave these out with --drop."
        )
    if roles.target is not None and roles.target not in second.columns:
        raise InputError(
            f"The second source lacks the target {roles.target!r}, so it cannot be the test. Leave "
            "out --test-data, and make predictions for those rows once there is a model."
        )
    # Columns that only the second source has are no features.
    shared = {*features, roles.target}
    roles = replace(roles, drop=tuple(name for name in second.columns if name not in shared))
    roles.check(second.columns, second.name)
    with errors_in(f"In {second.name}"):
        indexes = [first, row_index(second, roles, progress)]
    numbered = [each.with_columns(source=pl.lit(at, pl.UInt8)) for at, each in enumerate(indexes)]
    index = pl.concat(numbered, how="vertical_relaxed", rechunk=True)
    with errors_in(f"With {second.name} placed after the first source"):
        check_index(index, roles)
    return index


def labels_of(index: pl.DataFrame, target: Target) -> Array:
    labels = index["label"].alias(target.name)
    if "source" not in index or not target.classes:
        return encode_labels(labels, target)
    # The second source may spell its classes otherwise. That is for the audit to report.
    in_second = (index["source"] == 1).fill_null(False).to_numpy()
    codes = np.empty(len(labels), np.int32)
    codes[~in_second] = encode_labels(labels.filter(~in_second), target)
    second = labels.filter(in_second)
    try:
        codes[in_second] = encode_labels(second, target)
    except InputError:
        others = sorted(set(label_text(second.unique()).drop_nulls()) - set(target.classes))
        codes[in_second] = encode_labels(
            second, replace(target, classes=(*target.classes, *others))
        )
    return codes


def _shared(codes: Codes | None, source: Codes | None) -> int:
    if codes is None or source is None:
        return 0
    return int(np.count_nonzero(np.isin(codes[source == 1], codes[source == 0])))
