"""Free text as weighted n-grams."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from heldout.numeric import Array
from heldout.selection.encoding.ngrams import BUCKETS
from heldout.selection.encoding.source import Source

# A linear model has a weight for each n-gram and class.
_MOST_NGRAMS, _MOST_WEIGHTS = 60_000, 600_000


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
