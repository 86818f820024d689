"""Traits: columns that give the members of a group away, as a patient's height does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from scipy.special import entr

from heldout.auditing.columns import as_floats, column, some_of, standardised
from heldout.auditing.groups.candidates import STANDARD_ERRORS, Candidate
from heldout.numeric import Floats

_FEWEST_TRAITS, _CELLS_OF_TRAITS = 32, 600_000
_LEAST_TRAIT = 0.1
# Any two informative columns say a little about the others, so a pair must say more.
_LEAST_TRAIT_OF_A_PAIR = 0.3
_FINGERPRINT = 0.4
_SHARE_OF_A_NAME = 0.6
_MANY_TRAITS, _MANY_GROUPS = 4, 30


@dataclass
class Traits:
    """Some other columns as standardised ranks."""

    frame: pl.DataFrame
    features: Sequence[str]

    @cached_property
    def names(self) -> Sequence[str]:
        return some_of(self.features, max(_FEWEST_TRAITS, _CELLS_OF_TRAITS // len(self.frame)))

    @cached_property
    def columns(self) -> Floats:
        return standard_ranks([column(self.frame, name) for name in self.names])

    @cached_property
    def entropies(self) -> Floats:
        counts = (np.unique(values, return_counts=True)[1] for values in self.columns.T)
        return np.array([entr(each / each.sum()).sum() for each in counts])

    def mark(self, candidate: Candidate, halves: Sequence[Candidate] = ()) -> None:
        """Record how plainly other columns show a candidate's groups. A pair has two `halves`."""
        shares = self._explained(candidate, halves)
        candidate.marked = bool(shares.sum() >= _FINGERPRINT)
        candidate.traits = int(np.count_nonzero(shares)) if candidate.marked else 0
        if candidate.traits >= 2 and not candidate.measured:
            # A column tells no more of the group than it holds: a sex halves the field at best.
            told = np.minimum(-np.log(np.maximum(1 - shares, 1e-9)) / 2, self.entropies).sum()
            levels = len(candidate.sizes)
            widely = candidate.traits >= _MANY_TRAITS and levels >= _MANY_GROUPS
            candidate.recognisable = widely or bool(told >= _SHARE_OF_A_NAME * np.log(levels))

    def _explained(self, candidate: Candidate, halves: Sequence[Candidate]) -> Floats:
        """How much of each other column's variance the groups explain, where that is clear."""
        between, jumps = candidate.between(self.columns), candidate.jumps(self.columns)
        if halves:
            # A pair counts for what neither of its halves tells, nor its neighbours along either.
            between -= sum(np.maximum(half.between(self.columns), 0) for half in halves)
            jumps = np.minimum(jumps, halves[1].paired(halves[0]).jumps(self.columns))
        shares, noise = np.minimum(between, jumps), STANDARD_ERRORS / np.sqrt(candidate.repeats)
        least = min(max(_LEAST_TRAIT_OF_A_PAIR if halves else _LEAST_TRAIT, noise), 0.8)
        others = np.array([name not in candidate.key for name in self.names])
        return np.where(others & (shares > least), shares, 0.0)


def standard_ranks(columns: Sequence[pl.Series]) -> Floats:
    ranks = [as_floats(values.rank()) for values in columns]
    return standardised(np.nan_to_num(np.array(ranks).T))
