"""Texts as hashes of their word 3-grams, computed from bytes with no Python loop over words.

A word is a run of letters, digits and underscores, after NFKC normalisation and lower-casing.
In scripts written without spaces each character is a word, and so is each emoji. A text of one
or two words has one shingle; a text without words has none.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from itertools import pairwise, repeat

import numpy as np
import polars as pl
from numpy.typing import NDArray

from heldout.numeric import Hashes, Positions
from heldout.tables.hashing import FIRST, GOLDEN, SECOND

_ALONE = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{So}]"
_IN_WORD = r"[\p{L}\p{N}\p{M}_]"
_COMBINING = r"[\p{M}\u1100-\u11FF]"
_SEPARATOR, _LETTER, _WORD = range(3)
# Added to the kind of a character that normalising or lower-casing may change.
_UNFOLDED = 4
# Emoji and the rarer Chinese characters lie below this; beyond it are only tags and private use.
_CODE_POINTS = 0x33500
# Chunks that fit the processor's cache are several times faster than one pass.
_CHUNK_BYTES = 400_000
_FIRST_BYTES = np.array([2 ** (8 * count) - 1 for count in range(9)], np.uint64)
_ASCII = bytes(
    ord(chr(byte).lower()) if chr(byte).isalnum() or chr(byte) == "_" else 0 for byte in range(128)
) + bytes(range(128, 256))


@dataclass(frozen=True)
class Shingles:
    keys: Hashes
    """Sorted: a shingle's hash in the high bits, and its text's position in the low."""
    position_bits: int
    counts: Positions
    """How many keys each text has. A shingle that it repeats counts each time."""
    signatures: Hashes
    """One hash a text, equal for texts with the same words."""


def shingles_of(texts: pl.Series) -> Shingles:
    """The shingles of every text of a String column."""
    texts = texts.fill_null("")
    bits = len(texts).bit_length()
    ends = _text_starts(texts)[1:]
    starts = np.unique(np.searchsorted(ends, np.arange(0, ends[-1], _CHUNK_BYTES))).tolist()
    chunks = [texts[a:b] for a, b in pairwise([*starts, len(texts)])]
    with ThreadPoolExecutor(pl.thread_pool_size()) as pool:
        pieces = pool.map(_chunk_keys, chunks, starts, repeat(bits))
        keys, counts, signatures = map(np.concatenate, zip(*pieces, strict=True))
    keys.sort()
    return Shingles(keys, bits, counts, signatures)


def _chunk_keys(texts: pl.Series, offset: int, bits: int) -> tuple[Hashes, Positions, Hashes]:
    data = _bytes(texts)
    kinds = _wide_kinds(data)
    if (kinds >= _UNFOLDED).any():
        texts = texts.str.normalize("NFKC").str.to_lowercase()
        data = _bytes(texts)
        kinds = _wide_kinds(data)
    starts, ends = _words(np.frombuffer(data, np.uint8), kinds % _UNFOLDED)
    hashes, counts = _trigrams(
        _word_hashes(data, starts, ends - starts), np.searchsorted(starts, _text_starts(texts) + 1)
    )
    signatures = np.zeros(len(texts), np.uint64)
    signatures[counts > 0] = np.add.reduceat(hashes, (np.cumsum(counts) - counts)[counts > 0])
    hashes &= np.uint64(2**64 - 2**bits)
    hashes |= np.repeat(np.arange(offset, offset + len(texts), dtype=np.uint64), counts)
    return hashes, counts, signatures


def _text_starts(texts: pl.Series) -> Positions:
    """Where each text starts when they are joined by one byte, and where a further one would."""
    return np.append(0, np.cumsum(texts.str.len_bytes().to_numpy() + 1, dtype=np.intp))


def _bytes(texts: pl.Series) -> bytes:
    """The texts in a row, with ASCII letters in lower case and ASCII separators as zero."""
    joined: bytes = texts.str.join(" ").cast(pl.Binary).item()
    # The padding lets eight bytes be read at any word, and puts a separator at both ends.
    return b"\0" + joined.translate(_ASCII) + bytes(8)


def _words(letters: NDArray[np.uint8], kinds: NDArray[np.uint8]) -> tuple[Positions, Positions]:
    """Where each word starts and ends, given the kinds of the characters that are not ASCII."""
    inside = letters != 0
    if not len(kinds):
        edges = np.flatnonzero(inside[1:] != inside[:-1]) + 1
        return edges[::2], edges[1::2]
    leads = np.flatnonzero(letters >= 0xC0)
    lengths = 2 + (letters[leads] >= 0xE0) + (letters[leads] >= 0xF0).astype(np.intp)
    for byte in range(4):
        inside[leads[(kinds == _SEPARATOR) & (lengths > byte)] + byte] = False
    cut = ~inside
    cut[1:] |= ~inside[:-1]
    cut[leads[kinds == _WORD]] = True
    cut[(leads + lengths)[kinds == _WORD]] = True
    return np.flatnonzero(cut & inside), np.flatnonzero(cut[1:] & inside[:-1]) + 1


def _wide_kinds(data: bytes) -> NDArray[np.uint8]:
    """The kind of each character that is not ASCII."""
    if data.isascii():
        return np.empty(0, np.uint8)
    wide = data.translate(None, bytes(range(128))).decode()
    return _kinds().take(np.frombuffer(wide.encode("utf-32-le"), "<u4"), mode="clip")


@cache
def _kinds() -> NDArray[np.uint8]:
    points = np.arange(_CODE_POINTS, dtype="<u4")
    # Surrogates are no characters, and the emoji variation selectors belong to no word.
    points[0xD800:0xE000] = points[0xFE00:0xFE10] = ord(" ")
    every = pl.Series(list(points.tobytes().decode("utf-32-le")))
    folded = every.str.normalize("NFKC").str.to_lowercase()
    alone, in_word = (every.str.contains(kind).to_numpy() for kind in (_ALONE, _IN_WORD))
    # A full-width comma parts words whether it is folded or not, so it costs no folding.
    matters = alone | in_word | folded.str.contains(f"{_ALONE}|{_IN_WORD}").to_numpy()
    unfolded = ((folded != every) | every.str.contains(_COMBINING)).to_numpy() & matters
    kinds = np.select([alone, in_word], [_WORD, _LETTER], _SEPARATOR) + unfolded * _UNFOLDED
    return np.asarray(kinds, np.uint8)


def _word_hashes(data: bytes, starts: Positions, lengths: Positions) -> Hashes:
    eights = np.ndarray(len(data) - 7, "<u8", data, strides=(1,))
    hashes = _stirred(eights[starts] & _FIRST_BYTES.take(lengths, mode="clip"))
    long = np.flatnonzero(lengths > 8)
    if len(long):
        pieces = (lengths[long] - 1) // 8
        firsts = np.cumsum(pieces) - pieces
        word = np.repeat(long, pieces)
        skip = 8 * (np.arange(len(word)) - np.repeat(firsts, pieces) + 1)
        rest = eights[starts[word] + skip] & _FIRST_BYTES.take(lengths[word] - skip, mode="clip")
        salted = _stirred(rest) + skip.astype(np.uint64)
        hashes[long] += np.add.reduceat(_stirred(salted), firsts)
    return hashes


def _trigrams(words: Hashes, first_words: Positions) -> tuple[Hashes, Positions]:
    """The hashes of the texts' shingles, and how many each text has."""
    counts = np.diff(first_words)
    last = first_words[1:] - 1
    second = np.zeros(len(words), np.uint64)
    np.multiply(words[1:], np.uint64(GOLDEN), out=second[:-1])
    second[last[counts > 0]] = 0
    third = np.zeros(len(words), np.uint64)
    np.multiply(second[1:], np.uint64(SECOND), out=third[:-1])
    third[last[counts > 0]] = 0
    keep = np.ones(len(words), bool)
    keep[last[counts > 1]] = keep[last[counts > 2] - 1] = False
    second += words
    second += third
    return _stirred(second[keep]), np.where(counts > 2, counts - 2, counts > 0)


def _stirred(values: Hashes) -> Hashes:
    """Scramble in place. Half of `mix` is enough here, where it is the inner loop."""
    values *= np.uint64(FIRST)
    values ^= values >> np.uint64(29)
    values *= np.uint64(SECOND)
    return values
