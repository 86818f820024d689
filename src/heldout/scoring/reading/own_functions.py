"""A user's function, such as one of scikit-learn's, turned into a metric."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.numeric import Array
from heldout.scoring.catalogue import METRICS
from heldout.scoring.inputs import Predictions
from heldout.scoring.metrics.sample import Sample
from heldout.scoring.uncertainty.own_intervals import OwnMetric, own_value
from heldout.tables.target import Target

Function = Callable[..., Any]
Metrics = str | Function | Sequence[str | Function] | Mapping[str, Function]


def named_metrics(metrics: Metrics) -> dict[str, Function | None]:
    """Each metric under the name that it is shown by; a built-in one has no function."""
    if isinstance(metrics, Mapping):
        named: dict[str, Function | None] = dict(metrics)
    else:
        named = {}
        for metric in [metrics] if isinstance(metrics, str) or callable(metrics) else metrics:
            if callable(metric):
                named[_free_name(metric, named)] = metric
            else:
                named[str(metric)] = None
    for name, function in named.items():
        if function is not None and (name in METRICS or not callable(function)):
            raise InputError(f"The metric {name!r} must be a function, under a name of its own.")
    return named


def own_metric(
    name: str,
    function: Function,
    target: Target,
    truth: Array,
    weight: Array | None,
    dtype: pl.DataType,
) -> OwnMetric:
    """Which way is up is found by trying the function on perfect and on shuffled predictions."""
    parameters = _parameters(name, function)
    if weight is not None and not {"sample_weight", "**"} & set(parameters):
        raise InputError(f"The rows have weights, so {name!r} must take `sample_weight`.")
    of_chances = any("prob" in second or "score" in second for second in parameters[1:2])
    labels = _as_given(target.classes, dtype)

    def on(sample: Sample) -> Callable[[Array], float]:
        true, said = _arguments(sample, of_chances, labels)
        weights = sample.weight
        if weights is None:
            return lambda kept: _number(name, function(true[kept], said[kept]))
        return lambda kept: _number(
            name, function(true[kept], said[kept], sample_weight=weights[kept])
        )

    metric = OwnMetric(name, on)
    perfect, shuffled = (
        own_value(metric, Sample(target, truth, _certain(target, said, of_chances), weight)).value
        for said in (truth, np.random.default_rng(0).permutation(truth))
    )
    return replace(
        metric, higher_is_better=perfect is None or shuffled is None or perfect >= shuffled
    )


def _free_name(function: Function, taken: Mapping[str, object]) -> str:
    stem = getattr(getattr(function, "func", function), "__name__", "<lambda>")
    stem = "custom" if stem == "<lambda>" else f"own_{stem}" if stem in METRICS else stem
    candidates = (stem, *(f"{stem}_{number}" for number in range(2, len(taken) + 3)))
    return next(name for name in candidates if name not in taken)


def _parameters(name: str, function: Function) -> list[str]:
    try:
        signature = inspect.signature(function)
        signature.bind(
            "truth", "predictions", **dict.fromkeys({"sample_weight"} & {*signature.parameters})
        )
    except ValueError:
        return []
    except TypeError:
        raise InputError(
            f"The metric {name!r} must take the truth and the predictions, and need nothing else. "
            "Give `f1_score`, say, not a scorer made from it; fix options with `functools.partial`."
        ) from None
    found = signature.parameters.values()
    return ["**" if each.kind is each.VAR_KEYWORD else each.name for each in found]


def _as_given(classes: Sequence[str], dtype: pl.DataType) -> Array:
    """The classes in the type that the user's truth had."""
    texts = pl.Series(classes, dtype=pl.String)
    if dtype == pl.Boolean:
        return texts.is_in(["true", "1"]).to_numpy()
    return texts.cast(dtype, strict=False).to_numpy() if dtype.is_numeric() else np.array(classes)


def _arguments(sample: Sample, of_chances: bool, labels: Array) -> tuple[Array, Array]:
    if not sample.target.classes:
        return sample.truth, sample.predicted
    if not of_chances:
        return labels[sample.truth], labels[sample.predicted]
    if sample.binary:
        return sample.is_positive.astype(np.int64), sample.chance_of(sample.positive)
    return labels[sample.truth], sample.probability


def _certain(target: Target, said: Array, of_chances: bool) -> Predictions:
    if not (target.classes and of_chances):
        return Predictions(said)
    return Predictions(said, said[:, None] == np.arange(len(target.classes)))


def _number(name: str, value: Any) -> float:
    try:
        return float("nan" if value is None else value)
    except (TypeError, ValueError):
        raise InputError(
            f"The metric {name!r} returned a {type(value).__name__}. It must return one number."
        ) from None
