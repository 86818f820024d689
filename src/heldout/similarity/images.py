"""Near-duplicate images: resized, recompressed, mirrored or turned by right angles."""

from collections.abc import Sequence
from math import log2

import numpy as np
from xxhash import xxh3_64_intdigest

from heldout.numeric import Mask, blocks
from heldout.similarity.fingerprints import FREQUENCIES, File, Fingerprints, Floats, fingerprints
from heldout.similarity.pairs import (
    Pairs,
    bucket_neighbours,
    chosen,
    distinct_pairs,
    joined,
    renumbered,
)
from heldout.tables.hashing import mix

_LIKENESS = 0.985
_TINT = 12
_ROUNDS = 24
_PAIRS_AT_ONCE = 20_000


def near_image_links(paths: Sequence[File]) -> Pairs:
    """Enough pairs to connect each cluster of near-duplicates. Blank images match nothing."""
    if not len(paths):
        return joined([])
    prints = fingerprints(paths)
    shown = np.flatnonzero(prints.patterns.any(axis=(1, 2)))
    if len(shown) < 2:
        return joined([])
    coarse = np.round(prints.patterns[shown] * 100).astype(np.int8)
    order = np.argsort([xxh3_64_intdigest(pattern.tobytes()) for pattern in coarse])
    rows = shown[order]
    pairs = renumbered(_candidates(prints.patterns[rows]), rows)
    pieces = (chosen(pairs, block) for block in blocks(len(pairs[0]), _PAIRS_AT_ONCE))
    return joined(chosen(piece, _alike(prints, piece)) for piece in pieces)


def _candidates(patterns: Floats) -> Pairs:
    """Neighbours by the signs of random projections, which no mirroring or turning changes."""
    strengths = np.hypot(patterns, patterns.transpose(0, 2, 1))[:, *np.triu_indices(FREQUENCIES)]
    strengths -= strengths.mean(axis=0, dtype=np.float64)
    bits = int(log2(len(patterns))) + 1
    found = []
    for turn in range(_ROUNDS):
        draws = mix(np.arange(strengths.shape[1] * (bits + 1), dtype=np.uint64), turn)
        heights = strengths @ (draws / 2**64 - 0.5).astype(np.float32).reshape(-1, bits + 1)
        buckets = (heights[:, 1:] > 0) @ (1 << np.arange(bits))
        found.append(bucket_neighbours(mix(buckets.astype(np.uint64)), heights[:, 0]))
    return distinct_pairs(joined(found))


def _likeness(first: Floats, second: Floats) -> Floats:
    """The correlation of each pair of patterns, in the best of their eight orientations."""
    # Mirroring changes the sign of every odd frequency along that axis.
    signs = (-1.0) ** np.outer([0, 1], np.arange(FREQUENCIES))
    mirrors = np.kron(signs, signs).T.astype(np.float32)
    straight, turned = (
        ((first * other).reshape(len(first), -1) @ mirrors).max(axis=1)
        for other in (second, second.transpose(0, 2, 1))
    )
    return np.asarray(np.maximum(straight, turned))


def _alike(prints: Fingerprints, pairs: Pairs) -> Mask:
    first, second = pairs
    same_tint = np.abs(prints.tints[first] - prints.tints[second]).max(axis=1) <= _TINT
    alike = _likeness(prints.patterns[first], prints.patterns[second]) >= _LIKENESS
    return np.asarray(same_tint & alike)
