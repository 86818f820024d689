"""Every near-duplicate of a whole table: its rows, its free text and its images."""

import numpy as np
import polars as pl

from heldout.numeric import Mask
from heldout.similarity.images import near_image_links
from heldout.similarity.pairs import Pairs, chosen, clusters, joined, renumbered
from heldout.similarity.rows import LooseRows
from heldout.similarity.texts import SHORTEST_BYTES, near_text_links

# A larger cluster would hardly fit a test part: it is a kind of row, not one row's copies.
_LARGEST_SHARE = 1 / 6
_ALWAYS_SMALL = 10
# A text this long for each other column is the row. The shorter it is, the fewer rows may
# share it before it counts as a stock phrase.
_BYTES_A_COLUMN = 100
_NEVER_STOCK = 4
# Texts from one template are all alike, but may still hold copies, which are more alike.
_THRESHOLDS = (0.5, 0.75, 0.9)
_WORDY = r"\S\s+\S+\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}"


def near_links(frame: pl.DataFrame, image_column: str | None = None) -> Pairs:
    """Pairs of rows to keep in one part: enough to connect each cluster of near-duplicates.

    `frame` holds the features. If `image_column` names a column of paths, the images alone count.
    """
    if image_column is None:
        return table_links(LooseRows(frame))
    links = near_image_links(frame.get_column(image_column).to_list())
    return _extended(joined([]), links, frame.height, _largest(frame.height))


def table_links(rows: LooseRows) -> Pairs:
    """The links that a table's cells and its free text give."""
    frame = rows.frame
    largest = _largest(frame.height)
    links = _extended(*rows.links(), frame.height, largest)
    for name in sorted(free_text_columns(frame)):
        texts = frame.get_column(name).alias("text")
        limit = max(_NEVER_STOCK, int(largest * _weight(texts, frame.width - 1) ** 2))
        links = _extended(links, _text_links(texts, limit), frame.height, limit)
    return links


def free_text_columns(frame: pl.DataFrame) -> list[str]:
    """The columns that people wrote in sentences, rather than chose from a list."""
    texts = (values for values in frame.iter_columns() if values.dtype == pl.String)
    return [values.name for values in texts if _is_free_text(values.alias("text"))]


def _is_free_text(values: pl.Series) -> bool:
    long = values.filter(values.str.len_bytes() >= SHORTEST_BYTES)
    if len(long) < max(2, values.count() / 4):
        return False
    levels = long.unique()
    # Counting the texts that occur once lets any number of copies of a few others be.
    varied = len(levels) >= len(long) / 5 or long.is_unique().sum() >= len(levels) / 2 > 5
    return bool(varied and levels.str.contains(_WORDY).sum() >= len(levels) / 2)


def _largest(rows: int) -> int:
    return max(_ALWAYS_SMALL, int(rows * _LARGEST_SHARE))


def _weight(texts: pl.Series, other_columns: int) -> float:
    """How much of a row its text is, from 0 to 1."""
    length = texts.str.len_bytes().fill_null(0).to_numpy().mean()
    return min(1.0, length / (_BYTES_A_COLUMN * other_columns)) if other_columns else 1.0


def _text_links(texts: pl.Series, largest: int) -> Pairs:
    rows, found = np.arange(len(texts)), []
    for threshold in _THRESHOLDS:
        links = near_text_links(texts.gather(rows), threshold)
        large = _in_large_cluster(links, len(rows), largest)
        found.append(renumbered(chosen(links, ~large[links[0]]), rows))
        rows = rows[large]
    return joined(found)


def _extended(links: Pairs, more: Pairs, rows: int, largest: int) -> Pairs:
    """The links, and those of the further ones that chain no large cluster together."""
    large = _in_large_cluster(joined([links, more]), rows, largest)
    return joined([links, chosen(more, ~large[more[0]])])


def _in_large_cluster(links: Pairs, rows: int, largest: int) -> Mask:
    cluster = clusters(links, rows)
    return np.bincount(cluster)[cluster] > largest
