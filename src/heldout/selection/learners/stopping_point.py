"""A stopping point chosen on validation rows, without flattering their score."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

import numpy as np

from heldout.numeric import Array
from heldout.selection.fitting.inner_splits import SLICES
from heldout.selection.fitting.losses import row_losses
from heldout.selection.learners.base import Sample
from heldout.selection.results import LossCurve

_CURVE_POINTS, _MILESTONES = 30, 14


class StoppingPoint:
    """Shown the predictions step by step, it keeps for each slice of the rows those of the step
    that was best on the other slices."""

    def __init__(self, check: Sample, absolute: bool = False, end: int | None = None) -> None:
        """`end` is the last step of a run to the end, whose milestones are kept."""
        self._labels, self._slices, self._absolute = check.labels, check.slices, absolute
        self.milestone_steps = set(np.geomspace(1, end, _MILESTONES).round()) if end else set()
        self.milestones: dict[int, Array] = {}
        self._best_elsewhere = np.full(SLICES, np.inf)
        self._best = math.inf
        self.step = 0
        """The best on all the rows: where the model stops."""
        self.predictions: Array | None = None

    def see(self, step: int, predictions: Array) -> None:
        if step in self.milestone_steps:
            self.milestones[step] = predictions
        losses = row_losses(predictions, self._labels)
        totals = np.bincount(self._slices, np.sqrt(losses) if self._absolute else losses, SLICES)
        total = float(totals.sum())
        if self.predictions is None or total < self._best:
            self._best, self.step = total, step
        if self.predictions is None:
            self.predictions = predictions.copy()
        improved = total - totals < self._best_elsewhere
        self._best_elsewhere[improved] = (total - totals)[improved]
        rows = improved[self._slices]
        self.predictions[rows] = predictions[rows]


def stop_across_folds(
    milestones: Sequence[Mapping[int, Array]], labels: Sequence[Array], weights: Sequence[int]
) -> tuple[int, list[Array]]:
    """The best milestone over all folds, and each fold's predictions at the others' best.

    Rows close in time share their luck, so no part of a period can fairly choose for the rest.
    """
    steps = sorted(set.intersection(*map(set, milestones)))
    losses = np.array(
        [
            [weight * row_losses(fold[step], truth).mean() for step in steps]
            for fold, truth, weight in zip(milestones, labels, weights, strict=True)
        ]
    )
    total = losses.sum(axis=0)
    elsewhere = (total - losses).argmin(axis=1)
    predictions = [fold[steps[at]] for fold, at in zip(milestones, elsewhere, strict=True)]
    return steps[total.argmin()], predictions


def loss_curve(
    unit: Literal["round", "epoch"],
    train: Sequence[float | None],
    validation: Sequence[float | None],
    stop: int,
    milestones: Iterable[int],
) -> LossCurve:
    """A few points of curves that hold a loss for each step from 1."""
    evenly = np.linspace(1, len(train), _CURVE_POINTS).round().astype(int).tolist()
    steps = tuple(sorted({*evenly, *milestones, stop}))

    def points(losses: Sequence[float | None]) -> tuple[float | None, ...]:
        chosen = (losses[step - 1] for step in steps)
        return tuple(
            None if loss is None or not math.isfinite(loss) else float(f"{loss:.5g}")
            for loss in chosen
        )

    return LossCurve(
        unit=unit, steps=steps, train=points(train), validation=points(validation), stop=stop
    )
