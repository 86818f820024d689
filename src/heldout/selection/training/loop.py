"""The one training loop: a training phase, then a forward-only phase, epoch after epoch."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from heldout.selection.training.losses import loss_and_slope
from heldout.selection.training.monitor import Monitor
from heldout.selection.training.results import Stopped
from heldout.selection.training.steps import Floats, Forward, Labels, Rows, Steps, outputs_of


@dataclass(frozen=True)
class Schedule:
    rate: float
    epochs: int
    batch_size: int
    seed: int = 0
    deadline: float = math.inf
    """A reading of `time.monotonic`."""
    rival: float | None = None
    """A validation loss that the run must have a prospect of reaching."""


def run_epochs(
    steps: Steps,
    train: Rows,
    validation: Rows | None,
    schedule: Schedule,
    monitor: Monitor,
    after_epoch: Callable[[Forward], None] | None = None,
) -> tuple[Forward | None, Stopped]:
    """The model at its best epoch (None if no epoch was usable), and why the loop ended."""
    random = np.random.default_rng(schedule.seed)
    best = None
    for _ in range(schedule.epochs):
        train_loss = _training_phase(steps, train, schedule, random)
        stop = monitor.report(train_loss, mean_loss(steps, validation) if validation else None)
        if monitor.is_best:
            best = steps.snapshot()
        if after_epoch and not monitor.blew_up:
            after_epoch(steps.forward)
        if stop:
            break
        if time.monotonic() >= schedule.deadline:
            return best, "deadline"
        if schedule.rival is not None and monitor.cannot_reach(schedule.rival):
            return best, "hopeless"
    return best, "last-epoch"


def mean_loss(steps: Steps, rows: Rows) -> float:
    """The forward-only phase."""
    return loss_and_slope(outputs_of(steps.forward, rows.features), rows.labels)[0]


def batches(rows: Rows, size: int, random: np.random.Generator) -> Iterator[tuple[Floats, Labels]]:
    """Every row once, shuffled, in batches of nearly equal size.

    A small last batch would be a noisy step, and batch normalisation refuses a single row.
    """
    for batch in np.array_split(random.permutation(len(rows)), max(round(len(rows) / size), 1)):
        yield rows.features.take(batch, axis=0), rows.labels.take(batch)


def _training_phase(
    steps: Steps, train: Rows, schedule: Schedule, random: np.random.Generator
) -> float:
    total, seen = 0.0, 0
    for features, labels in batches(train, schedule.batch_size, random):
        total += steps.step(features, labels, schedule.rate) * len(labels)
        seen += len(labels)
        if not math.isfinite(total) or time.monotonic() >= schedule.deadline:
            break
    return total / seen
