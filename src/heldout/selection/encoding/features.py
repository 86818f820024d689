"""Preprocessing: learnt from one fold's training rows, and carried by the model."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from heldout.numeric import Array
from heldout.selection.encoding import outcomes
from heldout.selection.encoding.categories import UNKNOWN, Category
from heldout.selection.encoding.numbers import Numbers, Reading, holds_numbers, readings_of
from heldout.selection.encoding.source import Source
from heldout.selection.encoding.strings import string_kind
from heldout.selection.encoding.texts import Vocabulary
from heldout.selection.fitting.inner_splits import inner_folds
from heldout.splitting.rows.structure import Structure

_FEW_LEVELS = 4
_MANY_LEVELS = 32
# Boosting takes at most 255 categories, and does not split on one with under 10 rows.
_TREE_LEVELS, _TREE_LEVEL_ROWS = 254, 10
_MOST_MARKS, _MOST_MARKED_CELLS = 400, 40_000_000
_INNER_FOLDS = 4
_CLOCK_CORRELATION, _CLOCK_SAMPLE = 0.99, 2000


@dataclass
class Features:
    """What the training rows showed of each column."""

    columns: list[str]
    numbers: Numbers = field(default_factory=lambda: Numbers.learn(Source(pl.DataFrame()), []))
    categories: list[Category] = field(default_factory=list)
    texts: list[Vocabulary] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    """Columns that look like ids."""
    marked: list[int] = field(default_factory=list)
    """For each category, how many of its levels have a 0/1 column in the dense view."""
    knots: dict[int, Array] = field(default_factory=dict)
    """For the numbers that have ramps, their ends."""
    bounds: tuple[Array, Array] | None = None
    """If set, the dense view's numbers are held within these."""
    clocks: Array | bool = False
    """Which numbers only tell the time: the declared time, and counters that run with it."""
    effects: dict[tuple[str, str], Array] = field(default_factory=dict)
    """By column and kind: weights that turn its levels or its words into expected outcomes."""

    def transform(self, source: Source) -> "Views":
        return Views(self, source)

    @property
    def categorical(self) -> Array:
        """Which columns of the trees' view hold category codes."""
        return np.array([is_code for _, is_code in self._tree_columns()])

    @property
    def sources(self) -> list[str]:
        """The table's column behind each column of the trees' view."""
        return [name for name, _ in self._tree_columns()]

    @property
    def scaled_columns(self) -> int:
        """How many columns of numbers and expected outcomes both views begin with."""
        return len(self.numbers) + sum(weights.shape[1] for weights in self.effects.values())

    @property
    def word_effect_columns(self) -> Array:
        """The columns of either view that sum up a text."""
        kinds = [kind for (_, kind), weights in self.effects.items() for _ in weights.T]
        return len(self.numbers) + np.flatnonzero(np.array(kinds, str) == "words")

    def _tree_columns(self) -> list[tuple[str, bool]]:
        columns = [(name, False) for name, _ in self.numbers.readings]
        for (name, _), weights in self.effects.items():
            columns += [(name, False)] * weights.shape[1]
        for category in self.categories:
            coded = _coded_levels(category) > 0
            columns += [(category.column, coded)] * (1 if coded else _few_marks(category))
        return columns or [(self.columns[0], False)]


@dataclass
class Views:
    """Some rows as matrices, each made when a learner first asks for it."""

    features: Features
    source: Source
    known_effects: list[Array] | None = None

    def __len__(self) -> int:
        return len(self.source)

    @cached_property
    def trees(self) -> Array:
        """Missing values stay NaN, and a category of many levels is one column of codes."""
        features = self.features
        matrix = np.zeros((len(self), len(features.sources)), np.float32, order="F")
        features.numbers.write(self.source, matrix)
        columns = iter(matrix.T[len(features.numbers) :])
        for values in self._effects():
            for column in values.T:
                next(columns)[:] = column
        for category, codes in zip(features.categories, self._codes, strict=True):
            if levels := _coded_levels(category):
                next(columns)[:] = np.where((codes == UNKNOWN) | (codes >= levels), np.nan, codes)
            else:
                for level in range(_few_marks(category)):
                    next(columns)[:] = codes == level
        return matrix

    @cached_property
    def dense(self) -> Array:
        """Scaled numbers with medians for the missing, then marks for those and for levels."""
        features = self.features
        count = features.scaled_columns
        gappy = np.flatnonzero(features.numbers.has_missing)
        width = count + len(gappy) + sum(features.marked)
        matrix = np.zeros((len(self), max(width, 1)), np.float32)
        np.copyto(matrix[:, :count], self.trees[:, :count], where=~np.isnan(self.trees[:, :count]))
        matrix[:, count : count + len(gappy)] = np.isnan(self.trees[:, gappy])
        if features.bounds:
            np.clip(matrix[:, :count], *features.bounds, out=matrix[:, :count])
        start = count + len(gappy)
        for levels, codes in zip(features.marked, self._codes, strict=True):
            rows = np.flatnonzero((codes != UNKNOWN) & (codes < levels))
            matrix[rows, start + codes[rows]] = 1
            start += levels
        return matrix

    @cached_property
    def curved(self) -> Array:
        """The dense view, and each number again as ramps from one quantile to the next.

        Their sums make any curve, which a linear model cannot learn and a network learns slowly.
        """
        ramps = [
            np.clip((self.dense[:, at, None] - knots[:-1]) / np.diff(knots), 0, 1) - 0.5
            for at, knots in self.features.knots.items()
        ]
        return np.hstack([self.dense, *ramps]) if ramps else self.dense

    @cached_property
    def without_trend(self) -> "Views":
        """The same rows, with every number that tells the time held at 0."""
        numbers = self.features.numbers
        numbers = replace(numbers, scale=np.where(self.features.clocks, np.inf, numbers.scale))
        return Views(replace(self.features, numbers=numbers), self.source, self._effects())

    @cached_property
    def words(self) -> list[sparse.csr_array]:
        """The weighted n-grams of each text column."""
        return [vocabulary.weights(self.source) for vocabulary in self.features.texts]

    @cached_property
    def _codes(self) -> list[Array]:
        return [one.codes(self.source.column(one.column)) for one in self.features.categories]

    def _effects(self) -> list[Array]:
        if self.known_effects is not None:
            return self.known_effects
        inputs = self.effect_inputs()
        return [inputs[key][1] @ weights for key, weights in self.features.effects.items()]

    def effect_inputs(self) -> dict[tuple[str, str], tuple[outcomes.Learn, sparse.csr_array]]:
        """The columns that are too wide for a tree, and how each is summed up."""
        inputs: dict[tuple[str, str], tuple[outcomes.Learn, sparse.csr_array]] = {}
        for category, codes in zip(self.features.categories, self._codes, strict=True):
            if len(category.levels) > _MANY_LEVELS:
                rows = np.flatnonzero(codes != UNKNOWN)
                cells = np.ones(len(rows), np.float32), (rows, codes[rows])
                levels = sparse.csr_array(cells, (len(self), len(category.levels)))
                inputs[category.column, "levels"] = outcomes.shrunken_means, levels
        for vocabulary, words in zip(self.features.texts, self.words, strict=True):
            inputs[vocabulary.column, "words"] = outcomes.rough_ridge, words
        return inputs


