"""A column, its missingness, or a formula of two columns gives the target away."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from heldout.auditing.distances import Floats
from heldout.auditing.evidence import example, option
from heldout.auditing.formulas import MOST_COLUMNS as MOST_PAIRED
from heldout.auditing.giveaways import Giveaway, Lineup
from heldout.auditing.inquiry import Inquiry
from heldout.auditing.pricing import (
    Bench,
    caveat,
    metric_name,
    price,
    squared_errors,
    strongest,
)
from heldout.auditing.results import Cost, Finding
from heldout.errors import listed
from heldout.parts import Part
from heldout.phrases import say

_MOST_ROUNDS = 4
# Errors are shares of the error of a constant guess.
_STRONG_ALONE = 0.3
_WORTH_REMOVING = 0.04
# What may remain of the error: "about a fifth", allowing for the quick model's own noise.
_REMAINDER = 0.225
_REMAINDER_OF_SEVERAL = 0.14
_STANDARD_ERRORS = 3


def check(inquiry: Inquiry) -> Iterator[Finding]:
    if inquiry.why_no_model:
        return inquiry.skip(inquiry.why_no_model)
    sample = inquiry.sample()
    # Folds in time would blame an honest column for every other's drift, so these ignore time.
    if not (folds := sample.folds()):
        return inquiry.skip(say("the labelled rows are in too few groups to hold some out."))
    if len(sample.features) > MOST_PAIRED:
        inquiry.note_sampling(say("formulas were sought among {count} columns.", count=MOST_PAIRED))
    lineup = Lineup(inquiry, sample, folds)
    for _ in range(_MOST_ROUNDS):
        usable = inquiry.usable(sample)
        bench = _Baseline(Bench.of(sample, sample.enough(folds), strongest(sample, usable)))
        trials = [_Trial(bench, suspect) for suspect in lineup.suspects(usable)]
        guilty = next((trial for trial in trials if trial.blocks), None)
        if guilty is None:
            doubtful = next((trial for trial in trials if trial.raises_a_question), None)
            if doubtful is not None:
                yield _finding(inquiry, doubtful)
            return None
        yield _finding(inquiry, guilty)
        inquiry.leaks.update(guilty.suspect.columns)
    return None


@dataclass
class _Baseline:
    """The model on every column, which all trials of a round share."""

    bench: Bench

    @cached_property
    def predicted(self) -> Floats:
        return self.bench.predict()

    @cached_property
    def guess_error(self) -> float:
        sample = self.bench.sample
        return float(sample.outcomes(sample.classes)[self.bench.held].var(axis=0).sum()) or 1.0

    def errors(self, predicted: Floats) -> Floats:
        return squared_errors(self.bench.sample, self.bench.held, predicted) / self.guess_error


@dataclass
class _Trial:
    """The quick model with a suspect, without it, and on the suspect alone."""

    baseline: _Baseline
    suspect: Giveaway

    @cached_property
    def alone(self) -> Floats:
        bench = self.baseline.bench
        leaf = int(np.clip(len(bench.sample) // 150, 2, 25))
        return Bench(bench.sample, bench.splits, [self.suspect.values]).predict(leaf=leaf)

    @cached_property
    def without(self) -> Floats:
        return self.baseline.bench.predict(without=self.suspect.columns)

    @cached_property
    def with_it(self) -> Floats:
        return min(self.baseline.predicted, self.alone, key=self._error)

    @cached_property
    def cost(self) -> Cost | None:
        bench = self.baseline.bench
        return price(bench.sample, bench.held, self.with_it, self.without)

    @cached_property
    def blocks(self) -> bool:
        if self.suspect.error > 1.5 * _STRONG_ALONE or self.cost is None:
            return False
        if self.suspect.certain:
            return True
        remainder = _REMAINDER_OF_SEVERAL if self.suspect.redundant else _REMAINDER
        return self._removes_all_but(remainder) and not self._is_an_ingredient

    @property
    def raises_a_question(self) -> bool:
        if self.cost is None or self.suspect.redundant:
            return False
        if self.suspect.one_sided:
            return True
        if not self.cost.material:
            return False
        if self._removes_all_but(_REMAINDER):
            return True
        # A suspect is weak here, and asked about only if the score leans on it.
        chance = {"r2": 0.0, "roc_auc": 0.5}.get(self.cost.metric, 1 / self._classes)
        gap = self.cost.with_leak - max(self.cost.without, chance)
        leant_on = gap >= 0.25 * (self.cost.with_leak - chance)
        halves_error = gap >= 0.5 * (1 - max(self.cost.without, chance))
        plainly_one_of_many = self._is_an_ingredient and self._left_by_the_rest < 0.6
        return leant_on and halves_error and not plainly_one_of_many

    def _removes_all_but(self, remainder: float) -> bool:
        without = min(self._error(self.without), 1.0)
        gains = self.baseline.errors(self.without) - self.baseline.errors(self.with_it)
        return bool(
            self._error(self.alone) <= _STRONG_ALONE
            and without >= _WORTH_REMOVING
            and self._error(self.with_it) <= remainder * without
            and gains.mean() > _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains))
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
        return self._error(self.baseline.predicted) / max(self._error(self.alone), 1e-12)

    @property
    def _classes(self) -> int:
        return max(self.baseline.bench.sample.classes, 1)

    def _error(self, predicted: Floats) -> float:
        return float(self.baseline.errors(predicted).mean())


def _finding(inquiry: Inquiry, trial: _Trial) -> Finding:
    suspect, cost = trial.suspect, trial.cost
    assert cost is not None
    if trial.blocks and not suspect.certain:
        cost = replace(cost, material=True)
    columns = listed(suspect.columns)
    if suspect.certain:
        advice = say("No model will have that to go by when it is used, so drop it.")
    elif trial.blocks:
        advice = say("Drop what is not known at prediction time.")
    else:
        advice = say("Is it known at prediction time? If not, drop it.")
    how = suspect.how or (
        say("{what} gives the target away.", what=suspect.text)
        if trial.blocks
        else say("The score leans heavily on {what}.", what=suspect.text)
    )
    shown = range(min(3, len(inquiry.subject.parts[Part.TRAIN])))
    return Finding(
        code="target-leak",
        blocking=trial.blocks,
        question=not trial.blocks,
        message=say(
            "{how} A quick model's {metric} is {leaky} with {columns} and {mended} without. "
            "{advice}",
            how=how,
            metric=metric_name(cost),
            leaky=cost.with_leak,
            mended=cost.without,
            columns=columns,
            advice=advice,
        ),
        fix=option("--drop", suspect.columns),
        fix_is_option=True,
        columns=suspect.columns,
        cost=cost,
        caveat=caveat(cost, say("if {columns} cannot be known beforehand", columns=columns)),
        examples=tuple(
            (example(inquiry.subject, Part.TRAIN, at, suspect.columns),) for at in shown
        ),
    )
