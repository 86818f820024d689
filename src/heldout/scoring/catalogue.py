"""The metrics by name: what each one needs, and which way is up."""

from collections.abc import Sequence

from msgspec import Struct

from heldout.errors import InputError, unknown_name
from heldout.phrases import Phrase, say
from heldout.tables.roles import Task

_CLASSES: tuple[Task, ...] = ("binary", "multiclass")
_NUMBERS: tuple[Task, ...] = ("regression",)


class Metric(Struct, frozen=True):
    display: str
    tasks: tuple[Task, ...]
    higher_is_better: bool = True
    needs_probability: bool = False


METRICS: dict[str, Metric] = {
    "accuracy": Metric("accuracy", _CLASSES),
    "balanced_accuracy": Metric("balanced accuracy", _CLASSES),
    "precision": Metric("precision", _CLASSES),
    "recall": Metric("recall", _CLASSES),
    "f1": Metric("F1", _CLASSES),
    "macro_f1": Metric("macro-F1", _CLASSES),
    "mcc": Metric("MCC", _CLASSES),
    "roc_auc": Metric("ROC AUC", _CLASSES, needs_probability=True),
    "average_precision": Metric("average precision", _CLASSES, needs_probability=True),
    "log_loss": Metric("log loss", _CLASSES, higher_is_better=False, needs_probability=True),
    "brier": Metric("Brier score", _CLASSES, higher_is_better=False, needs_probability=True),
    "rmse": Metric("RMSE", _NUMBERS, higher_is_better=False),
    "mae": Metric("MAE", _NUMBERS, higher_is_better=False),
    "r2": Metric("R²", _NUMBERS),
}

# Averaged over classes, these two repeat balanced accuracy and macro-F1.
_REPEATED_IN_MULTICLASS = ("recall", "f1")


def check_metric(name: str, task: Task) -> Metric:
    """The metric of this name, or an error that says which ones the task has."""
    fitting = [known for known, metric in METRICS.items() if task in metric.tasks]
    if name not in METRICS:
        raise unknown_name("metric", name, fitting)
    if name not in fitting:
        raise InputError(
            f"The metric {name!r} does not apply to a {task} task. "
            f"Choose one of {', '.join(fitting)}, or name the right task with --task."
        )
    return METRICS[name]


def default_metrics(task: Task, has_probability: bool) -> list[str]:
    return [
        name
        for name, metric in METRICS.items()
        if task in metric.tasks
        and (has_probability or not metric.needs_probability)
        and not (task == "multiclass" and name in _REPEATED_IN_MULTICLASS)
    ]


def headline_metric(task: Task, skewed: bool, available: Sequence[str]) -> str:
    """The metric that the verdict rests on: one that blind guessing cannot do well at."""
    preferred = ["rmse", "accuracy"]
    if skewed:
        ranking = ["average_precision"] if task == "binary" else []
        preferred = [*ranking, "balanced_accuracy", "mcc", "roc_auc"]
    return next((name for name in preferred if name in available), available[0])


def leading_metrics(task: Task, skewed: bool) -> tuple[str, ...]:
    """The few metrics that a reader should see first, in order."""
    if task == "regression":
        return ("rmse", "mae", "r2")
    if task == "multiclass":
        return ("balanced_accuracy", "macro_f1", "accuracy") if skewed else ("accuracy", "macro_f1")
    if skewed:
        return ("precision", "recall", "average_precision", "roc_auc", "accuracy")
    return ("accuracy", "precision", "recall", "roc_auc")


def thin_log_loss() -> Phrase:
    """The one caution that is about a single metric, and so is shown only beside it."""
    return say("The log loss rests on a few rows, so its interval may be too narrow.")


def display_name(name: str) -> str:
    """How a metric is written for people. A user's own metric keeps its name."""
    return METRICS[name].display if name in METRICS else name


def metric_phrase(name: str) -> Phrase:
    """The same as a phrase of its own, which a report's catalogue can translate."""
    return Phrase(display_name(name), {})
