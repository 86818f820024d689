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
from collections.abc import Mapping

import numpy as np
import polars as pl
import polars_hash
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from heldout.tables.names import col, folded

FIRST = 0xBF58476D1CE4E5B9
SECOND = 0x94D049BB133111EB
GOLDEN = 0x9E3779B97F4A7C15


def row_hash(columns: Mapping[str, pl.DataType]) -> pl.Expr:
    """One UInt64 a row, over these columns of a canonical frame."""
    if not columns:
        return pl.repeat(0, pl.len(), dtype=pl.UInt64).alias("hash")
    uses = Counter(map(folded, columns))
    # Columns `x` and `X` need their own salts, or swapping their values would go unseen.
    hashes = [
        _salted(name, dtype, folded(name) if uses[folded(name)] == 1 else name)
        for name, dtype in columns.items()
    ]
    return pl.sum_horizontal(hashes).alias("hash")


def value_hash(name: str, dtype: pl.DataType) -> pl.Expr:
    """One UInt64 a value of a canonical column; 0 where it is missing."""
    return _salted(name, dtype, folded(name))


def mix(values: NDArray[np.uint64], seed: int = 0) -> NDArray[np.uint64]:
    """SplitMix64: for each seed, a one-to-one scrambling of 64-bit values."""
    mixed = values + np.uint64((seed + 1) * GOLDEN % 2**64)
    # Blocks that fit the processor's cache are several times faster, and need no big temporaries.
    for start in range(0, len(mixed), 32_768):
        block = mixed[start : start + 32_768]
        block ^= block >> np.uint64(30)
        block *= np.uint64(FIRST)
        block ^= block >> np.uint64(27)
        block *= np.uint64(SECOND)
        block ^= block >> np.uint64(31)
    return mixed


def _salted(name: str, dtype: pl.DataType, salt_text: str) -> pl.Expr:
    salt = xxh3_64_intdigest(salt_text.encode())
    if dtype == pl.String:
        return (
            polars_hash.NonCryptographicHashingNameSpace(col(name)).xxh3_64(seed=salt).fill_null(0)
        )
    value = col(name).to_physical()
    if dtype != pl.Datetime:
        # The bits of -0.0 are not those of 0.0.
        value = value.cast(pl.Float64)
        value = pl.when(value == 0).then(0.0).otherwise(value)
    bits = value.reinterpret(dtype=pl.UInt64)
    half_mixed = (_fold_high_bits(bits) ^ _word(salt)) * _word(FIRST)
    return (_fold_high_bits(half_mixed) * _word(SECOND)).fill_null(0)


def _fold_high_bits(bits: pl.Expr) -> pl.Expr:
    return bits ^ (bits // _word(2**32))


def _word(value: int) -> pl.Expr:
    return pl.lit(value, pl.UInt64)
