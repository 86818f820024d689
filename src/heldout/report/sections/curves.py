"""A score's curves, and the threshold slider that moves along them."""

from collections.abc import Sequence

from heldout.phrases import number, say
from heldout.report import words
from heldout.report.charts import axis, place, plot, share_axis
from heldout.report.document import Block, Plot, Plots, Point, Series, Slider, Stop
from heldout.report.sections.confusion import matrix_of
from heldout.scoring.results import Calibration, Residuals, Score, Tradeoff

_DIAGONAL = [(0.0, 0.0), (1.0, 1.0)]
_FULL_BIN = 10
"""A calibration dot of fewer rows than this is mostly noise, and is drawn faintly."""
_SHARE = share_axis("")


def score_plots(score: Score, colour: str, ranking: bool) -> list[Block]:
    """Curves as shapes alone: without thresholds, they cannot be used to tune on a test."""
    curves = score.curves
    plots = _ranking_plots(curves.tradeoff, colour) if ranking and curves.tradeoff else []
    if curves.calibration is not None:
        plots.append(_calibration_plot(curves.calibration, colour, score.task == "binary"))
    if curves.residuals is not None:
        plots += _residual_plots(curves.residuals, colour)
    return [Plots(plots)] if plots else []


def slider_of(score: Score, in_use: float | None) -> Slider | None:
    """Stops from the lowest threshold to the highest, opening on the model's own."""
    tradeoff = score.curves.tradeoff
    if tradeoff is None:
        return None
    opening = next(one for one in (in_use, score.threshold, 0.5) if one is not None)
    rates = zip(
        tradeoff.precision(), tradeoff.recall(), tradeoff.false_positive_rate(), strict=True
    )
    start = max(sum(threshold >= opening for threshold in tradeoff.thresholds) - 1, 0)
    stops = [
        Stop(
            _distinct(tradeoff.thresholds, at),
            number(precision),
            number(recall),
            matrix_of(score.classes, _counts(score, tradeoff, at)),
            [place(point, _SHARE, _SHARE) for point in ((recall, precision), (alarms, recall))],
        )
        for at, (precision, recall, alarms) in enumerate(rates)
    ]
    plots = _ranking_plots(tradeoff, "validation", cursor=start)
    return Slider(stops[::-1], len(stops) - 1 - start, Plots(plots))


def _counts(score: Score, tradeoff: Tradeoff, at: int) -> list[list[float]]:
    """The confusion matrix at one threshold, in the order of the score's classes."""
    found, false = tradeoff.true_positives[at], tradeoff.false_positives[at]
    counts = [[tradeoff.negatives - false, false], [tradeoff.positives - found, found]]
    return counts if score.positive == score.classes[1] else [row[::-1] for row in counts[::-1]]


def _distinct(thresholds: Sequence[float], at: int) -> str:
    """A threshold to as many digits as tell it from its neighbours."""
    around = thresholds[max(at - 1, 0) : at + 2]
    enough = (n for n in range(3, 17) if len({f"{one:.{n}g}" for one in around}) == len(around))
    return f"{thresholds[at]:.{next(enough, 17)}g}"


def _ranking_plots(tradeoff: Tradeoff, colour: str, cursor: int | None = None) -> list[Plot]:
    recall, precision = words.metric_name("recall"), words.metric_name("precision")
    share = tradeoff.positives / (tradeoff.positives + tradeoff.negatives)
    pr = list(zip(tradeoff.recall(), tradeoff.precision(), strict=True))
    roc = list(zip(tradeoff.false_positive_rate(), tradeoff.recall(), strict=True))

    def series(line: list[Point], points: list[Point], guess: list[Point]) -> list[Series]:
        return [
            Series("guide", "plain", guess, say("guessing")),
            Series("line", colour, line, say("the model")),
            Series("cursor", colour, [] if cursor is None else [points[cursor]]),
        ]

    # Precision holds until the next threshold, as in average precision; a slope would flatter it.
    before = [0.0, *tradeoff.recall()]
    steps = [corner for x, end in zip(before, pr, strict=False) for corner in ((x, end[1]), end)]
    return [
        plot(
            say("Precision and recall"),
            share_axis(recall),
            share_axis(precision),
            series(steps, pr, [(0, share), (1, share)]),
        ),
        plot(
            say("ROC curve"),
            share_axis(say("false alarm rate")),
            share_axis(recall),
            series([(0, 0), *roc], roc, _DIAGONAL),
        ),
    ]


def _calibration_plot(calibration: Calibration, colour: str, binary: bool) -> Plot:
    bins = list(zip(calibration.predicted, calibration.observed, calibration.rows, strict=True))
    full = [(x, y) for x, y, rows in bins if rows >= _FULL_BIN]
    thin = [(x, y) for x, y, rows in bins if rows < _FULL_BIN]
    promised = say("predicted probability") if binary else say("probability of the likeliest class")
    caption = say("On the diagonal, a probability means what it says.")
    series = [
        Series("guide", "plain", _DIAGONAL, say("perfect")),
        Series("dots", colour, full, say("the model")),
        Series("cloud", colour, thin, say("under {rows} rows, so may stray", rows=_FULL_BIN)),
    ]
    came_true = share_axis(say("share that came true"))
    return plot(say("Calibration"), share_axis(promised), came_true, series, caption=caption)


def _residual_plots(residuals: Residuals, colour: str) -> list[Plot]:
    error = say("truth minus prediction")
    x, edges = axis(say("prediction"), residuals.predicted), residuals.edges
    cloud = [
        Series("cloud", colour, list(zip(residuals.predicted, residuals.residual, strict=True))),
        Series("guide", "plain", [(x.low, 0), (x.high, 0)]),
    ]
    bars = [
        corner
        for left, right, rows in zip(edges, edges[1:], residuals.counts, strict=False)
        if rows
        for corner in ((left, 0), (right, rows))
    ]
    return [
        plot(
            say("Residuals"),
            x,
            axis(error, [*residuals.residual, 0]),
            cloud,
            caption=say(
                "{shown} of {rows} rows. Look for a slope, a curve or a funnel.",
                shown=len(residuals.residual),
                rows=sum(residuals.counts),
            ),
        ),
        plot(
            say("Spread of the residuals"),
            axis(error, [*edges, 0]),
            axis(say("rows"), [0, *residuals.counts], whole=True),
            [Series("bars", colour, bars)],
            rule=(0, say("no error")),
            caption=say("Right of the line, the model guessed too low."),
        ),
    ]
