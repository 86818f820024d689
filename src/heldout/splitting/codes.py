"""Integer codes that name sets of rows, and the arithmetic on them that splitting shares."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.integer[Any]]
Keys = NDArray[np.uint64]
Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]
PartCodes = NDArray[np.uint8]


def connect(codings: Sequence[Codes]) -> Codes | None:
    """One code for rows that share a code in any of the codings, directly or through others."""
    joined = codings[0] if codings else None
    for codes in codings[1:]:
        assert joined is not None
        one_of_its_set = np.empty(int(codes.max(initial=0)) + 1, joined.dtype)
        one_of_its_set[codes] = joined
        joined = merge(joined, joined, one_of_its_set[codes])
    return joined


def merge(codes: Codes, these: Codes, those: Codes) -> Codes:
    """The codes after each of `these` has become one with its partner in `those`."""
    differ = np.flatnonzero(these != those)
    if not len(differ):
        return codes
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    count = int(codes.max()) + 1
    links = np.ones(len(differ), bool), (these[differ], those[differ])
    components: Codes = connected_components(coo_array(links, (count, count)), directed=False)[1]
    return components[codes]
