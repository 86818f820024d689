"""What the perceptron and PyTorch modules share: their settings, and a fit on the one loop."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from heldout.errors import InputError
from heldout.selection.training.loop import Schedule, mean_loss, run_epochs
from heldout.selection.training.losses import constant_outputs, probabilities
from heldout.selection.training.monitor import Monitor
from heldout.selection.training.range_test import range_test
from heldout.selection.training.results import RateCurve, TrainingCurve
from heldout.selection.training.steps import Floats, Forward, Rows, Steps, outputs_of

_USUAL_RATE = 0.003
_PROBE_ROWS = 512


@dataclass(frozen=True)
class Predictor:
    """Features in; a probability for each class, or a value, out."""

    forward: Forward
    label_scale: tuple[float, float] | None
    """The mean and spread of a regression's training labels."""

    def __call__(self, features: Floats) -> NDArray[np.float64]:
        outputs = outputs_of(self.forward, np.ascontiguousarray(features, np.float32))
        if self.label_scale is not None:
            mean, spread = self.label_scale
            return outputs[:, 0].astype(np.float64) * spread + mean
        shares = probabilities(outputs).astype(np.float64)
        return np.ascontiguousarray(shares / shares.sum(axis=1, keepdims=True))


@dataclass(frozen=True)
class Trained:
    """A model at its best epoch, and how it got there."""

    predict: Predictor
    curve: TrainingCurve


@dataclass(frozen=True)
class Start:
    """What an untrained model is made from."""

    inputs: int
    constant: Floats
    """The best outputs that ignore the features, one for each output."""
    seed: int
    steady_steps: int = 1
    """Over how many steps a model may average its weights to steady them."""


@dataclass(frozen=True, kw_only=True)
class Network(ABC):
    """The settings of a model that learns by steps. None means chosen from the training rows."""

    learning_rate: float | None = None
    weight_decay: float = 0.05
    epochs: int = 100
    batch_size: int | None = None
    patience: int | None = None

    def __post_init__(self) -> None:
        for name in ("epochs", "batch_size", "patience"):
            count = getattr(self, name)
            is_left_open = count is None and name != "epochs"
            if not is_left_open and not (isinstance(count, Integral) and int(count) >= 1):
                raise InputError(f"{name} must be a whole number, 1 or more, not {count!r}.")
        rate, decay = self.learning_rate, self.weight_decay
        if rate is not None and not (isinstance(rate, Real) and 0 < rate < math.inf):
            raise InputError(f"learning_rate must be above 0, or None to find one, not {rate!r}.")
        if not (isinstance(decay, Real) and 0 <= decay < math.inf):
            raise InputError(f"weight_decay must be 0 or more, not {decay!r}.")

    @abstractmethod
    def start(self, start: Start) -> Steps:
        """An untrained model."""

    def with_params(self, params: Mapping[str, Any]) -> Self:
        return replace(self, **params)

    @np.errstate(over="ignore", invalid="ignore")  # the monitor judges a loss that overflows
    def fit(
        self,
        train: Rows,
        stop: Rows | None,
        classes: int,
        *,
        seed: int = 0,
        deadline: float = math.inf,
        rival: float | None = None,
        watch: Callable[[Predictor], None] | None = None,
    ) -> Trained:
        """Train until the loss on `stop` no longer falls, or without it for all the epochs.

        `classes` is 0 for regression. `watch` is lent the model after each epoch that did not
        blow up.
        """
        scale = None if classes else (float(train.labels.mean()), float(train.labels.std()) or 1.0)
        train, stop = _prepared(train, scale), _prepared(stop, scale) if stop else None
        start = Start(train.features.shape[1], constant_outputs(train.labels, classes), seed)
        batch_size = self.batch_size or _batch_size(len(train))
        steps_an_epoch = math.ceil(len(train) / batch_size)
        probe = _probe(train, seed)

        def test_rates() -> RateCurve:
            return range_test(self.start(start), train, probe, batch_size, seed, deadline)

        tested = test_rates() if self.learning_rate is None else None
        rate = self.learning_rate or (tested and tested.proposed) or _USUAL_RATE
        steps = self.start(replace(start, steady_steps=max(4 * steps_an_epoch, 50)))
        # The probe alone can miss a rare class or an outlier, and so set the bar too low.
        initial = max(mean_loss(steps, probe), _constant_loss(start.constant, train))
        patience = self.patience or min(max(400 // steps_an_epoch, 3), 10)
        monitor = Monitor(patience, rate, initial_loss=initial)
        schedule = Schedule(rate, self.epochs, batch_size, seed, deadline, rival)
        lend = (lambda forward: watch(Predictor(forward, scale))) if watch else None
        best, ended = run_epochs(steps, train, stop, schedule, monitor, lend)
        if monitor.verdict() and tested is None and time.monotonic() < deadline:
            tested = test_rates()
        curve = monitor.curve(ended, tested)
        if best is None or (stop is None and monitor.blew_up):
            raise InputError(f"Training diverged in epoch {len(curve.train)}. {curve.advice}")
        return Trained(Predictor(best, scale), curve)


def _prepared(rows: Rows, scale: tuple[float, float] | None) -> Rows:
    if scale is None:
        return replace(rows, labels=rows.labels.astype(np.int64))
    return replace(rows, labels=((rows.labels - scale[0]) / scale[1]).astype(np.float32))


def _batch_size(rows: int) -> int:
    """Small tables need many steps an epoch, and large ones cheap steps a row."""
    return min(max(round(2.5 * math.sqrt(rows)), 32), 512)


def _probe(train: Rows, seed: int) -> Rows:
    chosen = np.random.default_rng(seed).choice(len(train), min(len(train), _PROBE_ROWS), False)
    parts = np.broadcast_to(train.parts, len(train))[chosen]
    return Rows(train.features[chosen], train.labels[chosen], parts)


def _constant_loss(constant: Floats, rows: Rows) -> float:
    if len(constant) == 1:
        return 1.0  # the variance of standardised labels
    return -float(constant[rows.labels].mean())
