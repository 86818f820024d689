"""Starting over from all rows, without forgetting what each has been used for."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.results import Progress
from heldout.splitting.rows.index import row_keys
from heldout.splitting.table_split import split_index
from heldout.study.arguments import SplitArguments, checked, with_arguments, without
from heldout.study.data.reindexing import index_afresh
from heldout.study.data.rows import IMAGE_FILE, Rows
from heldout.study.dividing.account import account_of
from heldout.study.seal.spent import own_records, spent_elsewhere
from heldout.study.storage import events
from heldout.study.storage.arrays import put_index
from heldout.study.storage.events import Setup
from heldout.study.storage.marks import (
    CONSULTED,
    SPENT,
    USED,
    passed_on,
    with_mark,
    with_parts,
)
from heldout.study.storage.store import Store
from heldout.study.storage.uses import record_marked
from heldout.tables.labels import infer_target
from heldout.tables.roles import Roles
from heldout.tables.target import Target


def resplit(
    store: Store, arguments: SplitArguments, forget: Sequence[str], progress: Progress
) -> None:
    arguments = checked(arguments, SplitArguments)
    rows = Rows(store)
    setup = _new_setup(rows, arguments, forget)
    roles = setup.roles
    index = index_afresh(rows, setup, progress=progress)
    keys = rows.keys if roles.id == rows.roles.id else row_keys(index)
    values = rows.values(list(rows.columns))
    spent, inherited = spent_elsewhere(
        store.folder, roles.target, index, keys, values, own_records(store)
    )
    # Uses pass along the ties that held until now, and then along the new ones.
    uses = with_mark(passed_on(rows.marks, rows.structure), spent, SPENT) & (USED | SPENT)
    if roles.target != rows.roles.target and store.state.rows.marked:
        uses |= CONSULTED  # The new target was a column like any other, and was never sealed.
    levels = np.where(uses & SPENT, 2, uses > 0).astype(np.uint8)
    target = _target(index, roles, rows.setup.target, arguments)
    split = split_index(index, roles, target, setup.options, keys=keys, not_for_test=levels)
    event = events.Split(
        setup=replace(setup, target=target),
        index=put_index(store.files, split.index, keys),
        account=store.files.put_result(account_of(split, [])),
        inherited=inherited,
    )
    marks = passed_on(with_parts(uses, split.parts), split.structure)
    record_marked(store, event, marks)


def _new_setup(rows: Rows, arguments: SplitArguments, forget: Sequence[str]) -> Setup:
    old = rows.setup
    sizes = old.options.sizes
    if sizes is not None:  # Counts were for the rows that there were then.
        train, validation, test = (size / sum(sizes) for size in sizes)
        sizes = train, validation, test
    pooled = replace(old.options, sizes=sizes, validation_from="a")
    roles, options = with_arguments(
        without(old.roles, forget), pooled, arguments, list(rows.columns)
    )
    if old.images:  # An image's path names its class.
        roles = replace(roles, drop=(IMAGE_FILE,))
    roles.check(list(rows.columns), "the study")
    near = arguments.get("near_duplicates")
    near = old.near_duplicates if near is None else near
    return replace(old, roles=roles, options=options, near_duplicates=near, two_sources=False)


def _target(
    index: pl.DataFrame, roles: Roles, old: Target | None, arguments: SplitArguments
) -> Target | None:
    if roles.target is None:
        return None
    task, positive = arguments.get("task"), arguments.get("positive")
    if old is not None and old.name == roles.target and task is None:
        task, positive = old.task, old.positive if positive is None else positive
    return infer_target(index["label"].alias(roles.target), task, positive)
