"""Pairs of row positions, and the clusters that they form."""

from collections.abc import Iterable, Sequence

import numpy as np

from heldout.numeric import Array, Hashes, Mask, Positions

Pairs = tuple[Positions, Positions]


def joined(pieces: Iterable[Pairs]) -> Pairs:
    """The pairs of all the pieces, one after another."""
    none = np.empty(0, np.intp)
    first, second = zip((none, none), *pieces, strict=True)
    return np.concatenate(first), np.concatenate(second)


def chosen(pairs: Pairs, keep: Array | slice) -> Pairs:
    return pairs[0][keep], pairs[1][keep]


def renumbered(pairs: Pairs, rows: Positions) -> Pairs:
    """Pairs among some chosen rows, as positions in the whole table."""
    return rows[pairs[0]], rows[pairs[1]]


def distinct_pairs(pairs: Pairs) -> Pairs:
    """Each pair once, its lower position first, in order."""
    keys = np.sort(np.minimum(*pairs) << 32 | np.maximum(*pairs))
    keys = keys[run_starts(keys)]
    return keys >> 32, keys & 0xFFFFFFFF


def run_starts(ordered: Array) -> Mask:
    """Where a value differs from the one before it."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def distinct_rows(hashes: Hashes) -> tuple[Positions, Pairs]:
    """One row for each hash, in the hashes' order, and a link to it from each of its twins.

    Searches run on these rows, so that neither copies nor the order of the rows affect them.
    """
    order = np.argsort(hashes)
    starts = run_starts(hashes[order])
    rows = np.minimum.reduceat(order, np.flatnonzero(starts)) if len(order) else order
    first = rows[np.cumsum(starts) - 1]
    return rows, chosen((first, order), first != order)


def bucket_neighbours(buckets: Hashes, along: Array | None = None, window: int = 1) -> Pairs:
    """Pair each item with the next few in its bucket, however full the bucket is.

    `buckets` holds hashes. Within a bucket, items stand in the order of `along`, if given.
    """
    bits = np.uint64(len(buckets).bit_length())
    order = np.arange(len(buckets)) if along is None else np.argsort(along, kind="stable")
    # The position rides in the hash's low bits, since a sort is much faster than an argsort.
    keys = (buckets if along is None else buckets[order]) >> bits << bits
    keys |= np.arange(len(keys), dtype=np.uint64)
    keys.sort()
    bucket, low = keys >> bits, (np.uint64(1) << bits) - np.uint64(1)
    found = []
    for step in range(1, window + 1):
        first = np.flatnonzero(bucket[step:] == bucket[:-step])
        found.append((order[keys[first] & low], order[keys[first + step] & low]))
    return joined(found)


def clusters(pairs: Pairs, count: int) -> Positions:
    """A number for each of `count` rows, shared by the rows that the pairs connect."""
    # A plain split imports this module, and need not wait for SciPy.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(len(pairs[0]), bool), pairs), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1], np.intp)


def across(links: Pairs, sizes: Sequence[int], early: int = 0, late: int = 1) -> Pairs:
    """Each row of the `late` table whose cluster reaches the `early` one, after a row of that.

    The links are among tables of these sizes, one after another. The partner is a row that the
    late row is linked to itself, where there is one.
    """
    table = np.repeat(np.arange(len(sizes), dtype=np.uint8), sizes)
    start_early, start_late = sum(sizes[:early]), sum(sizes[:late])
    cluster = clusters(links, len(table))
    first = np.full(len(table), sizes[early])
    np.minimum.at(first, cluster[table == early], np.arange(sizes[early]))
    partner = first[cluster[table == late]]
    low, high = distinct_pairs(links)
    direct = (table[low] == early) & (table[high] == late)
    partner[high[direct] - start_late] = low[direct] - start_early
    matched = np.flatnonzero(partner < sizes[early])
    return partner[matched], matched
