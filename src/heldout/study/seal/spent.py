"""Spent rows, remembered in `.heldout/` beside the study so that they outlive it.

A record holds each spent row's exact identity. It also holds hashes of a few telling columns,
which find the row again after other columns have been added, removed, rescaled or made the id.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl

from heldout.numeric import Mask, Positions
from heldout.results import from_stored, to_stored
from heldout.splitting.rows.codes import Keys
from heldout.study.data.rows import Rows
from heldout.study.storage import events
from heldout.study.storage.arrays import put_frame, read_frame
from heldout.study.storage.disk import locked, write_whole
from heldout.study.storage.events import Spending
from heldout.study.storage.files import digest
from heldout.study.storage.ledger import now
from heldout.study.storage.store import Store
from heldout.tables.hashing import mix, value_hash
from heldout.tables.labels import label_text
from heldout.tables.names import folded
from heldout.tables.paths import for_polars

_EXACT = " exact"
_LABEL = " label"
_TELLING_COLUMNS = 8
_RARELY_FOUND = 0.1
_FEW = 3
_SAME_LABELS = 0.99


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


def put_record(
    store: Store, rows: Rows, spent: Positions, by: str, labels: pl.Series | None = None
) -> str:
    """Store the record that an event names. `labels` are all rows', if some are new."""
    frame = rows.frame(spent, [name for name in rows.columns if name != rows.roles.target])
    telling = sorted(frame, key=lambda column: -column.n_unique())[:_TELLING_COLUMNS]
    hashes = frame.select(_hashes({column.name: column.dtype for column in telling}).values())
    index = (rows.index if labels is None else rows.index.with_columns(label=labels))[spent]
    exact = pl.Series(_EXACT, _identities(index, rows.keys[spent]))
    about = to_stored(Spending(at=now(), by=by, study=store.name)).decode()
    record = hashes.with_columns(exact, _label_hashes(index))
    return put_frame(store.files, record, {"spending": about})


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
        record = read_frame(path)
        same = identities.is_in(record[_EXACT].implode()).to_numpy()
        if np.count_nonzero(same) < len(record):
            same = same | _alike(record, values, index)
        if same.any():
            found |= same
            about = pl.read_parquet_metadata(for_polars(path))["spending"]
            spendings.append(from_stored(about.encode(), Spending))
    return found, min(spendings, key=lambda one: one.at, default=None)


def own_records(store: Store) -> frozenset[str]:
    happened = (entry.event for entry in store.state.entries)
    spenders = (
        one for one in happened if isinstance(one, events.Test | events.Reveal | events.Labels)
    )
    return frozenset(one.spent for one in spenders if one.spent)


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


def _label_hashes(index: pl.DataFrame) -> pl.Series:
    labels = label_text(index.get_column("label", default=pl.repeat(None, len(index), eager=True)))
    return labels.to_frame(_LABEL).select(value_hash(_LABEL, pl.String())).to_series().alias(_LABEL)


def _alike(record: pl.DataFrame, values: pl.LazyFrame, index: pl.DataFrame) -> Mask:
    """Rows that equal a recorded one in most of its columns, unless chance explains it."""
    hashed, none = _hashes(dict(values.collect_schema())), np.zeros(len(index), bool)
    tags = [tag for tag in record.columns if tag not in (_EXACT, _LABEL)]
    if 2 * len(shared := [tag for tag in tags if tag in hashed]) <= len(tags):
        return none
    ours = values.select(hashed[tag] for tag in shared).collect(engine="streaming")
    # A column that has been rescaled or recoded since shares few values with the record.
    found = [np.mean(record[tag].is_in(ours[tag].implode()).to_numpy()) for tag in shared]
    kept = [tag for tag, share in zip(shared, found, strict=True) if share > _RARELY_FOUND]
    if 2 * len(kept) <= len(tags):
        return none
    rows, theirs = (side.select(kept).sum_horizontal().to_numpy() for side in (ours, record))
    matched = np.isin(theirs, rows)
    # Chance shows in how often our own rows repeat, and in matches of the record shuffled.
    shuffled = sum(np.roll(record[tag].to_numpy(), 7 * at) for at, tag in enumerate(kept))
    by_chance = max(
        np.mean(pl.Series(rows).is_duplicated().to_numpy()), np.isin(shuffled, rows).mean()
    )
    if matched.sum() <= min(2 * by_chance, (1 + by_chance) / 2) * len(record) + _FEW:
        return none
    if kept != shared:  # Another shop's sales on the same days would get this far.
        labelled = theirs + record[_LABEL].to_numpy(), rows + _label_hashes(index).to_numpy()
        if np.isin(*labelled).sum() < _SAME_LABELS * matched.sum():
            return none
    return np.isin(rows, theirs)