def fit_features(
    source: Source, labels: Array, classes: int, structure: Structure, seed: int = 0
) -> tuple[Features, Views]:
    """The preprocessing that these training rows teach, and the rows' own views.

    `classes` is 0 for regression. Train on the views returned, not on `transform(source)`.
    """
    features = _learnt_without_labels(source, classes)
    views = Views(features, source, known_effects=(effects := []))
    inputs = views.effect_inputs()
    if inputs and (folds := inner_folds(structure, labels, _INNER_FOLDS, seed)):
        columns = outcomes.outcome_columns(labels, classes)
        for key, (learn, matrix) in inputs.items():
            features.effects[key], values = outcomes.cross_fitted(learn, matrix, columns, folds)
            effects.append(values)
    if structure.time is not None:
        features.clocks = _clocks(views.trees[:, : len(features.numbers)], structure.time)
    if classes and structure.time is not None:
        # Odds that follow a trend beyond the training rows soon become false certainty.
        scaled = np.nan_to_num(views.trees[:, : features.scaled_columns])
        features.bounds = scaled.min(axis=0), scaled.max(axis=0)
    return features, views


def _clocks(numbers: Array, time: Array) -> Array:
    every = len(time) // _CLOCK_SAMPLE + 1
    values, time = np.nan_to_num(numbers[::every]).astype(float), time[::every].astype(float)
    values, time = values - values.mean(axis=0), time - time.mean()
    perfect = np.linalg.norm(values, axis=0) * np.linalg.norm(time)
    return np.asarray(np.abs(time @ values) > _CLOCK_CORRELATION * perfect)


def _learnt_without_labels(source: Source, classes: int) -> Features:
    features, readings = Features(source.table.columns), []
    for name, dtype in zip(features.columns, source.table.dtypes, strict=True):
        if dtype == pl.String:
            readings += _learn_strings(features, source, name, classes)
        elif ways := readings_of(source, name, dtype):
            readings += ways
        else:
            features.ignored.append(name)
    room = min(_MOST_MARKS, _MOST_MARKED_CELLS // len(source))
    features.numbers = Numbers.learn(source, readings)
    features.knots = features.numbers.knots(min(room, len(source) // 4))
    features.marked = _marked_levels(features.categories, room)
    return features


def _learn_strings(features: Features, source: Source, name: str, classes: int) -> list[Reading]:
    """Adds the column's levels and words, and returns how else it is read as a number."""
    column = source.column(name)
    kind, category = string_kind(column), Category.learn(name, column)
    if kind == "text":
        if len((vocabulary := Vocabulary.learn(source, name, classes)).buckets):
            features.texts.append(vocabulary)
        # Of text that seldom repeats, the n-grams say all that the levels would.
        if category and category.counts.sum() < len(column) / 2:
            category = None
    if category:
        features.categories.append(category)
    elif kind == "id":
        features.ignored.append(name)
    if kind != "id" and holds_numbers(column):
        return [(name, "digits")]
    return [(name, "length")] if kind == "text" else []


def _coded_levels(category: Category) -> int:
    """How many levels the trees see as codes; 0 if they see a few marks instead."""
    levels = min(category.levels_with(_TREE_LEVEL_ROWS), _TREE_LEVELS)
    return levels if levels > _FEW_LEVELS else 0


def _few_marks(category: Category) -> int:
    levels = len(category.levels)
    if levels > 2 * _FEW_LEVELS:
        return max(category.levels_with(_TREE_LEVEL_ROWS), 1)
    return 1 if levels == 2 else levels


def _marked_levels(categories: list[Category], room: int) -> list[int]:
    """The commonest levels over all columns, as many as there is room for."""
    room = max(room, 2 * len(categories))
    counts = np.sort(np.concatenate([[0], *(one.counts[: 2 * _MANY_LEVELS] for one in categories)]))
    least = int(counts[-room]) + 1 if len(counts) > room + 1 else 2
    return [min(max(one.levels_with(least), 1), 2 * _MANY_LEVELS) for one in categories]
