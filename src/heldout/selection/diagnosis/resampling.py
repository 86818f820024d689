"""Many candidates' scores on bootstrap samples of the held-out rows, and on the rows left out.

Scoring every candidate on every sample would take minutes. Each is scored once instead: its
rows' slopes, summed over a few hundred bundles of units, give its score on any sample by one
matrix product. That is exact for means and ratios, and right to first order for the rest.
"""

from dataclasses import dataclass

import numpy as np

from heldout.numeric import Array
from heldout.scoring.metrics.influence import Field, Measured
from heldout.scoring.uncertainty.design import Design
from heldout.scoring.uncertainty.intervals import judge

_DRAWS = 1000
_BUNDLES = 256
_LEAST_STAKE = 0.05
"""A sample with less of what a metric rests on (the positives, say) has no score."""


@dataclass(frozen=True)
class Bundled:
    """A score, and each bundle's pull on it and share in it."""

    value: float
    slope: Array
    stake: Array


class Resampler:
    def __init__(self, unit: Array | None, rows: int, seed: int) -> None:
        random = np.random.default_rng(seed)
        unit = np.arange(rows) if unit is None else np.unique(unit, return_inverse=True)[1]
        self.bundles = min(int(unit.max()) + 1, _BUNDLES)
        self._bundle = (random.permutation(int(unit.max()) + 1) % self.bundles)[unit]
        self._even_stake = self._shares(Field(np.ones(rows)))
        picks = random.integers(self.bundles, size=(_DRAWS, self.bundles))
        self._drawn = np.array([np.bincount(row, minlength=self.bundles) for row in picks], float)

    def bundled(self, measured: Measured) -> Bundled:
        stake, alike = self._shares(measured.stake) if measured.stake else self._even_stake
        # A slope is a step without its own row, and so a little longer than the row's pull.
        return Bundled(measured.value, self._summed(measured.slope.by_row()) * (1 - alike), stake)

    def scores(self, candidates: list[Bundled]) -> tuple[Array, Array]:
        """A line a draw and a column a candidate: on the sample, and on the rest. NaN for none."""
        values = np.array([candidate.value for candidate in candidates])
        slopes = np.array([candidate.slope for candidate in candidates]).T
        stakes = np.array([candidate.stake for candidate in candidates]).T

        def scored(counts: Array) -> Array:
            shares = counts @ stakes
            shares[shares < _LEAST_STAKE] = np.nan
            return np.asarray(values + counts @ slopes / shares)

        return scored(self._drawn), scored((self._drawn == 0).astype(float))

    def _shares(self, stake: Field) -> tuple[Array, float]:
        """Each bundle's share of the stake, and the share of a typical row that has one."""
        squares = Field(stake.values**2, stake.cells).by_row()
        summed = self._summed(squares)
        return summed / summed.sum(), float(squares @ squares / summed.sum() ** 2)

    def _summed(self, values: Array) -> Array:
        return np.bincount(self._bundle, values, self.bundles)


def loosest_unit(design: Design, measured: Measured, rows: int) -> tuple[Array | None, float]:
    """Each row's group or block of time, whichever the score varies more over, and by how much."""
    designs = [design]
    if design.group is not None and design.block is not None:
        designs = [Design(design.group), Design(None, design.piece, design.block)]
    spreads = [judge(measured, each, rows, 0.95).spread for each in designs]
    variances = [spread.variance if spread else 0.0 for spread in spreads]
    loosest = designs[int(np.argmax(variances))]
    return loosest.block if loosest.group is None else loosest.group, max(variances) ** 0.5
