"""What a learner is given, and what it gives back."""

import math
import time
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Protocol

import numpy as np

from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.fitting.inner_splits import slices_of
from heldout.selection.results import LossCurve, Params
from heldout.selection.space import Space
from heldout.selection.training.results import TrainingCurve
from heldout.splitting.rows.structure import Structure
from heldout.tables.target import Target


@dataclass(frozen=True)
class Shape:
    """What a portfolio is fitted to. `seconds` is the time that one fit may take, if limited."""

    rows: int
    columns: int
    classes: int
    text_share: float
    """The share of the columns that hold free text."""
    is_count: bool
    """Whether the label is a skewed amount that is never negative."""
    metric: str
    seconds: float | None
    in_time: bool = False

    @property
    def is_mostly_text(self) -> bool:
        return self.text_share >= 1 / 3


@dataclass(frozen=True)
class Sample:
    """Labelled rows, as one fold's preprocessing sees them."""

    views: Views
    labels: Array
    parts: Array
    structure: Structure
    seed: int

    @cached_property
    def slices(self) -> Array:
        return slices_of(self.structure, self.labels, self.seed)


@dataclass(frozen=True)
class Clock:
    deadline: float = math.inf
    cancelled: Event = field(default_factory=Event)

    def is_up(self) -> bool:
        return self.cancelled.is_set() or time.monotonic() >= self.deadline


@dataclass(frozen=True)
class FitJob:
    """One fit. A learner that works by steps stops by `check`, or else after `steps`."""

    train: Sample
    target: Target
    seed: int
    check: Sample | None = None
    steps: int | None = None
    clock: Clock = field(default_factory=Clock)
    rival: float | None = None
    """A log loss or RMSE on `check` that a run must have a prospect of reaching."""
    to_the_end: bool = False
    """Run for a set number of steps whatever `check` shows, and report at each milestone."""

    @property
    def classes(self) -> int:
        return len(self.target.classes)


class Predictor(Protocol):
    def predict(self, views: Views) -> Array:
        """A probability for each of the target's classes, or a value, for each row."""


@dataclass(frozen=True)
class Fit:
    predictor: Predictor
    steps: int | None = None
    checked: Array | None = None
    """Predictions for the `check` rows, if they helped to choose the stopping point."""
    curve: LossCurve | None = None
    training: TrainingCurve | None = None
    cut_short: bool = False
    milestones: dict[int, Array] = field(default_factory=dict)
    """For a run to the end: predictions for the `check` rows after so many steps."""


class Learner(Protocol):
    @property
    def fingerprint(self) -> str | None:
        """None for a built-in learner."""

    def portfolio(self, shape: Shape) -> list[Params]:
        """Settings that are known to do well, to be tried first and in this order."""

    def space(self, shape: Shape) -> Space: ...

    def fit(self, params: Params, job: FitJob) -> Fit: ...


@dataclass(frozen=True)
class Constant:
    """The baseline's predictor: the mean, or the classes' shares."""

    value: Array

    @classmethod
    def of(cls, labels: Array, classes: int) -> "Constant":
        if not classes:
            return cls(np.asarray(labels.mean()))
        counts = np.maximum(np.bincount(labels, minlength=classes), 0.5)
        return cls(counts / counts.sum())

    def repeated(self, rows: int) -> Array:
        return np.broadcast_to(self.value, (rows, *self.value.shape))

    def predict(self, views: Views) -> Array:
        return self.repeated(len(views))


@dataclass(frozen=True)
class SeenClasses:
    """The classes among some training rows. One that they lack keeps a small probability."""

    seen: Array
    classes: int
    rows: int

    @classmethod
    def of(cls, job: FitJob) -> "SeenClasses":
        labels = job.train.labels
        return cls(np.unique(labels) if job.classes else np.arange(0), job.classes, len(labels))

    def knows(self, labels: Array) -> Array:
        return np.isin(labels, self.seen) if self.classes else np.ones(len(labels), bool)

    def compact(self, labels: Array) -> Array:
        return np.searchsorted(self.seen, labels) if self.classes else labels

    def widen(self, predictions: Array) -> Array:
        if len(self.seen) == self.classes:
            return predictions
        wide = np.full((len(predictions), self.classes), 0.5 / self.rows)
        wide[:, self.seen] = predictions
        return np.asarray(wide / wide.sum(axis=1, keepdims=True))
