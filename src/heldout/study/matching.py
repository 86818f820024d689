"""Which rows of a later source the study has already, and the keys of the others."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.errors import InputError
from heldout.similarity.coincidence import shared_copies
from heldout.splitting.codes import Keys
from heldout.splitting.index import row_index, row_keys
from heldout.splitting.tables import labels_of
from heldout.study.ids import positions_of
from heldout.study.rows import Positions, Rows
from heldout.study.sources import rows_digest
from heldout.tables.hashing import mix
from heldout.tables.ids import ID_COLUMN, id_numbers
from heldout.tables.table import Table
from heldout.tables.target import Target

_ADVICE = "Studies made with --id can tell. If every row here is a new observation, add --all-new."


@dataclass(frozen=True)
class Match:
    """For each row of the source: its facts, its key, and its place in the study or -1."""

    index: pl.DataFrame
    keys: Keys
    places: Positions


def match(rows: Rows, table: Table, target: Target | None, all_new: bool = False) -> Match:
    index = _index_of(rows, table)
    facts = _with_codes(index, target).with_row_index("new")
    if rows.roles.id is not None:
        keys = row_keys(index)
        places = positions_of(rows.keys, pl.Series(keys))
        _check_unchanged(rows, table, facts, places, target)
        return Match(index, keys, places)
    earlier = rows.scan_index().with_row_index("row")
    equal = earlier.filter(pl.col("content").is_in(index["content"].implode())).collect()
    places = np.full(len(index), -1)
    if ID_COLUMN in table.columns and not all_new:
        places = positions_of(rows.keys, id_numbers(table.frame([ID_COLUMN]).to_series()))
        _check_unchanged(rows, table, facts, places, target)
    elif len(equal) and not all_new:
        places = _by_content(rows, table, facts, _with_codes(equal, target))
    keys = rows.keys[places]
    keys[places < 0] = _next_keys(index["content"].filter(places < 0), equal, rows.keys)
    return Match(index, keys, places)


def _index_of(rows: Rows, table: Table) -> pl.DataFrame:
    """A later source may lack the label, its time and dropped columns, and may have others."""
    table = table.subset([name for name in rows.columns if name in table.columns])
    optional = [rows.roles.target, rows.roles.label_time]
    absent = [name for name in optional if name and name not in table.columns]
    if absent:
        empty = rows.values(absent).collect_schema().to_frame()
        table = table.with_columns(empty.clear(table.rows))
    dropped = tuple(name for name in rows.roles.drop if name in table.columns)
    replace(rows.roles, drop=dropped).check(table.columns, table.name)
    return row_index(table, rows.roles)


def _with_codes(index: pl.DataFrame, target: Target | None) -> pl.DataFrame:
    """With each label as a number, whatever its spelling, or null."""
    codes = labels_of(index, target).astype(float) if target else np.zeros(len(index))
    codes = np.where(codes < 0, np.nan, codes) if target and target.classes else codes
    return index.with_columns(code=pl.Series(codes, nan_to_null=True))


def _check_unchanged(
    rows: Rows, table: Table, facts: pl.DataFrame, places: Positions, target: Target | None
) -> None:
    if not (known := places >= 0).any():
        return
    new, old = facts.filter(known), _with_codes(rows.index[places[known]], target)
    changed = (new["code"] != old["code"]).fill_null(False)
    for name in (name for name in new.columns if name in ("twin", "time") or "group_" in name):
        changed |= new[name] != old[name]
    if changed.any():
        first = table.place(new["new"].filter(changed)[0])
        raise InputError(
            f"In {table.name}, {changed.sum():,} rows have an id that the study knows, but other "
            f"content or another label, first on {first}. Stored rows never change: give "
            "these rows new ids, or leave them out."
        )


def _by_content(rows: Rows, table: Table, new: pl.DataFrame, old: pl.DataFrame) -> Positions:
    """Rows offered before are known. Of the rest, those are known that chance cannot explain."""
    places, offered = np.full(len(new), -1), _offered_before(rows, new["content"])
    pairs = _paired(new.head(offered), old)
    rest = new.slice(offered).filter(pl.col("content").is_in(old["content"].implode()))
    if len(rest):
        columns = [
            name for name in rows.columns if name in table.columns and name != rows.roles.target
        ]
        hashes = rows.index["content"].to_numpy(), new["content"].to_numpy()
        telling = shared_copies(hashes[0], rows.values(columns), hashes[1], table.values(columns))[
            1
        ]
        if not offered and (unsure := np.count_nonzero(~telling[rest["new"]])):
            raise InputError(
                f"{unsure:,} rows of {table.name} equal rows of the study, in values so common "
                f"that they may be the same rows or new ones. {_ADVICE}"
            )
        rest = rest.filter(telling[rest["new"]])
        pairs = pl.concat([pairs, _paired(rest, old.join(pairs, on="row", how="anti"))])
    unpaired = pl.concat([new.head(offered), rest]).join(pairs, on="new", how="anti")
    relabelled = unpaired.join(old.join(pairs, on="row", how="anti"), on="content", how="semi")
    if len(relabelled):
        raise InputError(
            f"{len(relabelled):,} rows of {table.name} equal a row of the study but for their "
            f"label, first on {table.place(relabelled['new'].sort()[0])}. They may be corrections, "
            f"which a study cannot take, or new rows. {_ADVICE}"
        )
    places[pairs["new"]] = pairs["row"]
    return places


def _offered_before(rows: Rows, contents: pl.Series) -> int:
    """How many of the first rows are earlier sources over again, as in a file that has grown."""
    sources = {(batch.offered, batch.digest) for batch in rows.state.batches}
    start = 0
    while True:
        sizes = sorted({size for size, _ in sources if size <= len(contents) - start}, reverse=True)
        found = ((size, rows_digest(contents.slice(start, size))) for size in sizes)
        if (source := next((one for one in found if one in sources), None)) is None:
            return start
        sources.remove(source)
        start += source[0]


def _paired(new: pl.DataFrame, old: pl.DataFrame) -> pl.DataFrame:
    """Equal rows, one to one: first with the same label, then where either has none."""
    has_none, pairs = pl.col("code").is_null(), []
    for on, new_side, old_side in (
        (["content", "code"], True, True),
        (["content"], True, has_none),
        (["content"], has_none, True),
    ):
        turn = pl.int_range(pl.len()).over(on).alias("turn")
        left, right = (
            new.filter(new_side).with_columns(turn),
            old.filter(old_side).with_columns(turn),
        )
        found = left.join(right, on=[*on, "turn"], nulls_equal=True).select("new", "row")
        new, old = new.join(found, on="new", how="anti"), old.join(found, on="row", how="anti")
        pairs.append(found)
    return pl.concat(pairs)


def _next_keys(contents: pl.Series, equal: pl.DataFrame, taken: Keys) -> Keys:
    """Keys that go on counting each content's occurrences where the study left off."""
    keys = row_keys(pl.concat([equal["content"], contents]).to_frame())[len(equal) :].copy()
    # A row keeps its key when columns are added, so a key can be taken by other content.
    while (clashing := positions_of(taken, pl.Series(keys)) >= 0).any():
        keys[clashing] = mix(keys[clashing])
    return keys
