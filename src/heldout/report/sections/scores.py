"""A score in full: its metrics beside the baseline, its curves, its classes and its slices."""

from heldout.display import Heading, Words
from heldout.phrases import Phrase, amount, level, number, say
from heldout.report import words
from heldout.report.charts import drawn, estimate_cells, scale
from heldout.report.document import Aside, Block, Cell, Fold, Hint, Table
from heldout.report.sections.confusion import class_blocks, confusion_blocks
from heldout.report.sections.curves import score_plots, slider_of
from heldout.scoring.catalogue import METRICS, leading_metrics
from heldout.scoring.results import Score

_MOST_SLICES = 50
_UNBOUNDED = ("log_loss", "rmse", "mae")


def score_blocks(
    score: Score, colour: str, *, tunable: bool = False, threshold: float | None = None
) -> list[Block]:
    """Only a score on rows that may steer choices is `tunable`, and gets the slider."""
    slider = slider_of(score, threshold) if tunable else None
    return [
        *_metric_blocks(score, colour),
        *confusion_blocks(score, slider),
        *score_plots(score, colour, ranking=slider is None),
        *class_blocks(score, colour),
        *_slice_blocks(score, colour),
    ]


def score_terms(score: Score) -> list[str]:
    if score.task == "regression":
        return ["baseline", "interval", "residuals"]
    terms = ["baseline", "interval", "accuracy", "precision", "recall", "f1", "confusion-matrix"]
    ranked = ["threshold"] * (score.task == "binary") + ["roc-auc", "calibration"]
    return terms + ranked * (score.curves.calibration is not None)


def _metric_blocks(score: Score, colour: str) -> list[Block]:
    first = dict.fromkeys([score.headline, *leading_metrics(score.task, score.skewed)])
    leading = [_metric_row(score, name, colour) for name in first if name in score.metrics]
    others = [_metric_row(score, name, colour) for name in score.metrics if name not in first]
    title = say("Score and {level} interval", level=level(score.confidence))
    header: list[Words] = [say("Metric"), title, say("Baseline"), ""]
    key = say("A dot is a score, its bar is the interval, and the upright line is the baseline.")
    blocks: list[Block] = [Table("lrrp", header, leading, marked=0), Hint(key)]
    if notes := words.sentences(*_lacks(score), *score.notes):
        blocks.append(Aside(notes))
    if others:
        blocks.append(Fold(say("More metrics"), [Table("lrrp", header, others)]))
    return blocks


def baseline_guess(score: Score, metric: str) -> Phrase:
    if metric in METRICS and METRICS[metric].needs_probability:
        return say("The baseline gives every row the same probabilities: the classes' shares.")
    if score.baseline_guess is not None:
        return say("The baseline always guesses {name}.", name=words.quoted(score.baseline_guess))
    if score.classes:
        return say("The baseline always guesses the commonest class.")
    return say("The baseline always guesses the mean.")


def interval_unit(score: Score) -> Phrase:
    if score.unit == "row":
        return say("Intervals treat the rows as independent.")
    if score.unit == "time block":
        return say("Intervals count {units} blocks of time, not single rows.", units=score.units)
    if score.unit == "group":
        return say(
            "Intervals count {units} groups of related rows, not single rows.", units=score.units
        )
    return say("Intervals count {units} groups and blocks of time, not rows.", units=score.units)


def headline_notes(score: Score) -> list[Phrase]:
    """The score's cautions, less those that are about some other metric."""

    def named(note: Phrase) -> list[str]:
        return [name for name, metric in METRICS.items() if metric.display in note.template]

    return [note for note in score.notes if score.headline in named(note) or not named(note)]


def _metric_row(score: Score, name: str, colour: str) -> list[Cell]:
    estimate, baseline = score.metrics[name], score.baseline[name].value
    top = 1 if name in METRICS and name not in _UNBOUNDED else None
    picture = drawn(estimate, scale([estimate], baseline, 0, top), colour, baseline)
    title = words.metric_name(name)
    if name in METRICS and not METRICS[name].higher_is_better:
        title = say("{metric} (lower is better)", metric=title)
    return [title, words.with_interval(estimate), words.value(baseline), picture]


def _lacks(score: Score) -> list[Phrase]:
    """Why values or intervals are missing, each reason once."""
    by_reason: dict[Phrase, list[Words]] = {}
    for name, estimate in score.metrics.items():
        if estimate.reason is not None:
            by_reason.setdefault(estimate.reason, []).append(words.metric_name(name))
    return [
        say("For {metrics}: {reason}", metrics=words.listed(names), reason=reason)
        for reason, names in by_reason.items()
    ]


def _slice_blocks(score: Score, colour: str) -> list[Block]:
    slices = score.slices[:_MOST_SLICES]
    if score.by is None or not slices:
        return []
    metric, overall = score.headline, score.metrics[score.headline].value
    on = scale((one.metrics[metric] for one in slices), overall)
    rows: list[list[Cell]] = [
        [
            say("(missing)") if one.name is None else one.name,
            amount(one.rows),
            *estimate_cells(one.metrics[metric], on, colour, overall),
        ]
        for one in slices
    ]
    key = say("The upright line is the score on all rows, {score}.", score=number(overall))
    return [
        Heading(say("By {column}", column=words.quoted(score.by))),
        Table("lrrp", [score.by, say("Rows"), words.metric_name(metric), ""], rows),
        Hint(key),
        *words.left_out(slices, len(score.slices)),
    ]
