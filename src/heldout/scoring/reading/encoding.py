"""The truth and every model's predictions, checked against each other and encoded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np
import polars as pl

from heldout.errors import InputError
from heldout.numeric import Array
from heldout.phrases import Phrase
from heldout.scoring.catalogue import METRICS
from heldout.scoring.inputs import Predictions
from heldout.scoring.reading import checks
from heldout.scoring.reading.columns import RawModel, column
from heldout.scoring.reading.frames import class_in_name, is_probability
from heldout.scoring.reading.guessing import conventional_yes, is_regression, labels_of, texts_of
from heldout.tables.labels import encode_labels
from heldout.tables.roles import Task, check_task
from heldout.tables.target import Target


class Hints(msgspec.Struct, frozen=True):
    """What a user has said of the task, outright or by the way."""

    task: Task | None
    positive: object
    classes: Sequence[object] | None
    has_threshold: bool
    categories: Sequence[object] = ()
    """Those that the truth's type declares."""
    metrics: Sequence[str | None] = ()


@dataclass(frozen=True)
class Encoded:
    target: Target
    truth: Array
    models: dict[str, Predictions]
    notes: list[Phrase]


def encode(truth: pl.Series, models: Mapping[str, RawModel], hints: Hints) -> Encoded:
    check_task(hints.task)
    if checks.complete(truth).is_empty():
        raise InputError("There are no rows to score. Give at least one.")
    if _is_regression(truth, models, hints):
        return _as_numbers(truth, models)
    return _as_classes(truth, models, hints)


def _said(models: Mapping[str, RawModel]) -> list[pl.Series]:
    return [model.predicted.alias("") for model in models.values() if model.predicted is not None]


def _is_regression(truth: pl.Series, models: Mapping[str, RawModel], hints: Hints) -> bool:
    if hints.task is not None:
        return hints.task == "regression"
    implied = {"regression" in METRICS[name].tasks for name in hints.metrics if name in METRICS}
    if len(implied) == 1:
        return implied.pop()
    has_chances = any(model.chances.columns for model in models.values())
    if has_chances or hints.positive is not None or hints.classes is not None:
        return False
    return is_regression(truth.alias(""), _said(models))


def _as_numbers(truth: pl.Series, models: Mapping[str, RawModel]) -> Encoded:
    target = Target(truth.name, "regression")
    predictions = {}
    for name, model in models.items():
        if model.chances.columns or model.predicted is None:
            raise checks.no_classes(target)
        predictions[name] = Predictions(checks.encoded(model.predicted, target))
    numbers = checks.encoded(truth, target)
    if 0 < max(numbers.max(), -numbers.min()) < checks.SMALLEST:
        raise InputError(
            f"Every value of {truth.name!r} is too small to score (the limit is "
            f"{checks.SMALLEST:g}). Change the units."
        )
    return Encoded(target, numbers, predictions, [])


def _as_classes(truth: pl.Series, models: Mapping[str, RawModel], hints: Hints) -> Encoded:
    named = hints.classes
    if named is None:
        named = _implied_classes(truth, models) or _needed_categories(
            truth, models, hints.categories
        )
    labels = labels_of(truth, _said(models), named, hints.task, hints.positive)
    target, is_named = labels.target, hints.positive is not None
    recoded = encode_labels(labels.uniques, target)
    if recoded.min() < 0:
        raise checks.missing_at(truth, recoded[labels.of_row] < 0)
    in_order = np.array_equal(recoded, np.arange(len(recoded)))
    codes = labels.of_row if in_order else recoded[labels.of_row]
    # Unnamed probabilities follow the sorted labels, in which the text "10" comes before "2".
    order = recoded if len(recoded) == len(set(recoded)) == len(target.classes) else None
    if hints.classes is not None:
        order = checks.encoded(column(list(hints.classes), "classes"), target)
    if hints.has_threshold and not is_named:
        target = _for_threshold(target, models)
    predictions, notes = {}, [*labels.notes]
    for name, model in models.items():
        chances = model.chances
        read = chances.read(target, is_named, order) if chances.columns else Predictions()
        predictions[name] = _with_classes(model, target, read)
        notes += chances.notes(target, is_named, codes)
    return Encoded(target, codes, predictions, notes)


def _implied_classes(truth: pl.Series, models: Mapping[str, RawModel]) -> list[object]:
    """A model may know classes that these rows lack; its probability columns tell which."""
    chances = max((model.chances for model in models.values()), key=lambda c: len(c.columns))
    count = len(chances.columns)
    if count < 2:
        # A truth of one class learns the other's name from `probability_<class>`.
        names = [each.name for each in chances.columns if is_probability(each.name)]
        lone = chances.labelled and names and truth.alias("").n_unique() == 1
        return [class_in_name(names[0])] if lone else []
    distinct = texts_of(truth)
    if count <= len(distinct):
        return [*sorted(distinct)] if count == len(distinct) else []
    if chances.labelled:
        names = [values.name for values in chances.columns]
        return [name if name in distinct else class_in_name(name) for name in names]
    # With both ends missing from the truth, the columns may count from 0 or from 1.
    numberings = ([str(number) for number in range(first, first + count)] for first in (0, 1))
    fitting = [numbers for numbers in numberings if distinct <= set(numbers)]
    return [*fitting[0]] if len(fitting) == 1 else []


def _needed_categories(
    truth: pl.Series, models: Mapping[str, RawModel], categories: Sequence[object]
) -> list[object]:
    """Unused categories are classes if a model has a column for each, or predicts them."""
    if not categories:
        return []
    if any(len(model.chances.columns) == len(categories) for model in models.values()):
        return list(categories)
    said = set().union(*map(texts_of, _said(models))) - texts_of(truth)
    return [*sorted(said & texts_of(column(list(categories), truth.name)))]


def _with_classes(model: RawModel, target: Target, chances: Predictions) -> Predictions:
    if model.predicted is None:
        return chances
    try:
        return replace(chances, predicted=checks.encoded(model.predicted, target))
    except InputError as error:
        if "unknown class" not in str(error) or checks.has_fractions(model.predicted):
            raise
        raise InputError(f"{error} If it is a real class, name them all with --classes.") from None


def _for_threshold(target: Target, models: Mapping[str, RawModel]) -> Target:
    """A threshold on the probability of a yes is meant for the yes, even if a no is rarer."""
    yes = conventional_yes(target.classes)
    meant = {model.chances.lone_class(target, False) for model in models.values()}
    if yes is None or meant != {yes}:
        return target
    return msgspec.structs.replace(target, positive=target.classes[yes])
