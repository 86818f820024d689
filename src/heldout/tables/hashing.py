"""Hashes of canonical values that are the same on any platform and library version.

Polars' own `hash` may change between versions, so it is not used. All arithmetic is modulo 2**64.

- A missing value hashes to 0.
- Text hashes to XXH3-64 of its UTF-8 bytes, with the column's salt as the seed.
- Other values are 64 bits `b`: those of the IEEE 754 double (false is 0.0 and true is 1.0), or a
  date's microseconds since 1970. With `x = (b ^ b >> 32 ^ salt) * FIRST`, the hash is
  `(x ^ x >> 32) * SECOND`, which is one-to-one.
- A row hashes to the sum of its values' hashes. The salt is XXH3-64 of the folded column name,
  so the order of the columns does not matter.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl
import polars_hash
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from heldout.numeric import blocks
from heldout.tables.names import col, cols, folded

FIRST = 0xBF58476D1CE4E5B9
SECOND = 0x94D049BB133111EB
GOLDEN = 0x9E3779B97F4A7C15

_CELLS_AT_ONCE = 65_536
_HALF = np.uint64(32)


def row_hash(columns: Mapping[str, pl.DataType]) -> pl.Expr:
    """One UInt64 a row, over these columns of a canonical frame."""
    if not columns:
        return pl.repeat(0, pl.len(), dtype=pl.UInt64).alias("hash")
    salts = dict(zip(columns, salts_of(list(columns)), strict=True))
    texts = {name: salts.pop(name) for name, dtype in columns.items() if dtype == pl.String}
    hashes = [
        polars_hash.NonCryptographicHashingNameSpace(col(name)).xxh3_64(seed=salt).fill_null(0)
        for name, salt in texts.items()
    ]
    if salts:
        # One call for all columns: Polars takes longer to plan this arithmetic than to do it.
        summed = partial(_hash_values, salts=list(salts.values()))
        sums = pl.map_batches(cols(salts), summed, pl.UInt64, is_elementwise=True)
        # The product lies in Polars' memory, which, unlike NumPy's small pieces, is given back.
        hashes.append(sums * pl.lit(SECOND, pl.UInt64))
    return (pl.sum_horizontal(hashes) if hashes[1:] else hashes[0]).alias("hash")


def value_hash(name: str, dtype: pl.DataType) -> pl.Expr:
    """One UInt64 a value of a canonical column; 0 where it is missing."""
    return row_hash({name: dtype}).alias(name)


def salts_of(names: Sequence[str]) -> list[int]:
    plain = list(map(folded, names))
    uses = Counter(plain)
    # Columns `x` and `X` need their own salts, or swapping their values would go unseen.
    return [
        xxh3_64_intdigest((text if uses[text] == 1 else name).encode())
        for name, text in zip(names, plain, strict=True)
    ]


def mix(values: NDArray[np.uint64], seed: int = 0) -> NDArray[np.uint64]:
    """SplitMix64: for each seed, a one-to-one scrambling of 64-bit values."""
    mixed = values + np.uint64((seed + 1) * GOLDEN % 2**64)
    for rows in blocks(len(mixed)):
        block = mixed[rows]
        block ^= block >> np.uint64(30)
        block *= np.uint64(FIRST)
        block ^= block >> np.uint64(27)
        block *= np.uint64(SECOND)
        block ^= block >> np.uint64(31)
    return mixed


def sum_of_hashes(bits: NDArray[np.uint64], salts: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """Each row's hash but for the factor SECOND. `bits`, a line for each salt, is overwritten."""
    bits ^= bits >> _HALF
    bits ^= salts[:, None]
    bits *= np.uint64(FIRST)
    bits ^= bits >> _HALF
    return np.asarray(bits.sum(axis=0))


def _hash_values(columns: Sequence[pl.Series], salts: list[int]) -> pl.Series:
    bits = list(map(_bits, columns, salts))
    hashes, words = np.empty(len(bits[0]), np.uint64), np.array(salts, np.uint64)
    for rows in blocks(len(hashes), max(_CELLS_AT_ONCE // len(bits), 256)):
        hashes[rows] = sum_of_hashes(np.array([column[rows] for column in bits]), words)
    return pl.Series(hashes)


def _bits(values: pl.Series, salt: int) -> NDArray[np.uint64]:
    # Adding zero makes a copy to write in, and turns -0.0 into 0.0.
    if values.dtype == pl.Datetime:
        bits = (values.alias("").to_physical().fill_null(0).to_numpy() + 0).view(np.uint64)
    else:
        numbers = values if values.dtype == pl.Float64 else values.alias("").cast(pl.Float64)
        bits = (numbers.to_numpy() + 0.0).view(np.uint64)
    if values.has_nulls():
        # The one value that hashes to 0.
        bits[values.alias("").is_null().to_numpy()] = salt ^ salt >> 32
    return np.asarray(bits)
