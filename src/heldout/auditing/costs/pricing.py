"""Fit the quick model with a leak and without it, and say whether the difference matters."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from heldout.auditing.columns import column
from heldout.auditing.costs.quick_model import Sides, fit_predict, ranked
from heldout.auditing.costs.sample import Sample, Split, outcomes_of
from heldout.auditing.results import Cost
from heldout.numeric import Floats, Positions
from heldout.phrases import Phrase, say
from heldout.scoring.catalogue import metric_phrase
from heldout.scoring.comparison import paired_difference
from heldout.scoring.evaluation import metric_value
from heldout.scoring.inputs import Predictions, Units
from heldout.selection.encoding.features import fit_features
from heldout.selection.encoding.source import Source

BY_CHANCE = {"r2": 0.0, "roc_auc": 0.5}
# The smallest difference in each metric that would change anyone's mind about a model.
_MATERIAL = {"r2": 0.03, "roc_auc": 0.02, "accuracy": 0.02}
_STANDARD_ERRORS = 2.5
_METRICS = {"regression": "r2", "binary": "roc_auc", "multiclass": "accuracy"}


@dataclass(frozen=True)
class _Fold:
    train: Positions
    sources: list[str]
    linear: Sides
    ranks: Sides


@dataclass
class Bench:
    """Some columns of a sample, preprocessed once a split for any number of fits.

    With `memorise`, the model learns its training rows by heart, as a full-grown forest or a
    large network does.
    """

    sample: Sample
    splits: Sequence[Split]
    columns: Mapping[str, pl.Series]
    memorise: bool = False

    @classmethod
    def of(
        cls, sample: Sample, splits: Sequence[Split], names: Sequence[str], memorise: bool = False
    ) -> "Bench":
        return cls(sample, splits, {name: column(sample.frame, name) for name in names}, memorise)

    @cached_property
    def held(self) -> Positions:
        return np.concatenate([held for _, held in self.splits])

    def predict(self, without: Collection[str] = (), leaf: int | None = None) -> Floats:
        """Predictions for the rows of `held`, from all columns but those named.

        `leaf` asks for a forest with so many rows in a leaf.
        """
        predictions = []
        for fold in self._folds:
            kept = np.array([source not in without for source in fold.sources], bool)
            linear = fold.linear[0][:, kept], fold.linear[1][:, kept]
            ranks = fold.ranks[0][:, kept], fold.ranks[1][:, kept]
            labels, smallest = self.sample.labels[fold.train], 1 if self.memorise else leaf
            predictions.append(fit_predict(linear, ranks, labels, self.sample.classes, smallest))
        return np.concatenate(predictions)

    @cached_property
    def predicted(self) -> Floats:
        return self.predict()

    def errors(self, predicted: Floats) -> Floats:
        """Each held row's squared error, as a share of a constant guess's mean one."""
        return squared_errors(self.sample, self.held, predicted) / self._error_of_a_guess

    def leant_on(self, names: Sequence[str]) -> str:
        """Of these columns, the one whose shuffling hurts the model most. It takes one fit."""
        fold, sample, held = self._folds[0], self.sample, self.splits[0][1]
        order = np.random.default_rng(0).permutation(len(held))
        chosen = [np.array(fold.sources) == name for name in names]

        def shuffled(sides: Sides) -> Sides:
            return sides[0], np.vstack([np.where(one, sides[1][order], sides[1]) for one in chosen])

        labels = sample.labels[fold.train]
        each = fit_predict(
            shuffled(fold.linear), shuffled(fold.ranks), labels, sample.classes, None
        )
        errors = [squared_errors(sample, held, one).sum() for one in np.split(each, len(names))]
        return names[int(np.argmax(errors))]

    def by_row(self, leaf: int, without: Collection[str] = ()) -> Floats:
        """`predict` in the order of the sample."""
        return self.predict(without, leaf)[np.argsort(self.held)]

    @cached_property
    def _error_of_a_guess(self) -> float:
        outcomes = outcomes_of(self.sample.labels, self.sample.classes, self.sample.classes)
        return float(outcomes[self.held].var(axis=0).sum()) or 1.0

    @cached_property
    def _folds(self) -> list[_Fold]:
        # Under their own names, the preprocessing would leave out columns that look like ids,
        # which another model would read.
        columns = self.columns or {"": pl.zeros(len(self.sample), eager=True)}
        names = {f"c{at}": name for at, name in enumerate(columns)}
        source = Source(pl.DataFrame({plain: columns[name] for plain, name in names.items()}))
        return [self._prepared(source, split, names) for split in self.splits]

    def _prepared(self, source: Source, split: Split, names: dict[str, str]) -> _Fold:
        sample, (train, held) = self.sample, split
        features, views = fit_features(
            source.take(train), sample.labels[train], sample.classes, sample.structure.take(train)
        )
        if self.memorise:
            views = features.transform(source.take(train))
        sides = views.trees, features.transform(source.take(held)).trees
        amounts = ~features.categorical
        return _Fold(
            train,
            [names[name] for name in features.sources],
            (sides[0] * amounts, sides[1] * amounts),
            ranked(*sides),
        )


def price(sample: Sample, held: Positions, leaky: Floats, mended: Floats) -> Cost | None:
    """The cost from two sets of predictions for the same rows; None if they have no score."""
    target, truth = sample.target, sample.labels[held]
    metric = _METRICS[target.task]
    both = _as_predictions(sample, leaky), _as_predictions(sample, mended)
    with_leak, without = (metric_value(metric, target, truth, each) for each in both)
    if with_leak is None or without is None:
        return None
    groups = sample.structure.groups
    units = None if groups is None else np.unique(groups[held], return_inverse=True)[1]
    gap = paired_difference(metric, target, truth, *both, Units(group=units))
    # The rows' squared errors tell a difference from noise better than ranks or counts do.
    gains = squared_errors(sample, held, mended) - squared_errors(sample, held, leaky)
    gains = gains if units is None else np.asarray(np.bincount(units, gains), np.float64)
    # A model that is no better than chance even with the leak has gained nothing from it.
    chance = BY_CHANCE.get(metric, without)
    return Cost(
        metric=metric,
        with_leak=with_leak,
        without=without,
        low=gap.low,
        high=gap.high,
        material=surely_positive(gains) and with_leak - max(without, chance) >= _MATERIAL[metric],
    )


def squared_errors(sample: Sample, held: Positions, predicted: Floats) -> Floats:
    """Each row's squared error, which for classes is the Brier score."""
    truth = sample.labels[held]
    if sample.classes <= 2:
        return np.asarray((truth - predicted) ** 2)
    return np.asarray((predicted**2).sum(axis=1) - 2 * predicted[np.arange(len(held)), truth] + 1)


def surely_positive(gains: Floats) -> bool:
    return bool(gains.mean() * np.sqrt(len(gains) - 1) > _STANDARD_ERRORS * gains.std())


def cost_facts(cost: Cost) -> dict[str, Phrase | float]:
    """What fills a sentence about a cost."""
    return {"metric": metric_phrase(cost.metric), "leaky": cost.with_leak, "mended": cost.without}


def caveat(cost: Cost | None, condition: Phrase) -> Phrase | None:
    """What to show beside a score while a material cost stands."""
    if cost is None or not cost.material:
        return None
    return say(
        "A quick model's {metric} falls from {leaky} to {mended} on validation rows {condition}.",
        condition=condition,
        **cost_facts(cost),
    )


def _as_predictions(sample: Sample, predicted: Floats) -> Predictions:
    if not sample.classes:
        return Predictions(predicted)
    chances = np.column_stack([1 - predicted, predicted]) if sample.classes == 2 else predicted
    return Predictions(chances.argmax(axis=1), chances)
