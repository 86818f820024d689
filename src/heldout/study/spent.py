"""Spent rows, remembered in `.heldout/` beside the study so that they outlive it.

A record holds each spent row's exact identity. It also holds hashes of a few telling columns,
which find the row again after other columns have been added, removed or made the id.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from heldout.results import from_stored, to_stored
from heldout.splitting.codes import Keys
from heldout.study import events
from heldout.study.arrays import put_frame
from heldout.study.disk import locked, write_whole
from heldout.study.events import Spending
from heldout.study.files import digest
from heldout.study.marks import Mask
from heldout.study.rows import Positions, Rows
from heldout.study.store import Store
from heldout.tables.hashing import mix, value_hash
from heldout.tables.names import folded

_EXACT = " exact"
_TELLING_COLUMNS = 8


def memory_beside(study: Path) -> Path:
    return study.resolve().parent / ".heldout"


@contextmanager
def spending(store: Store) -> Iterator[None]:
    """Keep other studies here from spending meanwhile, and tell them what this one has spent."""
    memory = memory_beside(store.folder)
    memory.mkdir(exist_ok=True)
    with locked(memory):
        try:
            yield
        finally:
            _publish(store)


def put_record(store: Store, rows: Rows, spent: Positions, by: str) -> str:
    """Store the record that a `Test` or `Reveal` event names."""
    frame = rows.frame(spent, [name for name in rows.columns if name != rows.roles.target])
    telling = sorted(frame, key=lambda column: -column.n_unique())[:_TELLING_COLUMNS]
    hashes = frame.select(_hashes({column.name: column.dtype for column in telling}).values())
    exact = pl.Series(_EXACT, _identities(rows.index[spent], rows.keys[spent]))
    at = datetime.now(UTC).isoformat(timespec="seconds")
    about = to_stored(Spending(at=at, by=by, study=store.folder.resolve().name)).decode()
    return put_frame(store.files, hashes.with_columns(exact), {"spending": about})


def spent_elsewhere(
    study: Path,
    target: str | None,
    index: pl.DataFrame,
    keys: Keys,
    values: pl.LazyFrame,
    own: frozenset[str] = frozenset(),
) -> tuple[Mask, Spending | None]:
    """Which of these rows other studies have spent, and the first to do so."""
    found, spendings = np.zeros(len(index), bool), []
    paths = [path for path in _folder(study, target).glob("*.parquet") if path.name not in own]
    identities = pl.Series(_identities(index, keys) if paths else [])
    for path in paths:
        record = pl.read_parquet(path, glob=False)
        same = identities.is_in(record[_EXACT].implode()).to_numpy()
        if np.count_nonzero(same) < len(record):
            same = same | _alike(record.drop(_EXACT), values, len(index))
        if same.any():
            found |= same
            about = pl.read_parquet_metadata(path)["spending"]
            spendings.append(from_stored(about.encode(), Spending))
    return found, min(spendings, key=lambda one: one.at, default=None)


def own_records(store: Store) -> frozenset[str]:
    happened = (entry.event for entry in store.state.entries)
    return frozenset(one.spent for one in happened if isinstance(one, events.Test | events.Reveal))


def _publish(store: Store) -> None:
    folder = _folder(store.folder, store.state.setup.roles.target)
    for name in own_records(store):
        if not (folder / name).exists():
            folder.mkdir(parents=True, exist_ok=True)
            write_whole(folder / name, store.files.read(name))


def _folder(study: Path, target: str | None) -> Path:
    return memory_beside(study) / "spent" / digest(folded(target or "").encode())


def _identities(index: pl.DataFrame, keys: Keys) -> Keys:
    # The content is mixed in because ids such as 1, 2, 3 recur in tables that share nothing else.
    return keys ^ mix(index["content"].to_numpy())


def _hashes(schema: dict[str, pl.DataType]) -> dict[str, pl.Expr]:
    tags = {name: f"{dtype.base_type()} {folded(name)}" for name, dtype in schema.items()}
    return {tag: value_hash(name, schema[name]).alias(tag) for name, tag in tags.items()}


def _alike(record: pl.DataFrame, values: pl.LazyFrame, rows: int) -> Mask:
    """Rows that equal a recorded one in the columns that both have, unless chance explains it."""
    ours, none = _hashes(dict(values.collect_schema())), np.zeros(rows, bool)
    shared = [tag for tag in record.columns if tag in ours]
    if 2 * len(shared) <= record.width:
        return none
    theirs = record.select(pl.sum_horizontal(pl.selectors.by_name(shared))).to_series()
    hashes = values.select(pl.sum_horizontal(ours[tag] for tag in shared)).collect().to_series()
    same = hashes.is_in(theirs.implode())
    matches = hashes.filter(same).n_unique()
    # The same data hold most recorded rows, about once each. Coarse columns repeat far more often.
    is_same_data = 2 * matches >= len(record) and 3 * matches >= same.sum()
    return same.to_numpy() if is_same_data else none
