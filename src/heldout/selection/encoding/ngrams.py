"""Text as hashed n-grams of words and characters, in any script and without a dictionary.

A token is a word, a punctuation mark, or one character of a script that has no spaces, so that
pairs and triples of tokens stand in for Chinese words.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl
from scipy import sparse

from heldout.numeric import Array
from heldout.selection.encoding.strings import LONGEST_TEXT
from heldout.tables.hashing import GOLDEN

_BITS = 20
BUCKETS = 1 << _BITS
# Pieces of words help with short, noisy texts. A long one has words enough.
_SPELT_OUT = 200
_CHARACTERS_AT_ONCE = 200_000
_ODD = np.uint64(GOLDEN)
_SPACE = 32


def hashed_ngrams(texts: pl.Series) -> sparse.csr_array:
    """A row for each text, with 1 + log(count) in the bucket of each n-gram that it holds."""
    from joblib import Parallel, delayed

    heads = texts.cast(pl.String).fill_null("").str.head(LONGEST_TEXT)
    ends = np.cumsum(heads.str.len_chars().to_numpy().astype(np.int64) + 2)
    cuts = np.flatnonzero(np.diff(ends // _CHARACTERS_AT_ONCE)) + 1
    blocks = [heads[start:end] for start, end in pairwise([0, *cuts, len(texts)])]
    in_threads = Parallel(min(pl.thread_pool_size(), len(blocks)), backend="threading")
    return sparse.vstack(in_threads(map(delayed(_block), blocks)), format="csr")


def _block(heads: pl.Series) -> sparse.csr_array:
    texts = [f" {text} " for text in heads.str.normalize("NFKC").str.to_lowercase().to_list()]
    lengths = np.fromiter(map(len, texts), np.int64)
    points = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    rows = np.repeat(np.arange(len(texts), dtype=np.uint64), lengths)
    offsets = np.arange(len(points)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
    early = offsets < _SPELT_OUT
    grams = [*_token_grams(points, rows), *_character_grams(points[early], rows[early])]
    shift, drop = np.uint64(_BITS), np.uint64(64 - _BITS)
    cells = np.sort(np.concatenate([row << shift | hashes >> drop for row, hashes in grams]))
    firsts = np.flatnonzero(np.diff(cells, prepend=~np.uint64(0)))
    counts = np.diff(firsts, append=len(cells)).astype(np.float32)
    cells = cells[firsts]
    starts = np.searchsorted(cells, np.arange(len(texts) + 1, dtype=np.uint64) << shift)
    buckets = (cells & np.uint64(BUCKETS - 1)).astype(np.int32)
    return sparse.csr_array(
        (1 + np.log(counts), buckets, starts.astype(np.int32)), (len(texts), BUCKETS)
    )


def _token_grams(points: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    unspaced = _is_unspaced(points)
    in_word = ~unspaced & ~_is_punctuation(points)
    begins = ~(in_word & np.roll(in_word, 1))
    starts = np.flatnonzero(begins)
    places = np.arange(len(points)) - starts[np.cumsum(begins) - 1]
    of_places = _joined(np.uint64(1), np.arange(places.max(initial=0) + 1, dtype=np.uint64))
    letters = _joined(of_places[places], points)
    visible = points[starts] > _SPACE
    tokens, starts = np.add.reduceat(letters, starts)[visible], starts[visible]
    rows, unspaced = rows[starts], unspaced[starts]
    yield rows, tokens
    pairs = _joined(tokens[:-1], tokens[1:])
    together = rows[:-1] == rows[1:]
    yield rows[1:][together], pairs[together]
    together = (rows[:-2] == rows[2:]) & unspaced[:-2] & unspaced[1:-1] & unspaced[2:]
    yield rows[2:][together], _joined(pairs[:-1], tokens[2:])[together]


def _character_grams(points: Array, rows: Array) -> Iterator[tuple[Array, Array]]:
    spaced = ~_is_unspaced(points)
    # The shape of a number says more than its digits.
    points = np.where(_between(points, "0", "9"), ord("0"), points).astype(np.uint64)
    hashes, usable = _joined(np.uint64(2), points), spaced
    for last in (1, 2, 3):
        hashes = _joined(hashes[:-1], points[last:])
        usable = usable[:-1] & spaced[last:] & (rows[:-last] == rows[last:])
        if last > 1:
            yield rows[last:][usable], hashes[usable]


def _joined(hashes: Array | np.uint64, values: Array) -> Array:
    mixed: Array = np.multiply(hashes, _ODD) + values
    mixed *= _ODD
    mixed ^= mixed >> np.uint64(29)
    mixed *= _ODD
    return mixed


def _is_unspaced(points: Array) -> Array:
    return _between(points, "\u3040", "\u9fff") | (points >= 0x20000)


def _is_punctuation(points: Array) -> Array:
    """Spaces, symbols and emoji as well."""
    plain = _between(points, "a", "z") | _between(points, "0", "9")
    symbols = _between(points, "\u2000", "\u303f") | (points >= 0x1F000)
    return np.asarray((points < 0xC0) & ~plain | symbols)


def _between(points: Array, first: str, last: str) -> Array:
    return (points >= ord(first)) & (points <= ord(last))
