"""Find the pairs of shingle sets whose Jaccard similarity reaches a threshold.

With shingles ordered from rare to common, two similar sets must share one of their first few
(the prefix filter), so only sets that do are compared. Every pair is then counted out in full.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.sparse import csc_array, csr_array

from heldout.numeric import Hashes, Mask, Positions
from heldout.similarity.pairs import (
    Pairs,
    bucket_neighbours,
    chosen,
    distinct_pairs,
    joined,
    run_starts,
)
from heldout.similarity.shingles import Shingles
from heldout.tables.hashing import mix

# Keeps a pair that lies exactly on the threshold from being lost to rounding.
_SLACK = 1e-9
_STEPS_AT_ONCE = 4_000_000
_LINKING_STEPS = 5_000_000
_LINKING_STEPS_A_SET = 50
_MINHASHES = 8
_COMMON = 300
_EXTRA_SHINGLES = 2
_KEYS_IN_CACHE = 65_536


@dataclass(frozen=True)
class Sets:
    shared: csr_array
    """A row for each set; a column for each shingle that can be shared, the rarest first."""
    sizes: Positions
    """The full size of each set, counting the shingles that it alone has."""
    uncommon: int
    """How many of the columns come before the common shingles."""

    def take(self, rows: Positions) -> "Sets":
        return Sets(self.shared[rows], self.sizes[rows], self.uncommon)

    def hopeful(self, threshold: float) -> Mask:
        """Which sets share enough of their shingles to be similar to any other."""
        shared = np.diff(self.shared.indptr)
        return np.asarray((shared > 0) & (shared >= threshold * self.sizes - _SLACK))


def sets_of(shingles: Shingles, boundary: int | None = None) -> Sets:
    """The texts' sets. With a boundary, a shingle is shared only if it occurs on both sides."""
    low, count = np.uint64(2**shingles.position_bits - 1), len(shingles.counts)
    keys = _recurring(shingles.keys, low)
    owners, distinct = (keys & low).view(np.int64), run_starts(keys)
    sizes = shingles.counts - np.bincount(owners[~distinct], minlength=count)
    keys, owners = keys[distinct], owners[distinct]
    bounds = np.append(np.flatnonzero(run_starts(keys | low)), len(keys))
    frequency = np.diff(bounds)
    columns = np.flatnonzero(frequency > 1)
    if boundary is not None:
        first, last = owners[bounds[columns]], owners[bounds[columns + 1] - 1]
        columns = columns[(first < boundary) & (last >= boundary)]
    # NumPy sorts 16 bits by radix, and the order among the commonest shingles hardly matters.
    rarity = np.minimum(frequency[columns], 2**16 - 1).astype(np.uint16)
    matrix = csc_array((np.ones(len(owners), np.int32), owners, bounds), (count, len(frequency)))
    shared = matrix[:, columns[np.argsort(rarity, kind="stable")]].tocsr()
    return Sets(shared, sizes, int(np.count_nonzero(rarity < _COMMON)))


def similar_pairs(a: Sets, b: Sets, threshold: float) -> Iterator[Pairs]:
    """Every similar pair of a set of a and a set of b, a batch at a time."""
    (short_a, long_a), (short_b, long_b) = _prefixes(a, threshold), _prefixes(b, threshold)
    for pairs in _candidates(a, b, short_a, long_b, threshold):
        yield _verified(a, b, pairs, threshold)
    for j, i in _candidates(b, a, short_b, long_a, threshold):
        yield _verified(a, b, chosen((i, j), a.sizes[i] > b.sizes[j]), threshold)


def similar_links(sets: Sets, threshold: float) -> Pairs:
    """Similar pairs that connect the sets' clusters, in time that grows with their number.

    All pairs are found through the rarer shingles, as far as a budget allows. Sets that share
    a commoner one are compared with a neighbour that also shares a MinHash value.
    """
    short, long = _prefixes(sets, threshold)
    width = long.shape[1]
    steps = np.bincount(short.indices, minlength=width) * np.bincount(long.indices, minlength=width)
    budget = _LINKING_STEPS + _LINKING_STEPS_A_SET * len(sets.sizes)
    rare = int(np.searchsorted(np.cumsum(steps), budget))
    candidates = _candidates(sets, sets, short[:, :rare], long[:, :rare], threshold)
    found = [chosen(pairs, pairs[0] != pairs[1]) for pairs in candidates]
    if rare < width:
        found.append(_minhash_neighbours(sets, long[:, rare:]))
    return _verified(sets, sets, distinct_pairs(joined(found)), threshold)


