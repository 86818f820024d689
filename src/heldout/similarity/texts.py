"""Near-duplicate texts, by the Jaccard similarity of their sets of word 3-grams."""

from numbers import Real
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.numeric import Hashes, Positions
from heldout.similarity.jaccard import sets_of, similar_links, similar_pairs
from heldout.similarity.pairs import Pairs, chosen, distinct_rows, joined, renumbered
from heldout.similarity.shingles import shingles_of
from heldout.tables.arrays import as_series

# A list of so many pairs takes over 1 GB.
MOST_PAIRS = 10_000_000
# About six English words or ten Chinese characters. Shorter texts are alike by chance.
SHORTEST_BYTES = 30


def near_duplicates(
    train_texts: Any, test_texts: Any, threshold: float = 0.5
) -> list[tuple[int, int]]:
    """Every pair of a training text and a test text that are nearly the same.

    Parameters
    ----------
    train_texts, test_texts
        Lists, or NumPy, pandas, Polars or Arrow columns. A missing text matches nothing.
    threshold
        The lowest Jaccard similarity of the two texts' sets of word 3-grams. Letter case and
        punctuation are ignored, and each Chinese or Japanese character is a word.

    Returns
    -------
    The (train, test) positions, in order. The search is exact, not a sample or an estimate.
    """
    if isinstance(threshold, bool) or not isinstance(threshold, Real) or not 0 < threshold <= 1:
        raise InputError(
            f"The threshold must be a number above 0 and at most 1, not {threshold!r}. Try 0.5."
        )
    train, test = _as_texts(train_texts, "train_texts"), _as_texts(test_texts, "test_texts")
    if train.is_empty() or test.is_empty():
        return []
    shingles = shingles_of(pl.concat([train, test]))
    sets = sets_of(shingles, boundary=len(train))
    hopeful = np.flatnonzero(sets.hopeful(threshold))
    a = _Wordings(hopeful[hopeful < len(train)], shingles.signatures)
    b = _Wordings(hopeful[hopeful >= len(train)], shingles.signatures)
    found, total = [], 0
    for i, j in similar_pairs(sets.take(a.examples), sets.take(b.examples), threshold):
        total += int(a.counts[i] @ b.counts[j])
        if total > MOST_PAIRS:
            raise InputError(
                f"These texts form more than {MOST_PAIRS:,} near-duplicate pairs, too many to "
                "list. Remove repeated texts or raise the threshold, or use heldout.audit, which "
                "names each test row once."
            )
        source, rows_a = a.rows_of(i)
        source, rows_b = b.rows_of(j[source])
        found.append((rows_a[source], rows_b - len(train)))
    rows_a, rows_b = joined(found)
    keys = np.sort(rows_a << 32 | rows_b)
    return list(zip((keys >> 32).tolist(), (keys & 0xFFFFFFFF).tolist(), strict=True))


def near_text_links(texts: pl.Series, threshold: float = 0.5) -> Pairs:
    """Enough pairs to connect each cluster of near-duplicates. Short texts are left out."""
    long = np.flatnonzero((texts.str.len_bytes() >= SHORTEST_BYTES).fill_null(False).to_numpy())
    if len(long) < 2:
        return joined([])
    shingles = shingles_of(texts.gather(long))
    sets = sets_of(shingles)
    hopeful = sets.hopeful(threshold)
    rows, twins = distinct_rows(shingles.signatures)
    rows = rows[hopeful[rows]]
    near = renumbered(similar_links(sets.take(rows), threshold), rows)
    return renumbered(joined([chosen(twins, hopeful[twins[0]]), near]), long)


class _Wordings:
    """Rows gathered by their exact words, so that a text copied many times is compared once."""

    def __init__(self, rows: Positions, signatures: Hashes) -> None:
        self.rows = rows[np.argsort(signatures[rows])]
        _, self.starts, self.counts = np.unique(
            signatures[self.rows], return_index=True, return_counts=True
        )
        self.examples = self.rows[self.starts]

    def rows_of(self, wordings: Positions) -> Pairs:
        """Every row that has one of these wordings, after that wording's place in the list."""
        counts = self.counts[wordings]
        source = np.repeat(np.arange(len(wordings)), counts)
        within = np.arange(len(source)) - (np.cumsum(counts) - counts)[source]
        return source, self.rows[self.starts[wordings][source] + within]


def _as_texts(values: Any, name: str) -> pl.Series:
    if isinstance(values, str | bytes):
        raise InputError(f"{name} is one text, but must be a list of texts: write [{name}].")
    series = as_series(values, name)
    if series.dtype not in (pl.String, pl.Categorical, pl.Enum) and series.count():
        raise InputError(
            f"{name} must hold texts, but holds {series.dtype} values such as "
            f"{series.drop_nulls()[0]!r}. Pass the column of texts."
        )
    return series.cast(pl.String)
