"""The perceptron and PyTorch modules as learners, over the one training loop."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from heldout.numeric import Array
from heldout.selection.encoding.features import Views
from heldout.selection.learners.base import Fit, FitJob, Sample, Shape
from heldout.selection.learners.stopping_point import StoppingPoint, loss_curve
from heldout.selection.results import Params
from heldout.selection.space import Choice, Range, Space
from heldout.selection.training.network import Network, Trained
from heldout.selection.training.perceptron import Perceptron
from heldout.selection.training.steps import Rows

_USUAL_EPOCHS = 30
_SOFT_LIMIT = 4


class CancelledError(Exception):
    """The search has ended, and no longer waits for this fit."""


@dataclass(frozen=True)
class NetworkPredictor:
    trained: Trained
    curved: bool

    def predict(self, views: Views) -> Array:
        return self.trained.predict(_inputs(views, self.curved))


class MultilayerPerceptron:
    fingerprint = None

    def portfolio(self, shape: Shape) -> list[Params]:
        units = 64 if shape.rows < 100_000 else 128
        # A small table cannot support a ramp for each quantile of each number.
        curved = shape.rows >= 2000
        # With no rate, a range test finds one.
        return [
            {"units": units, "layers": 2, "rate": 0.008, "decay": 0.2, "curved": curved},
            {"units": 2 * units, "layers": 2, "rate": None, "decay": 0.5, "curved": not curved},
            {"units": 2 * units, "layers": 3, "rate": 0.003, "decay": 0.1, "curved": True},
        ]

    def space(self, shape: Shape) -> Space:
        return {
            "units": Choice((32, 64, 128, 256)),
            "layers": Range(1, 3),
            "rate": Range(1e-3, 2e-2, log=True),
            "decay": Range(0.01, 3.0, log=True),
            "curved": Choice((True, False)),
        }

    def fit(self, params: Params, job: FitJob) -> Fit:
        hidden = (params["units"], *[params["units"] // 2] * (params["layers"] - 1))
        network = Perceptron(
            hidden=hidden, learning_rate=params["rate"], weight_decay=params["decay"]
        )
        return fit_network(network, job, params.get("curved", True))


def fit_network(network: Network, job: FitJob, curved: bool) -> Fit:
    check = job.check
    end = job.steps or min(network.epochs, _USUAL_EPOCHS)
    if check is None or job.to_the_end:
        network = network.with_params({"epochs": end, "patience": end})
    stop, epochs = _rows(check, curved) if check else None, count(1)
    point = StoppingPoint(check, end=end if job.to_the_end else None) if check else None

    def watch(predict: Callable[[Array], Array]) -> None:
        if job.clock.cancelled.is_set():
            raise CancelledError
        if point and stop:
            point.see(next(epochs), predict(stop.features))

    rival = job.rival
    if rival is not None and not job.classes:
        rival = float(rival / job.train.labels.std()) ** 2  # The loop's loss, from an RMSE.
    limits: dict[str, Any] = {"seed": job.seed, "deadline": job.clock.deadline, "rival": rival}
    trained = network.fit(_rows(job.train, curved), stop, job.classes, watch=watch, **limits)
    run, predictor = trained.curve, NetworkPredictor(trained, curved)
    steps = run.best_epoch or len(run.train)
    fit = Fit(predictor, steps, training=run, cut_short=run.stopped == "deadline")
    if point is None:
        return fit
    curve = loss_curve("epoch", run.train, run.validation, steps, point.milestones)
    return replace(fit, checked=point.predictions, curve=curve, milestones=point.milestones)


def _rows(sample: Sample, curved: bool) -> Rows:
    return Rows(_inputs(sample.views, curved), sample.labels, sample.parts)


def _inputs(views: Views, curved: bool) -> Array:
    """Wild values are drawn in, so that one row cannot throw the weights."""
    drawn_in = (views.curved if curved else views.dense) / _SOFT_LIMIT
    np.arcsinh(drawn_in, out=drawn_in)
    drawn_in *= _SOFT_LIMIT
    return drawn_in
