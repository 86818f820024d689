"""Which rows of a later source the study has already, and the keys of the others."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from msgspec.structs import replace

from heldout.numeric import Mask, Positions
from heldout.parts import Part
from heldout.similarity.coincidence import shared_copies
from heldout.splitting.rows.codes import Keys
from heldout.splitting.rows.index import row_index, row_keys
from heldout.splitting.table_split import labels_of
from heldout.study.data.ids import positions_of
from heldout.study.data.rows import Rows
from heldout.study.data.sources import rows_digest
from heldout.study.storage.marks import PART, SPENT
from heldout.tables.hashing import mix, row_hash
from heldout.tables.ids import ID_COLUMN, id_numbers
from heldout.tables.table import Table
from heldout.tables.target import Target


@dataclass(frozen=True)
class Match:
    """For each row of the source: its facts, its key, and its place in the study or -1.

    A `changed` row is known, but differs. An `unsure` one equals a row of the study in values so
    common that it is taken to be new.
    """

    index: pl.DataFrame
    keys: Keys
    places: Positions
    changed: Mask
    unsure: Mask


def match(rows: Rows, table: Table, target: Target | None, all_new: bool = False) -> Match:
    index = _index_of(rows, table)
    facts = _with_codes(index, target).with_row_index("new")
    found = Match(
        index, row_keys(index).copy(), np.full(len(index), -1), *np.zeros((2, len(index)), bool)
    )
    if rows.roles.id is not None:
        _by_key(found, rows, table, facts, pl.Series(found.keys), target)
        return found
    if ID_COLUMN in table.columns and not all_new:
        _by_key(found, rows, table, facts, id_numbers(table.frame([ID_COLUMN]).to_series()), target)
    elif not all_new:
        _by_content(found, rows, table, facts, target)
        _by_content_renumbered(found, rows, table, facts, target)
    is_new = found.places < 0
    if not is_new.all():
        found.keys[~is_new] = rows.keys[found.places[~is_new]]
    found.keys[is_new] = _next_keys(rows, index["content"].filter(is_new))
    return found


def _index_of(rows: Rows, table: Table) -> pl.DataFrame:
    """A later source may lack the label, its time and dropped columns, and may have others."""
    table = table.subset([name for name in rows.columns if name in table.columns])
    optional = [rows.roles.target, rows.roles.label_time]
    if absent := [name for name in optional if name and name not in table.columns]:
        table = table.with_columns(pl.DataFrame(schema=rows.schema(absent)).clear(table.rows))
    dropped = tuple(name for name in rows.roles.drop if name in table.columns)
    replace(rows.roles, drop=dropped).check(table.columns, table.name)
    return row_index(table, rows.roles)


def _with_codes(index: pl.DataFrame, target: Target | None) -> pl.DataFrame:
    """With each label as a number, whatever its spelling, or null."""
    codes = labels_of(index, target).astype(float) if target else np.zeros(len(index))
    codes = np.where(codes < 0, np.nan, codes) if target and target.classes else codes
    return index.with_columns(code=pl.Series(codes, nan_to_null=True))


def _stored(rows: Rows, positions: Positions, target: Target | None) -> pl.DataFrame:
    """Sealed labels are left out: to say which guesses differ from them would be a free test."""
    is_sealed = rows.marks[positions] & (PART | SPENT) == Part.TEST.value
    stored = _with_codes(rows.index[positions], target).with_columns(row=positions)
    return stored.with_columns(pl.when(pl.Series(~is_sealed)).then("code"))


def _by_key(
    found: Match,
    rows: Rows,
    table: Table,
    facts: pl.DataFrame,
    keys: pl.Series,
    target: Target | None,
) -> None:
    found.places[:] = positions_of(rows.keys, keys)
    if not len(known := np.flatnonzero(found.places >= 0)):
        return
    new, old = facts[known], _stored(rows, found.places[known], target)
    found.changed[known] = (new["code"] != old["code"]).fill_null(False)
    if not len(doubted := known[new["content"] != old["content"]]):
        return
    unread = {rows.roles.target, *({rows.layout.row_names} & {*rows.roles.drop})}
    columns = [name for name in rows.columns if name in table.columns and name not in unread]
    before, now = rows.frame(found.places[doubted], columns), table.frame(columns)[doubted]
    # A cell that the study never had, because its column came or went, is no change.
    lacking = [name for batch in rows.state.batches for name in batch.lacking]
    gaps = {rows.roles.label_time, *rows.added_columns, *lacking}
    for name in columns:
        was, is_now = before[name].alias(""), now[name].alias("")
        differs = was.ne_missing(is_now) & (was.is_not_null() | (name not in gaps))
        found.changed[doubted] |= differs.to_numpy()


def _by_content(
    found: Match, rows: Rows, table: Table, facts: pl.DataFrame, target: Target | None
) -> None:
    """Each stored batch is compared in those of the first columns that both sides have."""
    batches, offered = rows.state.batches, _offered_before(rows, facts["content"])
    whole = [name for name in rows.columns if name != rows.roles.target]
    later = {rows.roles.label_time, *rows.added_columns}
    lasting = [name for name in whole if name not in later]
    for lacking in dict.fromkeys(batch.lacking for batch in batches):
        columns = [name for name in lasting if name in table.columns and name not in lacking]
        ours, theirs = rows.contents, facts["content"]
        if columns != whole:
            hashed = row_hash(rows.schema(columns))
            ours = rows.values(columns).select(hashed).collect(engine="streaming").to_series()
            theirs = table.values(columns).select(hashed).collect().to_series()
        among = np.repeat(
            [one.lacking == lacking for one in batches], [one.rows for one in batches]
        )
        among[found.places[found.places >= 0]] = False
        equal = np.flatnonzero(ours.is_in(theirs.implode()).to_numpy() & among)
        if not columns or not len(equal):
            continue
        old = _stored(rows, equal, target).with_columns(content=ours.gather(equal))
        new = facts.with_columns(content=theirs).filter(
            found.places < 0, pl.col("content").is_in(old["content"].implode())
        )
        # Rows offered before are known. Of the rest, those are that chance cannot explain.
        is_known = np.arange(len(facts)) < offered
        if (new["new"] >= offered).any():
            sides = ours.to_numpy(), rows.values(columns), theirs.to_numpy(), table.values(columns)
            is_known |= shared_copies(*sides)[1]
            found.unsure[new["new"]] |= ~is_known[new["new"]] & (not offered)
        _pair_up(found, new.filter(is_known[new["new"]]), old)
    found.unsure[found.places >= 0] = False


def _by_content_renumbered(
    found: Match, rows: Rows, table: Table, facts: pl.DataFrame, target: Target | None
) -> None:
    """A file that is sorted or filtered and saved again gives old rows new row numbers."""
    name = rows.layout.row_names
    is_numbered = name in rows.roles.drop and table.schema.get(name or "") == pl.Float64
    if is_numbered and (found.places < 0).any():
        unsure, rest = found.unsure.copy(), [one for one in table.columns if one != name]
        _by_content(found, rows, table.subset(rest), facts, target)
        # Rows too coarse to tell without their numbers are new, as those numbers say.
        found.unsure[~unsure] = False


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


def _pair_up(found: Match, new: pl.DataFrame, old: pl.DataFrame) -> None:
    """Equal rows, one to one: with the same label, then where either has none, then any."""
    has_none = pl.col("code").is_null()
    for on, new_side, old_side, is_changed in (
        (["content", "code"], True, True, False),
        (["content"], True, has_none, False),
        (["content"], has_none, True, False),
        (["content"], True, True, True),
    ):
        turn = pl.int_range(pl.len()).over(on).alias("turn")
        left, right = (
            new.filter(new_side).with_columns(turn),
            old.filter(old_side).with_columns(turn),
        )
        pairs = left.join(right, on=[*on, "turn"], nulls_equal=True).select("new", "row")
        new, old = new.join(pairs, on="new", how="anti"), old.join(pairs, on="row", how="anti")
        found.places[pairs["new"]] = pairs["row"]
        found.changed[pairs["new"]] = is_changed


def _next_keys(rows: Rows, contents: pl.Series) -> Keys:
    """Keys that go on counting each content's occurrences where the study left off."""
    equal = rows.contents.filter(rows.contents.is_in(contents.implode()))
    keys = row_keys(pl.concat([equal, contents]).to_frame())[len(equal) :].copy()
    # A row keeps its key when columns are added, so a key can be taken by other content.
    is_reindexed = rows.state.index_line > 1
    while is_reindexed and (clashing := positions_of(rows.keys, pl.Series(keys)) >= 0).any():
        keys[clashing] = mix(keys[clashing])
    return keys
