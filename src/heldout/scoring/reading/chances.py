"""Which class each column of a user's probabilities is of.

Only names and custom settle that. Reading a column whichever way fits the truth better would give
a model that ranks the rows backwards a good score.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from heldout.errors import InputError, listed
from heldout.numeric import Array
from heldout.phrases import Phrase, say
from heldout.scoring.inputs import Predictions, positive_code
from heldout.scoring.metrics.influence import dot
from heldout.scoring.reading import checks, frames
from heldout.scoring.reading.guessing import conventional_yes, nameless_class
from heldout.tables.target import Target

_TINY = 1e-6
"""One minus a probability below this has lost digits that its rank and its logarithm need."""


@dataclass(frozen=True)
class Chances:
    """One model's columns of probabilities. `labelled` says that they are named by class."""

    columns: Sequence[pl.Series]
    labelled: bool

    def lone_class(self, target: Target, positive_named: bool) -> int | None:
        """The class of a binary task's one column: that in its name, a yes, or the positive."""
        if len(self.columns) != 1 or target.task != "binary":
            return None
        name = self.columns[0].name
        if self.labelled and frames.is_probability(name):
            return frames.classes_named(self.columns, target)[0]
        if (named := self._in_name(target)) >= 0:
            return named
        yes = None if positive_named else conventional_yes(target.classes)
        return positive_code(target) if yes is None else yes

    def read(self, target: Target, positive_named: bool, order: Array | None) -> Predictions:
        """`order` gives the classes of columns without names."""
        meant = self.lone_class(target, positive_named)
        if meant is not None:
            chance = checks.chances_in(self.columns[0])
            if meant == positive_code(target):
                return Predictions(None, chance)
            if chance.min() >= _TINY:
                return Predictions(None, 1 - chance)
            return Predictions(None, checks.probabilities(self.columns, [meant], target), meant)
        if self.labelled:
            codes = frames.classes_named(self.columns, target)
            return Predictions(None, checks.probabilities(self.columns, codes, target))
        codes = self._in_order(target.classes, order)
        matrix = checks.probabilities(self.columns, codes, target)
        # scikit-learn's users rank by the second column.
        by_second = target.task == "binary" and matrix.min() < _TINY
        return Predictions(None, matrix, codes[1] if by_second else None)

    def notes(self, target: Target, positive_named: bool, truth: Array) -> list[Phrase]:
        """Say so where a lone column's class was a guess that may be wrong."""
        meant = self.lone_class(target, positive_named)
        if meant is None:
            return []
        values, label = self.columns[0], repr(target.classes[meant])
        # `p_0` may also be the first of several models.
        doubtful = values.name[-1:].isdigit() and not frames.is_probability(values.name)
        if self._in_name(target) >= 0 and (self.labelled or not doubtful):
            return []
        step = len(truth) // 20_000 + 1
        if _clearly_opposed(checks.chances_in(values[::step]), truth[::step] == meant):
            return [
                say(
                    "The probabilities rank the rows backwards. If they are not those of {label}, "
                    "name the class they are of with --positive.",
                    label=label,
                )
            ]
        if meant == positive_code(target):
            return []
        return [
            say(
                "{column} is read as the probability of {label}. "
                "To be sure, name the positive class.",
                column=repr(values.name),
                label=label,
            )
        ]

    def _in_name(self, target: Target) -> int:
        """A column called just `1` may be the first of several models, unless it is labelled."""
        name = self.columns[0].name
        says_so = self.labelled or frames.class_in_name(name) != name
        return frames.class_named(name, target) if says_so else -1

    def _in_order(self, classes: Sequence[str], order: Array | None) -> list[int]:
        codes = list(range(len(classes))) if order is None else order.tolist()
        if order is None:
            classes = [name for name in classes if name not in map(nameless_class, classes[:2])]
        if len(self.columns) == 1:
            raise InputError(
                f"There are {len(classes):,} classes ({listed(classes)}), but one column of "
                "probabilities. Give one for each class; in a file, by their prefix, such as p_."
            )
        if not len(self.columns) == len(classes) == len(set(codes)) == len(codes):
            raise InputError(
                f"There are {len(self.columns):,} columns of probabilities for {len(classes):,} "
                f"class{'es' * (len(classes) > 1)} ({listed(classes)}). Give one for each class, "
                "named by class or in the order that `classes` gives."
            )
        return codes


def _clearly_opposed(chance: Array, members: Array) -> bool:
    spread = float(chance.std() * members.std())
    covariance = dot(chance - chance.mean(), members.astype(np.float64)) / len(chance)
    return spread > 0 and covariance / spread < -min(0.8, 2.5 / len(chance) ** 0.5)
