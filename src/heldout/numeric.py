"""The kinds of NumPy array that every layer speaks of, and the way to walk a long one."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]

BLOCK = 32_768


def blocks(length: int, size: int = BLOCK) -> Iterator[slice]:
    """Stretches that fit the processor's cache, which are faster and need no big temporaries."""
    return (slice(start, start + size) for start in range(0, length, size))
