"""Move and swap units between parts, best step first, until sizes and strata are even.

The cost is a chi-squared distance: of each part's size from its target, and of its mix of
strata from the table's. All vectors hold whole numbers whose dot products a double holds
exactly, so the result is the same whichever linear-algebra library multiplies them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from heldout.numeric import Positions
from heldout.splitting.rows.codes import Counts

Vectors = NDArray[np.float64]

# Size counts a little more than the mix, which lines up parts that the mix alone finds equal.
_SIZE_WEIGHT = 1.07
_RESOLUTION = 2**20
_AT_ONCE = 128
_MOST_ROUNDS = 64


class Exchange:
    """`contents` has a column for each unit, largest first, and `load` for each part.

    The first line of both counts rows, and each other line the rows of one stratum.
    """

    def __init__(self, contents: Counts, load: Counts, sizes: Counts) -> None:
        totals = load.sum(axis=1)
        shares = totals[1:, None] / totals[0]

        def vectors(counts: Counts, target: Counts | int) -> Vectors:
            mixes = (counts[1:] - shares * counts[0]) / np.sqrt(shares)
            return np.vstack([(counts[0] - target) * _SIZE_WEIGHT, mixes]).T

        units, excess = vectors(contents, 0), vectors(load, sizes)
        self.scale = _RESOLUTION / max(np.abs(units).max(), np.abs(excess).max())
        self.units, self.excess = np.rint(units * self.scale), np.rint(excess * self.scale)
        self.weights = sizes.max() / sizes
        self.sizes_are_exact = contents[0].max() == 1 and (load[0] == sizes).all()

    def run(self, parts: Positions, members: Counts) -> tuple[Positions, float]:
        """The units' new parts, and the cost left. No part loses the last of its `members`."""
        count, idle = -(-len(parts) // _AT_ONCE), 0
        # The first batch has the largest units, and each later one has some of every size.
        mixed = [slice(turn % count, None, count) for turn in range(_MOST_ROUNDS)]
        for batch in [slice(_AT_ONCE), *(mixed if count > 1 else [])]:
            after = self._descend(self.units[batch], parts[batch], members)
            idle = idle + 1 if (after == parts[batch]).all() else 0
            parts[batch] = after
            if idle == 3:
                break
        cost = math.fsum(np.square(self.excess).sum(axis=1) * self.weights)
        return parts, cost / self.scale / self.scale

    def _descend(self, units: Vectors, parts: Positions, members: Counts) -> Positions:
        # A move is a swap with nothing: each part has an empty unit that never leaves it.
        real, weights = len(units), self.weights
        units = np.vstack([units, np.zeros_like(self.excess)])
        parts = np.concatenate([parts, np.arange(len(weights))])
        products = units[:real] @ units.T
        lengths = (units * units).sum(axis=1)
        distances = lengths[:real, None] + lengths - 2 * products
        if self.sizes_are_exact:
            distances[:, real:] = np.inf
        while True:
            pull = (units @ self.excess.T) * (2 * weights)
            pull -= pull[np.arange(len(parts)), parts][:, None]
            change = (weights[parts[:real], None] + weights[parts]) * distances
            change += pull[:real, parts]
            change += pull[:, parts[:real]].T
            change[members[parts[:real]] == 1, real:] = np.inf
            one, other = divmod(int(change.argmin()), len(parts))
            # Rounding alone must not look like a gain.
            if change[one, other] > -self.scale * max(self.scale / 1000, 100):
                return parts[:real]
            source, destination = parts[one], parts[other]
            self.excess[source] -= units[one] - units[other]
            self.excess[destination] += units[one] - units[other]
            parts[one] = destination
            if other < real:
                parts[other] = source
            else:
                members[source] -= 1
                members[destination] += 1
