"""Free text: telling it from categories and ids, and weighting its n-grams."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from heldout.selection.encoding.ngrams import BUCKETS
from heldout.selection.encoding.source import Source
from heldout.selection.problem import Array

# A linear model has a weight for each n-gram and class.
_MOST_NGRAMS, _MOST_WEIGHTS = 60_000, 600_000
_SAMPLE = 2000


def string_kind(column: pl.Series) -> Literal["category", "text", "id"]:
    """Strings that seldom repeat are ids if they are rich in digits, and otherwise text."""
    present = column.drop_nulls()
    sample = present.gather_every(len(present) // _SAMPLE + 1).str.head(200)
    distinct = sample.n_unique()
    if distinct <= min(32, len(sample) / 2):
        return "category"
    characters = max(int(sample.str.len_chars().sum()), 1)
    digits = int(sample.str.count_matches("[0-9]").sum()) / characters
    words = int(sample.str.count_matches(r"\p{Han}{1,2}|[\p{L}&&\P{Han}]{2,}").sum()) / len(sample)
    is_prose = words >= 2.5 and int(sample.str.contains(r"\s|\p{Han}").sum()) > len(sample) / 2
    if is_prose:
        return "text"
    if present.n_unique() < 0.8 * len(present):
        return "category"
    return "id" if digits > 0.15 else "text"


@dataclass(frozen=True)
class Vocabulary:
    """The n-grams of one column that recur in the training rows, and their rarity."""

    column: str
    buckets: Array
    rarity: Array

    @classmethod
    def learn(cls, source: Source, column: str, classes: int) -> "Vocabulary":
        counts = np.bincount(source.ngrams(column).indices, minlength=BUCKETS)
        buckets = np.flatnonzero(counts >= 2)
        most = min(_MOST_NGRAMS, _MOST_WEIGHTS // max(classes, 1))
        commonest = np.argsort(-counts[buckets], kind="stable")[:most]
        buckets = np.sort(buckets[commonest]).astype(np.int32)
        rarity = 1 + np.log((1 + len(source)) / (1 + counts[buckets]))
        return cls(column, buckets, rarity.astype(np.float32))

    def weights(self, source: Source) -> sparse.csr_array:
        """TF-IDF, in rows of unit length."""
        found = source.ngrams(self.column)[:, self.buckets]
        found.data *= self.rarity[found.indices]
        lengths = np.sqrt(found.power(2).sum(axis=1))
        found.data /= np.repeat(lengths, np.diff(found.indptr))
        return found
