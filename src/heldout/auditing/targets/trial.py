"""Try a suspected target leak: the quick model with it, without it, and on it alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from heldout.auditing.costs.pricing import BY_CHANCE, Bench, price, surely_positive
from heldout.auditing.results import Cost
from heldout.numeric import Floats
from heldout.phrases import Phrase

# Errors are shares of the error of a constant guess.
_STRONG_ALONE = 0.3
_WORTH_REMOVING = 0.04
_NO_SKILL = 0.95
# The share of the error without a suspect that may remain with it.
_REMAINDER = 0.2
_GENEROUS_REMAINDER = 0.26
_REMAINDER_OF_SEVERAL = 0.14


@dataclass(frozen=True)
class Giveaway:
    """`values` is what a model would read, and `error` is what that leaves unexplained.

    `certain` needs no price to be a fault. `redundant` columns each say the same, so that only
    leaving all of them out shows a cost. `one_sided` gives away the class of some rows only.
    `like_causes` are two unrelated columns whose formula the target follows only roughly.
    """

    columns: tuple[str, ...]
    text: str
    values: pl.Series
    error: float
    how: Phrase | None = None
    certain: bool = False
    redundant: bool = False
    one_sided: bool = False
    like_causes: bool = False


@dataclass
class Trial:
    bench: Bench
    suspect: Giveaway

    @cached_property
    def alone(self) -> Floats:
        bench = self.bench
        leaf = int(np.clip(len(bench.sample) // 150, 2, 25))
        return Bench(bench.sample, bench.splits, {"": self.suspect.values}).predict(leaf=leaf)

    @cached_property
    def without(self) -> Floats:
        return self.bench.predict(without=self.suspect.columns)

    @cached_property
    def with_it(self) -> Floats:
        return min(self.bench.predicted, self.alone, key=self._error)

    @cached_property
    def cost(self) -> Cost | None:
        both = self.bench.predicted, self.alone
        costs = (price(self.bench.sample, self.bench.held, leaky, self.without) for leaky in both)
        return max(filter(None, costs), key=lambda cost: cost.with_leak, default=None)

    @cached_property
    def blocks(self) -> bool:
        if self.suspect.certain:
            return self.cost is not None
        if self.suspect.error > 1.5 * _STRONG_ALONE or self.cost is None:
            return False
        # Two unrelated columns that hold all of a table's signal are most likely its causes.
        if self.suspect.like_causes and self._error(self.without) >= _NO_SKILL:
            return False
        return self._removes_all_but(self._remainder) and not self._is_an_ingredient

    @property
    def raises_a_question(self) -> bool:
        if self.cost is None or self.suspect.redundant:
            return False
        if self.suspect.one_sided:
            return True
        if not self.cost.material:
            return False
        beats_the_rest = self._error(self.alone) <= 0.6 * self._error(self.without)
        if self._removes_all_but(0.6 if beats_the_rest else self._remainder):
            return True
        # A suspect is weak here, and asked about only if the score leans on it.
        chance = BY_CHANCE.get(self.cost.metric, 1 / max(self.bench.sample.classes, 1))
        gap = self.cost.with_leak - max(self.cost.without, chance)
        leant_on = gap >= 0.25 * (self.cost.with_leak - chance)
        halves_error = gap >= 0.5 * (1 - max(self.cost.without, chance))
        plainly_one_of_many = self._is_an_ingredient and self._left_by_the_rest < 0.6
        return leant_on and halves_error and not plainly_one_of_many

    @property
    def _remainder(self) -> float:
        if self.suspect.redundant:
            return _REMAINDER_OF_SEVERAL
        # The quick model is weaker with a leak than a tuned one, and an honest column is seldom
        # this good alone.
        return _GENEROUS_REMAINDER if self._error(self.alone) <= _REMAINDER else _REMAINDER

    def _removes_all_but(self, remainder: float) -> bool:
        without = min(self._error(self.without), 1.0)
        gains = self.bench.errors(self.without) - self.bench.errors(self.with_it)
        return bool(
            self._error(self.alone) <= _STRONG_ALONE
            and without >= _WORTH_REMOVING
            and self._error(self.with_it) <= remainder * without
            and surely_positive(gains)
        )

    @property
    def _is_an_ingredient(self) -> bool:
        """Whether the suspect looks like one cause of the target among others.

        A leak is made from the target, so the other columns say less about what it misses than
        about the target itself. With one cause known, they say more about the remainder.
        """
        if self._error(self.alone) < 0.02:
            return False
        return self._left_by_the_rest < min(0.75, 0.9 * self._error(self.without))

    @property
    def _left_by_the_rest(self) -> float:
        return self._error(self.bench.predicted) / max(self._error(self.alone), 1e-12)

    def _error(self, predicted: Floats) -> float:
        return float(self.bench.errors(predicted).mean())
