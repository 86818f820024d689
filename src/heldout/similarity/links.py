"""Every near-duplicate of a whole table: its rows, its free text and its images."""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.similarity.coincidence import Hashes
from heldout.similarity.images import near_image_links
from heldout.similarity.pairs import Pairs, chosen, clusters, joined, renumbered
from heldout.similarity.rows import row_links, stacked, unequal_across
from heldout.similarity.texts import SHORTEST_BYTES, near_text_links

# A larger cluster would hardly fit a test part: it is a kind of row, not one row's copies.
_LARGEST_SHARE = 1 / 6
_ALWAYS_SMALL = 10
# Beside other columns, a text that many rows share is a stock phrase.
_STOCK_SHARE = 0.01
_STOCK_ROWS = (4, 500)
_BYTES_A_COLUMN = 100
# Texts from one template are all alike, but may still hold copies, which are more alike.
_THRESHOLDS = (0.5, 0.75, 0.9)
_WORDY = r"\S\s+\S+\s+\S+\s+\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{4}"


def near_links(frame: pl.DataFrame, image_column: str | None = None) -> Pairs:
    """Pairs of rows to keep in one part: enough to connect each cluster of near-duplicates.

    `frame` holds the features, and `image_column` the paths of image files.
    """
    return _links(frame, image_column)[0]


def near_between(a: pl.DataFrame, b: pl.DataFrame, image_column: str | None = None) -> Pairs:
    """Each row of b that `near_links` would keep with a row of a, unless it equals a row of a."""
    links, hashes = _links(stacked(a, b), image_column)
    return unequal_across(links, hashes, a.height)


def free_text_columns(frame: pl.DataFrame) -> list[str]:
    """The columns that people wrote in sentences, rather than chose from a list."""
    return [v.name for v in frame.iter_columns() if v.dtype == pl.String and _is_free_text(v)]


def _is_free_text(values: pl.Series) -> bool:
    long = values.filter(values.str.len_bytes() >= SHORTEST_BYTES)
    if len(long) < max(2, values.count() / 4):
        return False
    levels = long.unique()
    # Counting the texts that occur once lets any number of copies of a few others be.
    varied = len(levels) >= len(long) / 5 or long.is_unique().sum() >= len(levels) / 2 > 5
    return bool(varied and levels.str.contains(_WORDY).sum() >= len(levels) / 2)


def _links(frame: pl.DataFrame, image_column: str | None) -> tuple[Pairs, Hashes]:
    largest = max(_ALWAYS_SMALL, int(frame.height * _LARGEST_SHARE))
    if image_column is None:
        links, near, hashes = row_links(frame)
        sources = [near]
        for name in sorted(free_text_columns(frame)):
            sources.extend(_text_links(frame.get_column(name), frame.width - 1, largest))
    else:
        paths = frame.get_column(image_column)
        # Two files may have one name but for its case, so paths are compared as they are.
        links, hashes = joined([]), paths.hash().to_numpy()
        sources = [near_image_links(paths.to_list())]
    for more in sources:
        if len(more[0]):
            large = _in_large_cluster(joined([links, more]), frame.height, largest)
            links = joined([links, chosen(more, ~large[more[0]])])
    return links, hashes


def _text_links(texts: pl.Series, other_columns: int, largest: int) -> Iterator[Pairs]:
    if texts.str.len_bytes().cast(pl.Int64).sum() < _BYTES_A_COLUMN * other_columns * len(texts):
        largest = int(np.clip(len(texts) * _STOCK_SHARE, *_STOCK_ROWS))
    rows = np.arange(len(texts))
    for threshold in _THRESHOLDS:
        links = near_text_links(texts.gather(rows), threshold)
        large = _in_large_cluster(links, len(rows), largest)
        yield renumbered(chosen(links, ~large[links[0]]), rows)
        if not len(rows := rows[large]):
            return


def _in_large_cluster(links: Pairs, rows: int, largest: int) -> NDArray[np.bool_]:
    cluster = clusters(links, rows)
    return np.bincount(cluster)[cluster] > largest
