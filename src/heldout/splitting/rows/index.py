"""The few facts about each row that a study keeps for good, and the structure they imply.

They are hashes and values, never codes, so the indexes of several batches can be stacked:

- `content`: a hash of every column but the label; `twin`: a hash of the features;
- `label`, `time`, `label_time`, `stratum_0`...: canonical values; `id`: canonical text;
- `group_0`...: a hash for each group key;
- `copies`: the name of the row's set of copies, or null (see `copies.py`);
- `source`: with two sources, 0 or 1.
"""

from collections.abc import Mapping

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.results import Progress, no_progress
from heldout.splitting.rows.codes import Codes, Keys, repeats_in
from heldout.splitting.rows.copies import copy_codes
from heldout.splitting.rows.structure import Structure
from heldout.splitting.rows.times import check_times, with_times
from heldout.tables.arrays import factorize
from heldout.tables.hashing import mix, row_hash
from heldout.tables.kinds.parsing import canonical_text
from heldout.tables.names import col, cols
from heldout.tables.roles import Roles
from heldout.tables.table import Table


def row_index(
    table: Table, roles: Roles, progress: Progress = no_progress, unread: Keys | None = None
) -> pl.DataFrame:
    """The index of a table, in one pass. A table without the target column has no labels.

    `unread` is each row's hash over further features, which the table leaves out.
    """
    index = table.compute(lambda schema: _facts(schema, roles), progress=progress)
    facts = {name: index.drop_in_place(name).rechunk() for name in index.columns}
    twin = facts["twin" if "twin" in facts else "content"]
    twin = twin if unread is None else twin + pl.Series(unread)
    # Where every column is a feature, the two hashes are one, in memory too.
    facts |= {"content": facts["content"] + twin if "twin" in facts else twin, "twin": twin}
    index = pl.DataFrame(facts).with_columns(copies=pl.lit(None, pl.UInt64))
    if roles.target is not None and "label" not in index:
        index = index.with_columns(label=pl.lit(None))
    check_index(index, roles)
    return index


def check_index(index: pl.DataFrame, roles: Roles) -> None:
    for number, key in enumerate(roles.groups):
        check_group(index[f"group_{number}"], "+".join(key))
    if roles.time is not None:
        check_times(index["time"], roles.time)
    if roles.label_time is not None:
        labelled = index["label"].is_not_null() if "label" in index else None
        check_times(index["label_time"], roles.label_time, labelled)
    if roles.id is not None:
        advice = "Give every row an id of its own, or leave out --id."
        _check_filled(index["id"], f"The id {roles.id!r}", advice)
        if len(rows := _repeated_rows(row_keys(index, numbered=False))):
            first = index["id"][int(rows[0])]
            same = (index["id"] == first).arg_true() + 1
            raise InputError(
                f"The id {roles.id!r} repeats in {len(rows):,} rows: {first!r} is in rows "
                f"{same[0]:,} and {same[1]:,}. {advice} If it names who or what a row is about, "
                "give it as --group."
            )


def check_group(values: pl.Series, name: str) -> None:
    _check_filled(
        values,
        f"The group {name!r}",
        "Such rows might belong with any other. Fill them in (one name for all keeps them "
        "together; a name each sets them free), remove them, or use another --group.",
    )


def row_keys(index: pl.DataFrame, *, numbered: bool = True) -> Keys:
    """Each row's identity: a hash of its id, or else its content and which occurrence it is."""
    hashed = index.select(row_hash({"id": pl.String()})) if "id" in index else index
    keys: Keys = hashed["hash" if "id" in index else "content"].to_numpy()
    if not numbered or not len(rows := _repeated_rows(keys)):
        return keys
    # Equal rows are numbered by label, the only thing in which they can differ.
    differences = {name: index[name][rows] for name in ("source", "label") if name in index}
    equal = pl.DataFrame({"key": keys[rows], **differences, "row": rows})
    equal = equal.sort(equal.columns, nulls_last=True)
    rows, ordered = equal["row"].to_numpy(), equal["key"].to_numpy()
    occurrence = (np.arange(len(rows)) - np.searchsorted(ordered, ordered)).astype(np.uint64)
    keys = keys.copy()
    keys[rows] = np.where(occurrence, mix(ordered ^ mix(occurrence)), ordered)
    return keys


def _repeated_rows(hashes: Keys) -> Codes:
    if not len(repeats := repeats_in(hashes)):
        return np.arange(0)
    return pl.Series(hashes).is_in(pl.Series(repeats).implode()).arg_true().to_numpy()


def structure_of(index: pl.DataFrame, roles: Roles, keys: Keys | None = None) -> Structure:
    """What binds the rows of an index. `keys` are worked out unless they are given."""
    group_codes = [factorize(index[f"group_{number}"])[0] for number in range(len(roles.groups))]
    structure = Structure(
        keys=row_keys(index) if keys is None else keys,
        copies=copy_codes(index),
        source=index["source"].fill_null(2).to_numpy() if "source" in index else None,
    )
    return timed(structure.grouped(group_codes, roles.known_groups), index, roles)


def timed(structure: Structure, index: pl.DataFrame, roles: Roles) -> Structure:
    if roles.time is None:
        return structure
    known = index["label_time"] if roles.label_time else None
    return with_times(structure, index["time"], known, roles.horizon, roles.embargo)


def stratum_columns(index: pl.DataFrame) -> list[pl.Series]:
    return [index[name] for name in index.columns if name.startswith("stratum_")]


def group_hash(key: Mapping[str, pl.DataType]) -> pl.Expr:
    """A hash of the columns of one key; null if any is missing."""
    filled = pl.all_horizontal(column.is_not_null() for column in cols(key))
    return pl.when(filled).then(row_hash(key))


def _facts(schema: Mapping[str, pl.DataType], roles: Roles) -> list[pl.Expr]:
    features = {name: schema[name] for name in roles.features(list(schema))}
    others = {name: schema[name] for name in schema if name not in features}
    others.pop(roles.target or "", None)
    # A row's hash is a sum over its columns, so `row_index` adds the features' hash to the rest.
    facts = {"content": row_hash(others or features)}
    if others:
        facts["twin"] = row_hash(features)
    named = {"label": roles.target, "time": roles.time, "label_time": roles.label_time}
    extra = (name for name in roles.stratify if name != roles.target)
    named |= {f"stratum_{number}": name for number, name in enumerate(extra)}
    facts |= {fact: col(name) for fact, name in named.items() if name and name in schema}
    for number, key in enumerate(roles.groups):
        facts[f"group_{number}"] = group_hash({name: schema[name] for name in key})
    if roles.id is not None:
        facts["id"] = canonical_text(col(roles.id), schema[roles.id])
    return [fact.alias(name) for name, fact in facts.items()]


def _check_filled(values: pl.Series, what: str, advice: str) -> None:
    if values.has_nulls():
        raise InputError(
            f"{what} is missing in {values.null_count():,} of {len(values):,} rows, first in row "
            f"{values.is_null().arg_true()[0] + 1:,}. {advice}"
        )