def _recurring(keys: Hashes, low: np.uint64) -> Hashes:
    """The keys whose shingle occurs more than once, which most do not."""
    follows = np.zeros(len(keys) + 1, bool)
    for start in range(0, len(keys), _KEYS_IN_CACHE):
        block = keys[start : start + _KEYS_IN_CACHE + 1]
        follows[start + 1 : start + len(block)] = block[1:] ^ block[:-1] <= low
    return keys[np.flatnonzero(follows[1:] | follows[:-1])]


def _prefixes(sets: Sets, threshold: float) -> tuple[csr_array, csr_array]:
    """Each set's prefix as the smaller of a pair, and as the larger.

    The smaller must share more of itself, so its prefix is shorter. That keeps a common footer
    out of the search, unless the footer alone makes texts similar.
    """
    return _prefix(sets, 2 * threshold / (1 + threshold)), _prefix(sets, threshold)


def _prefix(sets: Sets, share: float) -> csr_array:
    """Each set without its commonest shingles, which fall just short of this share of it."""
    matrix = sets.shared
    counts = np.diff(matrix.indptr)
    needed = np.maximum(np.ceil(share * sets.sizes - _SLACK).astype(np.intp), 1)
    lengths = np.maximum(counts - needed + 1, 0)
    beyond = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1] + lengths, counts)
    # With a few more, where they are cheap, one shared shingle is no longer worth a full count.
    keep = beyond < _EXTRA_SHINGLES * (matrix.indices < sets.uncommon)
    bounds = np.append(0, np.cumsum(keep))[matrix.indptr]
    return csr_array((matrix.data[keep], matrix.indices[keep], bounds), matrix.shape)


def _candidates(
    a: Sets, b: Sets, prefixes_a: csr_array, prefixes_b: csr_array, threshold: float
) -> Iterator[Pairs]:
    """Pairs, a's set no larger than b's, whose prefixes share so much that they may be similar."""
    holders = prefixes_a.T.tocsr()
    rest_a = np.diff(a.shared.indptr) - np.diff(prefixes_a.indptr)
    rest_b = np.diff(b.shared.indptr) - np.diff(prefixes_b.indptr)
    for batch in _batches(prefixes_b @ np.diff(holders.indptr).astype(np.int64)):
        common = (prefixes_b[batch] @ holders).tocoo()
        i, j = common.col.astype(np.intp), common.row.astype(np.intp) + batch.start
        most = common.data + np.maximum(rest_a[i], rest_b[j])
        smaller, larger = a.sizes[i], b.sizes[j]
        hopeful = _reaches(np.minimum(most, smaller), smaller + larger, threshold)
        yield chosen((i, j), hopeful & (smaller <= larger))


def _minhash_neighbours(sets: Sets, common: csr_array) -> Pairs:
    matrix = sets.shared
    shingles = np.arange(matrix.shape[1], dtype=np.uint64)
    minhashes = np.array(
        [
            np.minimum.reduceat(mix(shingles, seed)[matrix.indices], matrix.indptr[:-1])
            for seed in range(_MINHASHES)
        ]
    )
    entries = common.tocoo()
    owner, shingle = entries.row.astype(np.intp), entries.col.astype(np.uint64)
    # A set with few common shingles needs all its chances; with many, two for each are plenty.
    found = []
    for turn in range(2):
        which = (shingle + np.uint64(turn * _MINHASHES // 2)) % np.uint64(_MINHASHES)
        first, second = bucket_neighbours(mix(minhashes[which, owner] + shingle))
        found.append((owner[first], owner[second]))
    return joined(found)


def _verified(a: Sets, b: Sets, pairs: Pairs, threshold: float) -> Pairs:
    sizes = a.sizes[pairs[0]] + b.sizes[pairs[1]]
    common = np.zeros(len(sizes), np.intp)
    for batch in _batches(sizes):
        both = a.shared[pairs[0][batch]].multiply(b.shared[pairs[1][batch]])
        common[batch] = np.diff(both.indptr)
    return chosen(pairs, _reaches(common, sizes, threshold))


def _reaches(common: Positions, both_sizes: Positions, threshold: float) -> Mask:
    return common >= threshold * (both_sizes - common) - _SLACK


def _batches(steps: Positions) -> list[slice]:
    """Consecutive items in batches of bounded work, and so of bounded memory."""
    starts = np.flatnonzero(run_starts(np.cumsum(steps) // _STEPS_AT_ONCE)).tolist()
    return [slice(start, stop) for start, stop in pairwise([*starts, len(steps)])]
